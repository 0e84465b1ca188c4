package window

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/messaging/layout"
)

// An origin sends a target the shape of a Place once, to a slot that its orders then
// name. So a Place that is kept costs no more than an offset does.

const (
	// shapeSlots is how many shapes a target keeps for each origin. They count from 1.
	shapeSlots = 32

	// A shape whose encoding is longer than longShape takes the last slot, so that a
	// program that keeps making such shapes does not fill the target's memory.
	longShape = 4 << 10
)

// sentShapes is what an origin knows to be in a target's slots.
type sentShapes struct {
	slots [shapeSlots + 1]*layout.Layout
	last  int // of the slots that short shapes take in turn
}

// orderAt returns an order for size bytes at a spot, once the target has its shape.
func (r *remote) orderAt(ctx context.Context, do action, s spot, size int) (o order, err error) {
	o = order{action: do, at: uint64(s.at), size: uint64(size)}
	if s.shape != nil {
		o.slot, err = r.sendShape(ctx, s.shape)
	}
	return o, err
}

func (r *remote) sendShape(ctx context.Context, shape *layout.Layout) (uint8, error) {
	if r.shapes == nil {
		r.shapes = new(sentShapes)
	}
	sent := r.shapes
	if slot := slices.Index(sent.slots[:], shape); slot >= 0 {
		return uint8(slot), nil
	}
	encoding, slot := shape.Append(r.scratch[:0]), shapeSlots
	if len(encoding) <= longShape {
		sent.last = sent.last%(shapeSlots-1) + 1
		r.scratch, slot = encoding, sent.last
	}
	sent.slots[slot] = shape
	for len(encoding) > 0 {
		n := min(len(encoding), maxOperand)
		o := order{action: define, slot: uint8(slot), at: uint64(len(encoding) - n), size: uint64(n), operand: encoding[:n]}
		if err := r.add(ctx, &o); err != nil {
			return 0, err
		}
		encoding = encoding[n:]
	}
	return uint8(slot), nil
}

// receivedShapes is a target's slots for one origin.
type receivedShapes struct {
	slots   [shapeSlots + 1]*layout.Layout
	partial []byte // the pieces so far of an encoding
}

func (s *receivedShapes) define(o *order) (err error) {
	encoding := o.operand
	if o.at > 0 || s.partial != nil {
		s.partial = append(s.partial, encoding...)
		encoding = s.partial
	}
	if o.at == 0 {
		s.partial = nil
		s.slots[o.slot], err = layout.Decode(encoding)
	}
	return err
}

// shapeOf returns the shape that an order names, if the order fits it.
func (s *receivedShapes) shapeOf(o *order, e *elements) (*layout.Layout, error) {
	shape := s.slots[o.slot]
	if shape == nil {
		return nil, errGarbled
	}
	size := uint64(shape.Size())
	switch {
	case o.skip > size || o.size > size-o.skip || !o.merges() && o.size != size:
		return nil, fmt.Errorf("%d bytes after %d do not fit a shape of %d", o.size, o.skip, size)
	case !o.merges() || e.mixed:
		return shape, nil
	}
	typ := e.typ
	for rows := range shape.Rows(int(o.skip), int(o.size)) { // a kernel must have whole elements
		if !typ.Divides(rows.Offset) || !typ.Divides(rows.Length) || !typ.Divides(rows.Stride) {
			return nil, fmt.Errorf("the runs of its shape are not whole %v values", typ)
		}
	}
	return shape, nil
}
