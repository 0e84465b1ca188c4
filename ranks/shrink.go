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

// Shrink replaces c with a Comm of the members that are left, in their old
// order. Each of them calls it, usually after an error that matches
// [ErrRankLost]. It waits for all that are not lost and have not closed c.
//
// Every member that gets a Comm gets the same one. It needs more than half of
// c's members, or exactly half with c's rank 0 among them, so two sides of a
// broken network never both go on. The others get [ErrRankLost]. A member that
// is lost just as the rest agree may still be in the new Comm, whose first call
// then fails: Shrink that one in turn.
//
// Members may have got differently far on c, so they must settle where to
// resume. Afterwards Revoke and Close on c act on the new Comm, and other calls
// on c fail.
//
// While a rank is in Shrink, "goclust launch" does not end the job. After it,
// the survivors alone decide the exit status.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	next, err := c.shrink(ctx)
	return next, c.group.Explain("Shrink", err)
}

func (c *Comm) shrink(ctx context.Context) (*Comm, error) {
	j, s := c.job, &shrinkState{from: c, decided: make(chan struct{})}
	if errors.Is(c.group.Err(), ErrClosed) {
		return nil, ErrClosed
	}
	if err := context.Cause(j.life); err != nil {
		return nil, err
	}
	if !c.shrinkState.CompareAndSwap(nil, s) {
		return nil, errors.New("it has been called on this Comm before, and can be only once")
	}
	var lost []int
	release := j.origin.launcher.Hold(ctx)
	defer func() { release(lost) }()
	defer c.group.EnterShrink(ctx)()

	if j.control == nil {
		s.observe(agree.Motion{Stage: agree.Agreed, Survivors: c.group.Members()})
	} else {
		j.control.Vote(c.group.ID(), c.group.Members(), s.observe)
	}
	select {
	case <-s.decided:
	case <-j.life.Done():
		s.end(context.Cause(j.life))
	case <-ctx.Done():
		s.end(fmt.Errorf("its Shrink was interrupted: %w", p2p.Ended(ctx)))
	}
	if s.err != nil {
		c.Revoke(s.err)
		return nil, s.err
	}
	c.group.Release()
	if !c.whole {
		j.partShrunk.Store(true)
	}
	if j.control != nil {
		// A member that is lost already is for the next Shrink to forgive.
		lost = slices.DeleteFunc(j.control.Gone(), func(rank int) bool { return slices.Contains(s.next.group.Members(), rank) })
	}
	return s.next, nil
}

// shrinkState is one rank's way through a Shrink. Its vote stands even if its
// caller gives up, since the others may have counted it.
type shrinkState struct {
	from    *Comm
	decided chan struct{}

	mu   sync.Mutex
	next *Comm // of the survivors last proposed
	err  error
}

// successor returns the Comm that has replaced c, or nil.
func (c *Comm) successor() *Comm {
	if s := c.shrinkState.Load(); s != nil && s.isDecided() && s.err == nil {
		return s.next
	}
	return nil
}

func (s *shrinkState) isDecided() bool {
	select {
	case <-s.decided:
		return true
	default:
		return false
	}
}

// observe makes the new Comm as soon as it is proposed: by the time that any
// member has it from Shrink and sends on it, all can receive.
func (s *shrinkState) observe(m agree.Motion) {
	c, j := s.from, s.from.job
	if m.Stage == agree.Failed || !slices.Contains(m.Survivors, j.rank) {
		s.end(c.refusal(m))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil || !slices.Equal(s.next.group.Members(), m.Survivors) {
		if s.next != nil {
			s.next.release() // no rank can have gone on with it, or it would be proposed again
		}
		s.next = j.newComm(groupID(c.group.ID(), "shrink", m.Survivors), m.Survivors)
		s.next.whole = c.whole
	}
	if s.isDecided() {
		s.abandon()
	} else if m.Stage == agree.Agreed {
		close(s.decided)
	}
}

// end fails the Shrink, unless it has been decided.
func (s *shrinkState) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isDecided() {
		s.err = err
		close(s.decided)
		s.abandon()
	}
}

// abandon sees to it that no rank waits for this one on the new Comm.
func (s *shrinkState) abandon() {
	if s.next != nil {
		s.next.Revoke(s.err)
		s.next.release()
	}
}

// refusal explains an outcome that leaves this rank out.
func (c *Comm) refusal(m agree.Motion) error {
	var missing []int
	var names []string
	for _, rank := range c.group.Members() {
		if !slices.Contains(m.Survivors, rank) {
			missing, names = append(missing, rank), append(names, c.job.Name(rank))
		}
	}
	text := "the other ranks have gone on without " + stall.List(names)
	if m.Stage == agree.Failed {
		text = fmt.Sprintf("%d of %d ranks are no majority, without %s; restart the job", len(m.Survivors), c.Size(), stall.List(names))
	}
	return &p2p.Fault{Kind: ErrRankLost, Ranks: missing, Text: text}
}
