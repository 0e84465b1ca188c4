package p2p

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// maxGreeting is more than a list of any job's ranks and hosts takes.
const maxGreeting = 64 << 20

// Greet sends own to a member that does the same with the same tag, and returns that one's.
// Like AgreeOnSubset, it is outside the order of the group's collectives.
func (g *Group) Greet(ctx context.Context, member int, tag int32, own []byte) ([]byte, error) {
	call := frame.Call{Collective: frame.Union, Tag: Any - 1 - tag} // apart from those of Subset
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recorder.note(g, &call, member, false)
	return withLength(own, func(own, theirs []byte) error {
		if g.err != nil {
			return g.err
		}
		return g.swap(ctx, call, member, member, own, theirs)
	})
}

// Spread returns the data of one member on all.
func (c *Collective) Spread(ctx context.Context, from int, data []byte) ([]byte, error) {
	g := c.group
	return withLength(data, func(own, all []byte) error {
		copy(all, own)
		switch {
		case g.rank == 0 && from != 0:
			c.Recv(from, all, Fold{})
		case g.rank != 0:
			if g.rank == from {
				c.Send(0, own)
			}
			c.Recv(g.parent(), all, Fold{})
		}
		if err := c.Wait(ctx); err != nil {
			return err
		}
		for child := range g.children {
			c.Send(child, all)
		}
		return c.Wait(ctx)
	})
}

// withLength has move carry the length of own and then own itself, and returns what it brought.
func withLength(own []byte, move func(own, theirs []byte) error) ([]byte, error) {
	le, word := binary.LittleEndian, make([]byte, 4)
	if err := move(le.AppendUint32(nil, uint32(len(own))), word); err != nil {
		return nil, err
	}
	length := le.Uint32(word)
	if length > maxGreeting {
		return nil, fmt.Errorf("another rank's greeting has %d bytes; report this as a bug", length)
	}
	theirs := make([]byte, length)
	return theirs, move(own, theirs)
}
