package p2p

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// AgreeOnSubset returns once all the chosen members have called it with the same tag and
// list, which digest stands for. It returns the greatest number that they passed.
// This rank must be chosen, and the other members take no part. So its messages
// are outside the order of the group's collectives, and pair up by their own.
func (g *Group) AgreeOnSubset(ctx context.Context, tag int32, chosen []int, digest, number uint64) (uint64, error) {
	call := frame.Call{Collective: frame.Subset, Tag: tag, Count: uint64(len(chosen)), Digest: uint32(digest)}
	// Lists that differ only in order have the same ring, and so are sure to meet.
	ring := slices.Sorted(slices.Values(chosen))
	own, size := slices.Index(ring, g.rank), len(ring)

	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recorder.note(g, &call, Any, false)
	if ctx.Err() != nil {
		g.revokeFor(interrupted(ctx, call.String())) // the others may have entered it
	}
	le := binary.LittleEndian
	for distance := 1; distance < size && g.err == nil; distance *= 2 {
		to, from := ring[(own-distance+size)%size], ring[(own+distance)%size]
		theirs := make([]byte, 16)
		if err := g.swap(ctx, call, to, from, le.AppendUint64(le.AppendUint64(nil, digest), number), theirs); err != nil {
			return 0, err
		}
		if le.Uint64(theirs) != digest {
			g.revoke(faultf(ErrMismatch, []int{g.members[from], g.members[g.rank]},
				"%s called Subset with another list than %s, which chose %s; every chosen rank must pass the same ranks in the same order",
				g.name(from), g.name(g.rank), listed(chosen)))
		}
		number = max(number, le.Uint64(theirs[8:]))
	}
	return number, g.err
}

// swap sends own to one member, and fills theirs from another.
func (g *Group) swap(ctx context.Context, call frame.Call, to, from int, own, theirs []byte) error {
	e := g.engine
	receive, send := e.newRequest(), e.newRequest()
	receive.call, receive.limit, send.call = call, len(theirs), call
	g.receive(receive, from, theirs)
	g.send(send, to, own)
	both := []*Request{receive, send}
	e.await(ctx, both)
	return e.collect(both)
}

func listed(members []int) string {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = strconv.Itoa(member)
	}
	return stall.List(names)
}
