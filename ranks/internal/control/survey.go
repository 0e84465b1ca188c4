package control

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
)

const (
	// answerTime is how long a survey waits for a rank that may be frozen.
	answerTime = 2 * time.Second
	// A glance waits for glanceTime, and on a slow machine or network for glanceFactor
	// times as long as the latest answer took.
	glanceTime   = 400 * time.Millisecond
	glanceFactor = 8
)

// survey is the answers so far to one question.
type survey struct {
	ranks   []stall.Rank
	overdue []int // which the hub does not expect to answer
	settled int   // no lower rank is awaited
	heard   chan struct{}
}

// Survey asks every rank what it is doing. Those that have not answered in a
// moment, or by the end of ctx, are left without a Snapshot.
func (c *Client) Survey(ctx context.Context) []stall.Rank { return c.survey(ctx, answerTime) }

// Glance is Survey for a person who waits, and would sooner ask again.
func (c *Client) Glance(ctx context.Context) []stall.Rank { return c.survey(ctx, glanceTime) }

func (c *Client) survey(ctx context.Context, patience time.Duration) []stall.Rank {
	c.mu.Lock()
	s := &survey{ranks: make([]stall.Rank, c.known.next), heard: make(chan struct{}, 1)}
	c.asked++
	id := c.asked
	c.surveys[id] = s
	c.send(Notice{Kind: question, Ranks: []int{c.cfg.Rank}, Survey: id})
	c.mu.Unlock()

	c.awaitAnswers(ctx, s, patience)

	c.mu.Lock()
	delete(c.surveys, id)
	leader := c.leader
	c.mu.Unlock()
	// Even this rank's answer comes through the hub. Without it, nothing is known of the others.
	if self := c.cfg.Rank; s.ranks[self].Snapshot == nil && leader != self {
		s.ranks[self].Snapshot = new(c.hooks.Snapshot())
		for rank, r := range s.ranks {
			s.ranks[rank].Unasked = r.Snapshot == nil && rank != leader
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for rank := range s.ranks {
		member := c.known.members.Find(rank)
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

func (c *Client) awaitAnswers(ctx context.Context, s *survey, patience time.Duration) {
	start, limit := time.Now(), time.NewTimer(patience)
	defer limit.Stop()
	for !c.isComplete(s) {
		select {
		case <-s.heard:
			took := time.Since(start)
			limit.Reset(min(answerTime, patience+glanceFactor*took) - took)
		case <-limit.C:
			return
		case <-ctx.Done():
			return
		case <-c.ended:
			return
		}
	}
}

func (c *Client) isComplete(s *survey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; s.settled < len(s.ranks); s.settled++ {
		rank := s.settled
		if s.ranks[rank].Snapshot == nil && c.known.members.Find(rank) != nil && !c.known.isGone(rank) && !slices.Contains(s.overdue, rank) {
			return false
		}
	}
	return true
}

// Overdue returns the ranks whose heartbeats this one misses, for its Snapshot.
func (c *Client) Overdue() []int {
	c.mu.Lock()
	watched := []int{c.leader}
	if c.leader == c.cfg.Rank {
		watched = c.known.live()
	} else if c.known.isGone(c.leader) {
		watched = nil
	}
	c.mu.Unlock()
	return slices.DeleteFunc(watched, func(rank int) bool { return c.Silence(rank) == 0 })
}

func (c *Client) hearAnswer(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.surveys[n.Survey]
	if s == nil || n.Snapshot == nil || n.Ranks[1] >= len(s.ranks) { // the last has come since the question
		return
	}
	s.ranks[n.Ranks[1]].Snapshot = n.Snapshot
	s.overdue = append(s.overdue, n.Snapshot.Overdue...)
	select {
	case s.heard <- struct{}{}:
	default:
	}
}
