package ranks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Shrink replaces c with a Comm of the members that are left, in their old
// order. Each of them calls it, usually after an error that matches
// [ErrRankLost]. It waits for all that are not lost and have not closed c.
//
// Every member that gets a Comm gets the same one. It needs more than half of
// c's members, or exactly half with c's rank 0 among them, so two sides of a
// broken network never both go on. The others get [ErrRankLost]. A member that
// is lost just as the rest agree may still be in the new Comm, whose first call
// then fails: Shrink that one in turn. [Config.Anchored] replaces the majority.
//
// Members may have got differently far on c, so they must settle where to
// resume. Afterwards Revoke and Close on c act on the new Comm, and other calls
// on c fail.
//
// While a rank is in Shrink, "goclust launch" does not end the job. After it,
// the survivors alone decide the exit status.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	next, err := c.shrink(ctx)
	return next, c.group.Explain("Shrink", err)
}

func (c *Comm) shrink(ctx context.Context) (*Comm, error) {
	vote, err := c.enterShrink()
	if err != nil {
		return nil, err
	}
	j, r := c.job, newReplacement(c)
	var lost []int
	release := j.origin.launcher.Hold(ctx)
	defer func() { release(lost) }()
	defer c.group.EnterVote(ctx, "Shrink")()

	j.vote(vote, r.observeShrink)
	if err := r.await(ctx, "Shrink"); err != nil {
		c.Revoke(err)
		return nil, err
	}
	c.group.Release()
	if c.lineage.whole {
		j.forgetLost(r.next)
	} else {
		j.partShrunk.Store(true)
	}
	lost = j.leftBehind(r.next)
	return r.next, nil
}

func (c *Comm) enterShrink() (agree.Motion, error) {
	c.lineage.mu.Lock()
	defer c.lineage.mu.Unlock()
	if err := c.whyNotReplaceable(); err != nil {
		return agree.Motion{}, err
	}
	c.spent = errors.New("this Comm has been through Shrink before, and can be only once")
	return c.motion("Shrink"), nil
}

// motion returns the next vote on who is left. It expects the lineage's mutex to be held.
func (c *Comm) motion(call string) agree.Motion {
	return agree.Motion{
		Group: c.ballot.Load(), Follows: c.lastBallot, Members: c.group.Members(), Anchored: c.job.terms.Anchored, Calls: []string{call},
	}
}

// vote is control.Client.Vote, even in a job of one.
func (j *job) vote(m agree.Motion, observe func(agree.Motion)) {
	if j.control != nil {
		j.control.Vote(m, observe)
		return
	}
	m.Stage, m.Survivors = agree.Agreed, m.Members
	observe(m)
}

// leftBehind returns the lost ranks that next goes on without. A member that is lost
// already is for the next Shrink to forgive.
func (j *job) leftBehind(next *Comm) []int {
	if j.control == nil {
		return nil
	}
	return slices.DeleteFunc(j.control.Gone(), func(rank int) bool { return slices.Contains(next.group.Members(), rank) })
}

// observeShrink makes the new Comm as soon as it is proposed: by the time that any
// member has it from Shrink and sends on it, all can receive.
func (r *replacement) observeShrink(m agree.Motion) {
	c, j := r.from, r.from.job
	if err := c.whyNoSurvivor(m); err != nil {
		r.end(err)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.propose(m, func(id uint64, survivors []*roster.Member) *Comm {
		return j.newComm(id, survivors, c.perCore, c.lineage)
	})
	r.conclude(m)
}

// whyNoSurvivor returns what keeps this rank from going on with a proposal or outcome, or nil.
func (c *Comm) whyNoSurvivor(m agree.Motion) error {
	switch {
	case m.Stage == agree.Failed || !slices.Contains(m.Survivors, c.job.rank):
		return c.refusal(m)
	case len(m.Calls) > 1:
		return &p2p.Fault{Kind: ErrMismatch, Text: fmt.Sprintf(
			"some ranks called %s but others %s; every rank that is left must make the same of these calls in the same order", m.Calls[0], m.Calls[1])}
	}
	return nil
}

// propose sees to it that next holds the survivors of m. It expects mu to be held.
func (r *replacement) propose(m agree.Motion, newComm func(id uint64, survivors []*roster.Member) *Comm) {
	if r.next != nil && slices.Equal(r.next.group.Members(), m.Survivors) {
		return
	}
	if r.next != nil {
		r.next.release() // no rank can have gone on with it, or it would be proposed again
	}
	r.next = newComm(groupID(m.Group, "shrink", m.Survivors), r.from.among(m.Survivors))
}

// among returns the members with these numbers, which are in c's order.
func (c *Comm) among(numbers []int) (members []*roster.Member) {
	for _, m := range c.members {
		if len(members) < len(numbers) && m.Rank == numbers[len(members)] {
			members = append(members, m)
		}
	}
	return members
}
