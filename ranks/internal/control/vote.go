package control

import (
	"maps"
	"slices"

	"github.com/goclust/goclust/ranks/internal/agree"
)

// ballot is this rank's part in the Shrink of one group, from when the group is
// made, or in one Grow. Unless there is a vote, it ends with the group.
type ballot struct {
	vote    *agree.Motion      // nil until this rank has voted
	opened  *agree.Motion      // another member has
	observe func(agree.Motion) // nil once the vote is final
	stale   bool               // it was at the last Grow
}

// Enrol notes that this rank is in a group, so that a Shrink of it waits for
// this rank until Resign. A Grow counts as a group of its own.
func (c *Client) Enrol(group uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ballots[group] = new(ballot)
}

// Resign lets the other members Shrink a group without this rank. It changes
// nothing once this rank has voted.
func (c *Client) Resign(group uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.ballots[group]; b != nil && b.vote == nil {
		delete(c.ballots, group)
		if b.opened != nil {
			c.abstain(*b.opened)
		}
	}
}

// abstain expects mu to be held. A later hub will ask again.
func (c *Client) abstain(m agree.Motion) {
	m.Stage, m.Survivors, m.Newcomers = agree.Failed, nil, nil
	c.send(Notice{Kind: motion, Motion: &m})
}

// Vote enters the Shrink of a group or a Grow, once. observe gets each proposal,
// before this rank accepts it, and then the outcome. It must not block.
func (c *Client) Vote(vote agree.Motion, observe func(agree.Motion)) {
	c.mu.Lock()
	b := c.ballots[vote.Group]
	if b != nil && b.opened != nil && b.opened.Final() { // another member has vetoed it
		c.ballots[vote.Group] = &ballot{vote: b.opened}
		c.mu.Unlock()
		observe(*b.opened)
		return
	}
	defer c.mu.Unlock()
	c.ballots[vote.Group] = &ballot{vote: &vote, observe: observe}
	c.send(Notice{Kind: motion, Motion: new(vote)})
}

// Veto calls off a Grow that this rank has entered and not voted for.
func (c *Client) Veto(grow agree.Motion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ballots[grow.Group] = &ballot{vote: new(grow.Veto())}
	c.send(Notice{Kind: motion, Motion: new(grow.Veto())})
}

// age drops what no later hub can need; see factLog. It expects mu to be held.
func (c *Client) age() {
	c.known.age()
	c.said = slices.Clone(c.said[c.oldSaid:])
	c.oldSaid = len(c.said)
	maps.DeleteFunc(c.ballots, func(_ uint64, b *ballot) bool { return b.stale })
	for _, b := range c.ballots {
		b.stale = b.vote != nil && b.vote.Final()
	}
}

// votes expects mu to be held.
func (c *Client) votes() (votes []Notice) {
	for _, b := range c.ballots {
		if b.vote != nil {
			votes = append(votes, Notice{Kind: motion, Motion: new(*b.vote)})
		}
	}
	return votes
}

func (c *Client) hearRuling(ruling agree.Motion) {
	if !slices.Contains(ruling.Members, c.cfg.Rank) {
		return
	}
	c.mu.Lock()
	b := c.ballots[ruling.Group]
	var observe func(agree.Motion) // set if the ruling changes this rank's vote
	switch {
	case b == nil && ruling.Stage == agree.Open:
		c.abstain(ruling)
	case b == nil:
	case b.vote == nil:
		b.opened = &ruling
	case b.vote.Hear(ruling):
		observe = b.observe
		if ruling.Final() {
			b.observe = nil
		}
		if ruling.Supersedes() {
			delete(c.ballots, ruling.Follows)
		}
		if ruling.Carried() {
			c.age()
		}
	}
	c.mu.Unlock()
	if observe == nil {
		return
	}
	if ruling.Carried() {
		c.hub.ageWhileDormant()
	}
	observe(ruling)
	if !ruling.Final() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.send(Notice{Kind: motion, Motion: &ruling})
	}
}
