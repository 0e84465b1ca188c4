package ranks

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// This file has the votes that leave their Comm as it is.

// Lost returns the ranks of c that this one knows to be out of the job, in order.
func (c *Comm) Lost() []int { return c.group.Lost() }

// Survivors is a [Comm.Shrink] that leaves c as it is: a healthy c goes on working, and
// any can be asked again. The new Comm is closed on its own, like one from [Comm.Split].
// Once the Comm from [Join] has failed and is not replaced, leave with [Comm.Finish].
func (c *Comm) Survivors(ctx context.Context) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	p := &poll{replacement: newReplacement(c), regroups: true}
	if err := p.hold(ctx, "Survivors", nil); err != nil {
		return nil, c.group.Explain("Survivors", err)
	}
	return p.next, nil
}

// Agree leaves each flag true only if it is on every member that is left, and returns
// the ranks of the others. All that get no error get the same flags and ranks, whoever is
// lost meanwhile, which no collective can promise. So it can settle whether a step has
// worked everywhere. Every member passes as many flags, or all get [ErrMismatch].
//
// It works after c has failed, and needs the majority that [Comm.Shrink] does. It goes
// through the job's lowest rank, and so takes far longer than a collective.
func (c *Comm) Agree(ctx context.Context, flags []bool) (absent []int, err error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	var against agree.Bits
	for i, flag := range flags {
		if !flag {
			against.Set(i)
		}
	}
	p := &poll{replacement: newReplacement(c)}
	if err := p.hold(ctx, fmt.Sprintf("Agree (flags: %d)", len(flags)), against); err != nil {
		return nil, c.group.Explain("Agree", err)
	}
	for i := range flags {
		flags[i] = !p.outcome.Against.Has(i)
	}
	present := p.outcome.Survivors
	for rank, m := range c.members {
		if len(present) > 0 && present[0] == m.Rank {
			present = present[1:]
		} else {
			absent = append(absent, rank)
		}
	}
	return absent, nil
}

// poll is one rank's way through such a vote.
type poll struct {
	*replacement
	regroups bool // it makes a Comm of the survivors

	following uint64 // the ballot after this one
	enrolled  bool   // in that
}

func (p *poll) hold(ctx context.Context, op string, against agree.Bits) (err error) {
	c, j := p.from, p.from.job
	vote, err := c.enterPoll(op)
	if err != nil {
		return err
	}
	vote.Against, p.following = against, groupID(vote.Group, "next")
	defer func() { c.leavePoll(p.following, err) }()
	var lost []int
	release := j.origin.launcher.Hold(ctx)
	defer func() { release(lost) }()
	defer c.group.EnterVote(ctx, op)()

	j.vote(vote, p.observe)
	if err := p.await(ctx, op); err != nil {
		c.Revoke(err)
		return err
	}
	if p.regroups {
		lost = j.leftBehind(p.next)
	}
	if len(lost) > 0 {
		j.partShrunk.Store(true)
	}
	return nil
}

func (c *Comm) enterPoll(op string) (agree.Motion, error) {
	c.lineage.mu.Lock()
	defer c.lineage.mu.Unlock()
	if err := c.whyNotReplaceable(); err != nil {
		return agree.Motion{}, err
	}
	c.voting = true
	return c.motion(op), nil
}

func (c *Comm) leavePoll(following uint64, spent error) {
	c.lineage.mu.Lock()
	c.voting, c.spent = false, spent
	c.lastBallot = c.ballot.Swap(following)
	c.lineage.mu.Unlock()
	if spent != nil {
		c.resign()
	}
}

// observe prepares at the first proposal for all that may follow the outcome, which no
// member learns before the others have accepted it.
func (p *poll) observe(m agree.Motion) {
	c, j := p.from, p.from.job
	if err := c.whyNoSurvivor(m); err != nil {
		p.end(err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if j.control != nil && !p.enrolled && !p.isDecided() {
		j.control.Enrol(p.following)
		p.enrolled = true
	}
	if p.regroups {
		p.propose(m, func(id uint64, survivors []*roster.Member) *Comm { return j.newPart(id, survivors, c.perCore) })
	}
	p.conclude(m)
}
