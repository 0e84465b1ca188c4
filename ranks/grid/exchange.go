package grid

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// Exchange is a collective of g's Comm in which each rank sends src[i] to its neighbour
// on side i, and fills dst[i] from it. Along dimension d, side 2*d is towards lower
// coordinates and side 2*d+1 towards higher. So a rank's src[1] arrives in the next
// rank's dst[0], even where that is the same rank, or its neighbour on both sides.
//
// The buffers have one element type, and each dst is as long as what arrives in it,
// which may be nothing. It shares no element with any other buffer. On a side with no
// neighbour, neither buffer is touched. A zero View may stand for an empty one, if a
// buffer for some neighbour gives the type. [Faces] makes the buffers for a halo.
func Exchange[B ranks.Buffer](ctx context.Context, g *Grid, dst, src []B) error {
	var memory [2 * commonDims]side
	sides, err := appendSides(memory[:0], g, dst, src)
	if err != nil {
		return p2p.Reject(g.comm, "Exchange", err)
	}
	group := p2p.GroupOf(g.comm)
	if t := group.Trace; t != nil {
		defer t.Collective(bytesLeaving(sides)).End()
	}
	turn, err := g.begin(ctx, sides)
	if err == nil {
		defer turn.End()
		err = turn.Wait(ctx)
	}
	return group.Explain("Exchange", err)
}

// StartExchange begins an [Exchange], which goes on in the background. The request owns
// the buffers, but not the two lists of them.
func StartExchange[B ranks.Buffer](g *Grid, dst, src []B) *ranks.Request {
	group, request := p2p.GroupOf(g.comm), new(ranks.Request)
	whole := p2p.RequestOf(request)
	var memory [2 * commonDims]side
	sides, err := appendSides(memory[:0], g, dst, src)
	if err != nil {
		group.Refuse(whole, p2p.Reject(g.comm, "Exchange", err))
		return request
	}
	if t := group.Trace; t != nil {
		call := t.Collective(bytesLeaving(sides))
		defer call.End()
		whole.Trace(call.Flight())
	}
	if turn, err := g.begin(context.Background(), sides); err != nil {
		group.Refuse(whole, group.Explain("Exchange", err))
	} else {
		turn.Detach(whole)
	}
	return request
}

// commonDims is how many dimensions an exchange has room for without allocating.
const commonDims = 4

// side is the buffers for one neighbour.
type side struct {
	index, neighbour int
	dst, src         elem.Span
}

// appendSides appends those that have a neighbour, and checks them.
func appendSides[B ranks.Buffer](sides []side, g *Grid, dst, src []B) ([]side, error) {
	if n := len(g.neighbours); len(dst) != n || len(src) != n {
		return nil, fmt.Errorf("dst has %d buffers and src %d; give %d of each, two for each dimension", len(dst), len(src), n)
	}
	for i, neighbour := range g.neighbours {
		if neighbour != ranks.Nobody {
			sides = append(sides, side{i, neighbour, elem.SpanOf(dst[i]), elem.SpanOf(src[i])})
		}
	}
	return sides, checkSides(sides)
}

func checkSides(sides []side) error {
	typ := typeOf(sides)
	for i := range sides {
		s := &sides[i]
		for _, buf := range [...]*elem.Span{&s.dst, &s.src} {
			if buf.Type != typ && len(buf.Bytes) > 0 {
				return fmt.Errorf("a buffer of side %d holds %v, and another %v; give all one type", s.index, buf.Type, typ)
			}
		}
		if s.dst.Layout.Repeats() {
			return fmt.Errorf("dst[%d]: %w", s.index, elem.ErrRepeats)
		}
		for j := range sides {
			switch other := &sides[j]; {
			case share(&s.dst, &other.src):
				return fmt.Errorf("dst[%d] overlaps src[%d]; receive into cells that are not being sent", s.index, other.index)
			case j < i && share(&s.dst, &other.dst):
				return fmt.Errorf("dst[%d] overlaps dst[%d]; leave the corners out, or exchange one dimension at a time", other.index, s.index)
			}
		}
	}
	return nil
}

// share spares most pairs the copies that elem.Share takes.
func share(a, b *elem.Span) bool { return elem.Overlap(a.Bytes, b.Bytes) && elem.Share(*a, *b) }

// typeOf passes over zero Views, whose type is the least.
func typeOf(sides []side) elem.Type {
	typ := elem.Uint8
	for i := range sides {
		typ = max(typ, sides[i].dst.Type, sides[i].src.Type)
	}
	return typ
}

func bytesLeaving(sides []side) (bytes int) {
	for i := range sides {
		bytes += sides[i].src.Size()
	}
	return bytes
}

// begin enters the collective and starts all its transfers.
func (g *Grid) begin(ctx context.Context, sides []side) (*p2p.Collective, error) {
	turn, err := p2p.GroupOf(g.comm).Begin(ctx, &frame.Call{Collective: frame.Exchange, Type: typeOf(sides), Digest: g.digest})
	if err != nil {
		return nil, err
	}
	// Two ranks' messages pair up in order, and what leaves upwards arrives from below. So
	// the upper side sends first, and the lower receives first.
	for _, upper := range [...]int{1, 0} {
		for i := range sides {
			if s := &sides[i]; s.index%2 == upper {
				turn.SendSpan(s.neighbour, &s.src)
			}
		}
	}
	for _, upper := range [...]int{0, 1} {
		for i := range sides {
			if s := &sides[i]; s.index%2 == upper {
				turn.RecvSpan(s.neighbour, &s.dst)
			}
		}
	}
	return turn, nil
}
