package ranks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/roster"
)

var (
	errPart   = errors.New("only the Comm from Join, or one that has replaced it, can grow")
	errNoPort = errors.New("this job of one has no port for newcomers; set Config.Growable")
)

// Grow is a collective that lets in the newcomers that wait now, and replaces c
// with a Comm of its members, at their old ranks, and after them the newcomers. It
// never waits for more to come, and with none it returns c itself. c must be the
// Comm from [Join], or have replaced that. See [Config.Newcomer].
//
// Every member that gets a Comm gets the same one, as does each newcomer. A rank
// that is lost meanwhile may be in it, and then its first call fails: Shrink it.
// If instead Grow fails with [ErrRankLost], Shrink c. That either goes on with
// all of the survivors, or finds that they are too few.
//
// Afterwards Revoke and Close on c act on the new Comm, and other calls on c fail.
// Comms that were split from c go on working, also during Grow. A rank whose ctx
// ends in Grow may be unable to Shrink, and should Close.
func (c *Comm) Grow(ctx context.Context) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	next, err := c.grow(ctx)
	return next, c.group.Explain("Grow", err)
}

func (c *Comm) grow(ctx context.Context) (*Comm, error) {
	if err := c.enterGrow(); err != nil {
		return nil, err
	}
	var spent error
	defer func() { c.leaveGrow(spent) }()
	turn, err := c.group.Begin(ctx, &frame.Call{Collective: frame.Grow})
	if err != nil {
		return nil, err
	}
	defer turn.End()
	j := c.job
	if j.control == nil {
		return c, nil
	}

	// Once any member is through the barrier, all are in Grow and will vote or veto.
	// So the vote never waits for one that has seen a loss and gone to Shrink.
	vote := agree.Motion{Group: groupID(c.group.ID(), "grow", turn.Seq()), Members: c.group.Members(), Anchored: j.terms.Anchored, Grow: true}
	j.control.Enrol(vote.Group)
	if err := turn.Barrier(ctx); err != nil {
		j.control.Veto(vote)
		return nil, err
	}
	r := newReplacement(c)
	j.control.Vote(vote, r.observeGrow)
	if spent = r.await(ctx, "Grow"); spent != nil {
		// Others may have replaced c, so this rank must not help to shrink it.
		c.Revoke(spent)
		c.resign()
		return nil, spent
	}
	switch {
	case !r.outcome.Carried():
		return nil, c.awaitFailure(ctx)
	case r.next == nil:
		j.forgetLost(c)
		return c, nil
	}
	c.release()
	j.settleIn(r.next, r.outcome.Newcomers)
	if err := r.next.awaitArrivals(ctx, vote.Group); err != nil {
		c.Revoke(err)
		return nil, err
	}
	return r.next, nil
}

// awaitFailure returns why a Grow was called off. That takes a member which is gone,
// or for which c has failed, and word of either reaches all.
func (c *Comm) awaitFailure(ctx context.Context) error {
	select {
	case <-c.group.Failed():
		return c.group.Err()
	case <-ctx.Done():
		return p2p.Ended(ctx)
	}
}

func (c *Comm) enterGrow() error {
	c.lineage.mu.Lock()
	defer c.lineage.mu.Unlock()
	if !c.lineage.whole {
		return errPart
	}
	if err := c.whyNotReplaceable(); err != nil {
		return err
	}
	c.voting = true
	return nil
}

func (c *Comm) leaveGrow(spent error) {
	c.lineage.mu.Lock()
	defer c.lineage.mu.Unlock()
	c.voting, c.spent = false, spent
}

// grownID names the group that a Grow makes.
func grownID(grow uint64) uint64 { return groupID(grow, "grown") }

// observeGrow is like observeShrink. Only one set of newcomers is ever proposed.
func (r *replacement) observeGrow(m agree.Motion) {
	c, j := r.from, r.from.job
	if m.Stage == agree.Failed {
		r.end(c.refusal(m))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.next == nil && len(m.Newcomers) > 0:
		j.introduce(m.Newcomers)
		members := slices.Concat(c.members, roster.Pointers(m.Newcomers))
		r.next = j.newComm(grownID(m.Group), members, roster.PerCore(members), c.lineage)
	case r.next != nil && len(m.Newcomers) == 0:
		r.next.release()
		for _, newcomer := range r.next.members[c.Size():] {
			j.forget(newcomer.Rank) // another may get its number
		}
		r.next = nil
	}
	r.conclude(m)
}

// settleIn adjusts this rank to a job that has grown.
func (j *job) settleIn(grown *Comm, newcomers []roster.Member) {
	j.forgetLost(grown)
	j.engine.ShareCores(grown.perCore[j.self.Offer.Host], j.sharesProcess(grown.members))
	j.warnOfHostsWithoutRDMA(j.watchdog.cfg.Logger, roster.Ranks(roster.Pointers(newcomers)))
}

// awaitArrivals returns once all newcomers of c can be dialled, which through the
// launcher takes that it knows their numbers, or once c has failed.
func (c *Comm) awaitArrivals(ctx context.Context, grow uint64) error {
	for {
		arrived, changed := c.job.control.Arrived(grow)
		if arrived {
			return nil
		}
		select {
		case <-changed:
		case <-c.group.Failed():
			return nil
		case <-ctx.Done():
			return p2p.Ended(ctx)
		}
	}
}

// AwaitNewcomer returns once a newcomer waits to be let in. It involves no other
// rank, and is never a stall. It fails when c does, or if c can never grow.
//
// Members may hear of a newcomer at different times, so let one of them decide
// when all call [Comm.Grow].
func (c *Comm) AwaitNewcomer(ctx context.Context) error {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	return c.group.Explain("AwaitNewcomer", c.awaitNewcomer(ctx))
}

func (c *Comm) awaitNewcomer(ctx context.Context) error {
	switch {
	case !c.lineage.whole:
		return errPart
	case c.job.control == nil:
		return errNoPort
	}
	for {
		waits, changed := c.job.control.NewcomerWaits()
		if err := c.group.Err(); err != nil || waits {
			return err
		}
		select {
		case <-changed:
		case <-c.group.Failed():
		case <-ctx.Done():
			return p2p.Ended(ctx)
		}
	}
}

// Addr returns a [Config.Addr] at which newcomers can reach the job, even if rank 0
// is gone: the ports of c's first few members, with any that seem lost at the end.
// So it also serves a rank that was voted out, for its way back. It is "" for a
// job of one that is not Growable.
func (c *Comm) Addr() string {
	if c.job.control == nil {
		return ""
	}
	live := c.job.control.Live()
	var first, last []*roster.Member
	for _, m := range c.lineage.latest().members {
		if _, isLive := slices.BinarySearch(live, m.Rank); isLive {
			first = append(first, m)
		} else {
			last = append(last, m)
		}
	}
	return strings.Join(control.Contacts(append(first, last...)), ",")
}
