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
	c.mu.Lock()
	s := &survey{ranks: make([]stall.Rank, c.known.next), complete: make(chan struct{})}
	c.asked++
	id := c.asked
	c.surveys[id], s.awaited = s, c.known.size()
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
		member := c.known.members[rank]
		if member == nil {
			s.ranks[rank] = stall.Rank{LongGone: true}
			continue
		}
		if fact, gone := c.known.gone[rank]; gone {
			s.ranks[rank] = stall.Rank{Gone: fact.Text}
		}
		s.ranks[rank].Host = member.Offer.Host
	}
	return s.ranks
}

func (c *Client) hearAnswer(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.surveys[n.Survey]; s != nil && n.Ranks[1] < len(s.ranks) && !c.known.isGone(n.Ranks[1]) {
		s.ranks[n.Ranks[1]].Snapshot = n.Snapshot
		s.awaited--
		if s.awaited == 0 {
			close(s.complete)
		}
	}
}
