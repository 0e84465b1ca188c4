package ranks

import (
	"cmp"
	"context"
	"slices"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Split is a collective that returns a new Comm of the members that passed the
// same color, ranked by key and then by their rank in c. A member that passes a
// negative color joins none, and gets nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	part, err := c.split(ctx, frame.Split, color, key)
	return part, c.group.Explain("Split", err)
}

// SplitByHost is [Comm.Split] into one Comm for each host.
func (c *Comm) SplitByHost(ctx context.Context) (*Comm, error) {
	host := c.Member(c.Rank()).Host
	first := 0
	for c.Member(first).Host != host {
		first++
	}
	part, err := c.split(ctx, frame.SplitByHost, first, 0)
	return part, c.group.Explain("SplitByHost", err)
}

func (c *Comm) split(ctx context.Context, name frame.Collective, color, key int) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	turn, err := c.group.Begin(ctx, &frame.Call{Collective: name})
	if err != nil {
		return nil, err
	}
	defer turn.End()
	own := []int64{int64(color), int64(key), int64(c.Rank())} // laid out as a choice
	all, err := turn.Disseminate(ctx, elem.SpanOf(own).Bytes)
	if err != nil {
		return nil, err
	}
	var part *Comm
	if color >= 0 {
		members := c.membersOf(color, elem.Slice[choice](all))
		part = c.newPart(members, turn.Seq(), color)
	}
	// No member may send on the new Comm before all of them know it.
	if err := turn.Barrier(ctx); err != nil {
		if part != nil {
			part.Revoke(err) // others may have got through
			part.release()
		}
		return nil, err
	}
	return part, nil
}

// newPart returns a Comm of some of c's members. how tells it from all other such.
func (c *Comm) newPart(members []*roster.Member, how ...any) *Comm {
	return c.job.newPart(groupID(c.group.ID(), how...), members, c.perCore)
}

func (j *job) newPart(id uint64, members []*roster.Member, perCore map[string]int) *Comm {
	part := j.newComm(id, members, perCore, new(lineage))
	part.lineage.current = part
	return part
}

// choice is what one member passed to Split.
type choice struct{ Color, Key, Rank int64 }

// membersOf returns those that chose color, in order.
func (c *Comm) membersOf(color int, choices []choice) []*roster.Member {
	choices = slices.DeleteFunc(choices, func(ch choice) bool { return ch.Color != int64(color) })
	slices.SortFunc(choices, func(a, b choice) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Rank, b.Rank)) })
	members := make([]*roster.Member, len(choices))
	for i, ch := range choices {
		members[i] = c.members[ch.Rank]
	}
	return members
}
