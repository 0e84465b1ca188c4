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
	part, err := c.subset(ctx, 0, members)
	return part, c.group.Explain("Subset", err)
}

// SubsetWithTag is a [Comm.Subset] that meets only those with the same tag, which for
// Subset itself is 0. Calls with different tags may run at once, and in any order.
func (c *Comm) SubsetWithTag(ctx context.Context, tag Tag, members []int) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	part, err := c.subset(ctx, tag, members)
	return part, c.group.Explain("Subset", err)
}

// subsets is what a Comm keeps between calls of Subset.
type subsets struct {
	mu   sync.Mutex
	busy []Tag  // of the calls under way
	next uint64 // more than the number of any that this rank has been in
}

// enter returns the least number that a new subset may have. Unless it fails, leave must follow.
func (s *subsets) enter(tag Tag) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.busy, tag) {
		return 0, fmt.Errorf("another goroutine is in Subset on this Comm, with tag %d: %w", tag, ErrBusy)
	}
	s.busy = append(s.busy, tag)
	return s.next, nil
}

func (s *subsets) leave(tag Tag, number uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = slices.DeleteFunc(s.busy, func(other Tag) bool { return other == tag })
	s.next = max(s.next, number+1)
}

func (c *Comm) subset(ctx context.Context, tag Tag, chosen []int) (*Comm, error) {
	members, err := c.choose(chosen)
	if tag < 0 {
		err = fmt.Errorf("tag %d is negative; use 0 or more", tag)
	}
	if err != nil {
		c.Revoke(c.group.Explain("Subset", err))
		return nil, err
	}
	if !slices.Contains(chosen, c.Rank()) {
		return nil, c.group.Err()
	}
	number, err := c.subsets.enter(tag)
	if err != nil {
		return nil, err
	}
	defer func() { c.subsets.leave(tag, number) }()

	digest := groupID(c.group.ID(), "subset", tag, chosen)
	if number, err = c.group.AgreeOnSubset(ctx, int32(tag), chosen, digest, number); err != nil {
		return nil, err
	}
	part := c.newPart(members, "subset", digest, number)
	// No member may send on the new Comm before all of them know it.
	if _, err := c.group.AgreeOnSubset(ctx, int32(tag), chosen, digest, number); err != nil {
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
