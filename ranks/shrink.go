package ranks

import (
	"context"
	"errors"
	"slices"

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
	if err := c.enterShrink(); err != nil {
		return nil, err
	}
	j, r := c.job, newReplacement(c)
	var lost []int
	release := j.origin.launcher.Hold(ctx)
	defer func() { release(lost) }()
	defer c.group.EnterShrink(ctx)()

	if j.control == nil {
		r.observeShrink(agree.Motion{Stage: agree.Agreed, Survivors: c.group.Members()})
	} else {
		j.control.Vote(agree.Motion{Group: c.group.ID(), Members: c.group.Members(), Anchored: j.terms.Anchored}, r.observeShrink)
	}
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
	if j.control != nil {
		// A member that is lost already is for the next Shrink to forgive.
		lost = slices.DeleteFunc(j.control.Gone(), func(rank int) bool { return slices.Contains(r.next.group.Members(), rank) })
	}
	return r.next, nil
}

func (c *Comm) enterShrink() error {
	c.lineage.mu.Lock()
	defer c.lineage.mu.Unlock()
	if err := c.whyNotReplaceable(); err != nil {
		return err
	}
	c.spent = errors.New("this Comm has been through Shrink before, and can be only once")
	return nil
}

// observeShrink makes the new Comm as soon as it is proposed: by the time that any
// member has it from Shrink and sends on it, all can receive.
func (r *replacement) observeShrink(m agree.Motion) {
	c, j := r.from, r.from.job
	if m.Stage == agree.Failed || !slices.Contains(m.Survivors, j.rank) {
		r.end(c.refusal(m))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil || !slices.Equal(r.next.group.Members(), m.Survivors) {
		if r.next != nil {
			r.next.release() // no rank can have gone on with it, or it would be proposed again
		}
		r.next = j.newComm(groupID(c.group.ID(), "shrink", m.Survivors), c.among(m.Survivors), c.perCore, c.lineage)
	}
	r.conclude(m)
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
