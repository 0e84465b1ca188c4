package ranks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Bridge is how the leaders of two Comms reach each other in [Comm.Union].
type Bridge struct {
	Comm *Comm // holds both leaders
	Peer int   // the other leader's rank in it
	Tag  Tag   // the same for both. It meets no message's, and tells apart unions that run at once.

	_ [0]func()
}

// Union returns a new Comm with the members of c and those of another, which has none in
// common with c. It is a collective of both. Each side names one of its ranks as its
// leader, and only that one's bridge counts. So no third Comm need hold them all.
//
// Each side keeps its order. First comes the one whose rank 0 has the lower [Member.Rank].
func (c *Comm) Union(ctx context.Context, leader int, bridge Bridge) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	union, err := c.union(ctx, leader, bridge)
	if err != nil && !errors.Is(err, errCommonMember) { // which all have seen
		return nil, p2p.Reject(c, "Union", err)
	}
	return union, c.group.Explain("Union", err)
}

var errCommonMember = errors.New("the two sides have a member in common; each process may be on only one")

// side is what one Comm tells the other.
type side struct {
	ID      uint64 // of this call
	Members []int
	PerCore map[string]int
}

func (c *Comm) union(ctx context.Context, leader int, bridge Bridge) (*Comm, error) {
	if err := c.checkBridge(leader, bridge); err != nil {
		return nil, err
	}
	// tell has the leaders swap their news. None means that a side has failed.
	tell := func(news []byte, failure error) ([]byte, error) {
		if c.Rank() != leader {
			return nil, failure
		}
		if failure != nil {
			news = nil
		}
		theirs, err := bridge.Comm.group.Greet(ctx, bridge.Peer, int32(bridge.Tag), news)
		if err == nil && len(theirs) == 0 {
			peer := bridge.Comm.Member(bridge.Peer)
			err = &p2p.Fault{Kind: ErrRevoked, Ranks: []int{peer.Rank}, Text: fmt.Sprintf("the side that %v leads has failed", peer)}
		}
		return theirs, cmp.Or(failure, err)
	}
	turn, err := c.group.Begin(ctx, &frame.Call{Collective: frame.Union, Tag: int32(leader)})
	if err != nil {
		_, err = tell(nil, err)
		return nil, err
	}
	defer turn.End()
	ours := side{groupID(c.group.ID(), "union", turn.Seq()), c.group.Members(), c.perCore}
	theirs, err := tell(json.Marshal(ours))
	if err != nil {
		return nil, err
	}
	var union *Comm
	if theirs, err = turn.Spread(ctx, leader, theirs); err == nil {
		union, err = c.job.unite(ours, theirs)
	}
	// No member may send on the new Comm before all of them know it.
	if err == nil {
		err = turn.Barrier(ctx)
	}
	if _, err = tell([]byte("ready"), err); err == nil {
		err = turn.Barrier(ctx)
	}
	if err != nil && union != nil {
		union.Revoke(err) // others may have got through
		union.release()
	}
	return union, err
}

func (c *Comm) checkBridge(leader int, bridge Bridge) error {
	switch {
	case leader < 0 || leader >= c.Size():
		return fmt.Errorf("the leader is %d, but ranks run from 0 to %d", leader, c.Size()-1)
	case leader != c.Rank():
	case bridge.Comm == nil:
		return errors.New("the leader's bridge has no Comm; give one that holds both leaders")
	case bridge.Peer < 0 || bridge.Peer >= bridge.Comm.Size():
		return fmt.Errorf("the bridge's Peer is %d, but its ranks run from 0 to %d", bridge.Peer, bridge.Comm.Size()-1)
	case bridge.Tag < 0:
		return fmt.Errorf("tag %d is negative; use 0 or more", bridge.Tag)
	}
	return nil
}

// unite makes the Comm of two sides, the same on both.
func (j *job) unite(ours side, greeting []byte) (*Comm, error) {
	var theirs side
	if err := json.Unmarshal(greeting, &theirs); err != nil || len(theirs.Members) == 0 {
		return nil, fmt.Errorf("the other side's greeting is %.40q; report this as a bug", greeting)
	}
	first, second := ours, theirs
	if theirs.Members[0] < ours.Members[0] {
		first, second = theirs, ours
	}
	numbers := slices.Concat(first.Members, second.Members)
	if len(slices.Compact(slices.Sorted(slices.Values(numbers)))) < len(numbers) {
		return nil, errCommonMember
	}
	members, err := j.directory.find(numbers)
	if err != nil {
		return nil, err
	}
	return j.newPart(groupID(first.ID, second.ID), members, first.PerCore), nil
}

// find returns the members that have these ranks in the job.
func (d *directory) find(numbers []int) ([]*roster.Member, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	members := make([]*roster.Member, len(numbers))
	for i, number := range numbers {
		if members[i] = d.present.Find(number); members[i] == nil {
			return nil, &p2p.Fault{Kind: ErrRankLost, Text: fmt.Sprint("the job has gone on without rank ", number)}
		}
	}
	return members, nil
}
