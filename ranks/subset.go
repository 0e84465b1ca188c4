package ranks

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/goclust/goclust/ranks/internal/roster"
)

// Subset returns a new Comm in which rank i is c's rank members[i]. Only those
// ranks need call it, all with the same list; any other gets nil at once.
//
// It is no collective of c, whose other calls may go on meanwhile. Ranks that
// share several subsets must make them in the same order, one at a time: a second
// at once gets [ErrBusy]. Lists that differ give [ErrMismatch], or a stall report if
// a chosen rank never calls. As in a collective, a call that is cancelled, or whose
// list is wrong, revokes c.
func (c *Comm) Subset(ctx context.Context, members []int) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End() // not every member makes it
	}
	part, err := c.subset(ctx, members)
	return part, c.group.Explain("Subset", err)
}

// subsets is what a Comm keeps between calls of Subset.
type subsets struct {
	busy sync.Mutex
	next uint64 // more than the number of any that this rank has been in
}

func (c *Comm) subset(ctx context.Context, chosen []int) (*Comm, error) {
	members, err := c.choose(chosen)
	if err != nil {
		c.Revoke(c.group.Explain("Subset", err))
		return nil, err
	}
	if !slices.Contains(chosen, c.Rank()) {
		return nil, c.group.Err()
	}
	if !c.subsets.busy.TryLock() {
		return nil, fmt.Errorf("another goroutine is in Subset on this Comm: %w", ErrBusy)
	}
	defer c.subsets.busy.Unlock()

	digest := groupID(c.group.ID(), "subset", chosen)
	number, err := c.group.AgreeOnSubset(ctx, chosen, digest, c.subsets.next)
	if err != nil {
		return nil, err
	}
	c.subsets.next = number + 1
	part := c.newPart(members, "subset", digest, number)
	// No member may send on the new Comm before all of them know it.
	if _, err := c.group.AgreeOnSubset(ctx, chosen, digest, number); err != nil {
		part.Revoke(err) // others may have got through
		part.release()
		return nil, err
	}
	return part, nil
}

// choose returns the members that have these ranks in c.
func (c *Comm) choose(chosen []int) ([]*roster.Member, error) {
	members, seen := make([]*roster.Member, len(chosen)), make(map[int]bool)
	for i, rank := range chosen {
		if rank < 0 || rank >= c.Size() {
			return nil, fmt.Errorf("members[%d] is %d, but ranks run from 0 to %d", i, rank, c.Size()-1)
		}
		if seen[rank] {
			return nil, fmt.Errorf("members holds rank %d twice; list each once", rank)
		}
		members[i], seen[rank] = c.members[rank], true
	}
	return members, nil
}
