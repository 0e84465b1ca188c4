package control

import (
	"context"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
)

// answerTime is how long a survey waits for a rank that may be frozen.
const answerTime = 2 * time.Second

// survey is the answers so far to one question.
type survey struct {
	ranks    []stall.Rank
	awaited  int
	complete chan struct{}
}

// Survey asks every rank what it is doing. Those that have not answered in a
// moment, or by the end of ctx, are left without a Snapshot.
func (c *Client) Survey(ctx context.Context) []stall.Rank {
	s := &survey{ranks: make([]stall.Rank, c.cfg.Size), complete: make(chan struct{})}
	c.mu.Lock()
	c.asked++
	id := c.asked
	c.surveys[id], s.awaited = s, c.cfg.Size-len(c.known.gone)
	c.send(Notice{Kind: question, Ranks: []int{c.cfg.Rank}, Survey: id})
	c.mu.Unlock()

	select {
	case <-s.complete:
	case <-time.After(answerTime):
	case <-ctx.Done():
	case <-c.ended:
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.surveys, id)
	for rank := range s.ranks {
		if fact, gone := c.known.gone[rank]; gone {
			s.ranks[rank] = stall.Rank{Gone: fact.Text}
		}
		s.ranks[rank].Host = c.Roster.Members[rank].Offer.Host
	}
	return s.ranks
}

func (c *Client) hearAnswer(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.surveys[n.Survey]; s != nil && !c.known.isGone(n.Ranks[1]) {
		s.ranks[n.Ranks[1]].Snapshot = n.Snapshot
		s.awaited--
		if s.awaited == 0 {
			close(s.complete)
		}
	}
}
