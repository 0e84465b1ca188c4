package ranks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/agree"
)

// This file has what Shrink and Grow have in common.

// lineage is a Comm and those that have replaced it. They point to it and not to
// each other, so that a program which keeps the first does not keep them all.
type lineage struct {
	whole bool // the first came from Join

	mu      sync.Mutex
	current *Comm
}

func (l *lineage) latest() *Comm {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *lineage) revoke(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current.group.Revoke(cause)
}

// advance makes next the current Comm, and returns how the last one had fared.
func (l *lineage) advance(next *Comm) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.current
	l.current = next
	return last.group.Err()
}

// whyNotReplaceable expects the lineage's mutex to be held.
func (c *Comm) whyNotReplaceable() error {
	switch {
	case errors.Is(c.group.Err(), ErrClosed):
		return ErrClosed
	case c.job.life.Err() != nil:
		return context.Cause(c.job.life)
	case c.voting:
		return ErrBusy
	}
	return c.spent
}

// replacement is one rank's way through a vote. That stands even if its caller
// gives up, since the others may have counted it.
type replacement struct {
	from    *Comm
	decided chan struct{}

	mu      sync.Mutex
	next    *Comm // as last proposed, if that was a new one
	outcome agree.Motion
	err     error
}

func newReplacement(from *Comm) *replacement {
	return &replacement{from: from, decided: make(chan struct{})}
}

// await returns once the vote is decided, or this rank has given up on it.
func (r *replacement) await(ctx context.Context, op string) error {
	life := r.from.job.life
	select {
	case <-r.decided:
	case <-life.Done():
		r.end(context.Cause(life))
	case <-ctx.Done():
		r.end(fmt.Errorf("its %s was interrupted: %w", op, p2p.Ended(ctx)))
	}
	return r.err
}

func (r *replacement) isDecided() bool {
	select {
	case <-r.decided:
		return true
	default:
		return false
	}
}

// conclude follows each proposal and the outcome, once next is made for it. It
// expects mu to be held.
func (r *replacement) conclude(m agree.Motion) {
	if r.isDecided() {
		r.abandon()
	} else if m.Stage == agree.Agreed {
		r.outcome = m
		if r.next != nil && r.next.lineage == r.from.lineage {
			r.takeOver()
		}
		close(r.decided)
	}
}

func (r *replacement) takeOver() {
	err := r.from.lineage.advance(r.next)
	// A Revoke that came too late to stop a Grow must not be lost with the old Comm.
	if fault, ok := errors.AsType[*p2p.Fault](err); ok && r.outcome.Grow && fault.Cause != nil {
		r.next.group.Revoke(fault.Cause)
	}
}

// end fails the vote for this rank, unless it has been decided.
func (r *replacement) end(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isDecided() {
		r.err = err
		close(r.decided)
		r.abandon()
	}
}

// abandon sees to it that no rank waits for this one on the new Comm.
func (r *replacement) abandon() {
	if r.next != nil {
		r.next.group.Revoke(r.err)
		r.next.release()
	}
}

// refusal explains an outcome that leaves this rank out.
func (c *Comm) refusal(m agree.Motion) error {
	var missing []int
	var names []string
	for _, member := range c.members {
		if !slices.Contains(m.Survivors, member.Rank) {
			missing, names = append(missing, member.Rank), append(names, member.Name())
		}
	}
	text := "the other ranks have gone on without " + stall.List(names)
	switch {
	case m.Stage != agree.Failed:
	case m.NeedsAnchor():
		text = fmt.Sprintf("the job is anchored, and cannot go on without %s; restart it", c.job.Name(0))
	default:
		text = fmt.Sprintf("%d of %d ranks are no majority, without %s; restart the job", len(m.Survivors), c.Size(), stall.List(names))
	}
	return &p2p.Fault{Kind: ErrRankLost, Ranks: missing, Text: text}
}
