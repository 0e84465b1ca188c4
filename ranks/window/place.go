package window

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/ranks"
)

// Place is some elements of one rank's part, in an order. It is to that part what a
// [ranks.View] is to local memory, and its methods choose as those of a View do.
// Where a View's would panic, they return a Place on which every call fails.
//
// A Place never changes, and may be kept for many calls.
type Place struct {
	_      [0]func()
	window *core
	rank   int
	chosen layout.Selection
	err    error
}

// Part returns all of a rank's part. Calls do nothing with that of [ranks.Nobody],
// or with any Place chosen from it.
func (w *Window[T]) Part(rank int) Place {
	p := Place{window: &w.core, rank: rank, err: w.core.checkRank(rank)}
	if p.err == nil {
		p.chosen.End = w.Len(rank) * w.core.typ.Size()
	}
	return p
}

// Len returns the number of elements.
func (p Place) Len() int {
	if p.window == nil {
		return 0
	}
	return p.window.typ.Count(p.chosen.Size())
}

// Slice chooses the elements from start up to end.
func (p Place) Slice(start, end int) Place {
	return p.choose("Slice", func(e layout.Elements) (layout.Selection, error) {
		if start < 0 || start > end || end > e.Count {
			return layout.Selection{}, fmt.Errorf("[%d:%d] is out of range for %d elements", start, end, e.Count)
		}
		return layout.Selection{Start: start * e.Width, End: end * e.Width}, nil
	})
}

// Strided chooses count runs of length elements, the first at 0 and each stride
// after the last.
func (p Place) Strided(count, length, stride int) Place {
	return p.choose("Strided", func(e layout.Elements) (layout.Selection, error) { return e.Strided(count, length, stride) })
}

// Indexed chooses the elements at indices, in that order.
func (p Place) Indexed(indices []int) Place {
	return p.choose("Indexed", func(e layout.Elements) (layout.Selection, error) { return e.Indexed(indices) })
}

// Blocks chooses lengths[i] elements from each offsets[i], in that order.
func (p Place) Blocks(offsets, lengths []int) Place {
	return p.choose("Blocks", func(e layout.Elements) (layout.Selection, error) { return e.Blocks(offsets, lengths) })
}

// Patch takes the elements as a row-major array of a shape, and chooses size[i] of
// them from start[i] along each axis.
func (p Place) Patch(shape, start, size []int) Place {
	return p.choose("Patch", func(e layout.Elements) (layout.Selection, error) { return e.Patch(shape, start, size) })
}

func (p Place) choose(method string, pick func(layout.Elements) (layout.Selection, error)) Place {
	if p.window == nil || p.err != nil || p.rank == ranks.Nobody {
		return p
	}
	picked, err := pick(layout.Elements{Count: p.Len(), Width: p.window.typ.Size()})
	if err != nil {
		err = fmt.Errorf("%s does not fit the part of %v: %w", method, p.window.comm.Member(p.rank), err)
		return Place{window: p.window, rank: p.rank, err: err}
	}
	picked = p.chosen.Layout.Choose(picked)
	p.chosen = layout.Selection{Start: p.chosen.Start + picked.Start, End: p.chosen.Start + picked.End, Layout: picked.Layout}
	return p
}

// PutTo is [Put] to a Place, which must be as long as src and name no element twice.
func PutTo[B ranks.Buffer](ctx context.Context, to Place, src B) error {
	a, err := to.access(elem.SpanOf(src))
	if err == nil {
		err = to.window.put(ctx, &a)
	}
	return to.explain("PutTo", err)
}

// GetFrom is [Get] from a Place, which must be as long as dst.
func GetFrom[B ranks.Buffer](ctx context.Context, from Place, dst B) error {
	a, err := from.access(elem.SpanOf(dst))
	if err == nil {
		err = from.window.get(ctx, &a, true)
	}
	return from.explain("GetFrom", err)
}

// StartGetFrom is [StartGet] from a Place, which must be as long as dst.
func StartGetFrom[B ranks.Buffer](ctx context.Context, from Place, dst B) error {
	a, err := from.access(elem.SpanOf(dst))
	if err == nil {
		err = from.window.get(ctx, &a, false)
	}
	return from.explain("StartGetFrom", err)
}

// AccumulateTo is [Accumulate] to a Place, which must be as long as src. An element
// that it names several times takes each of its values.
func AccumulateTo[B ranks.Buffer](ctx context.Context, to Place, src B, op ranks.Op) error {
	a, err := to.access(elem.SpanOf(src))
	if err == nil {
		err = to.window.accumulate(ctx, &a, elem.Op(op))
	}
	return to.explain("AccumulateTo", err)
}

var errZeroPlace = errors.New("the Place is of no window; begin with Window.Part")

func (p *Place) access(buf elem.Span) (access, error) {
	switch {
	case p.window == nil:
		return access{}, errZeroPlace
	case p.err != nil:
		return access{}, p.err
	case p.rank != ranks.Nobody && p.window.takes(buf.Type) && buf.Size() != p.chosen.Size():
		return access{}, fmt.Errorf("the buffer has %d elements but the Place %d; give both one length", p.window.typ.Count(buf.Size()), p.Len())
	}
	return access{p.rank, p.window.typ.Count(p.chosen.Start), p.chosen.Layout, buf}, nil
}

func (p *Place) explain(op string, err error) error {
	if p.window == nil {
		return &ranks.OpError{Op: op, Err: err}
	}
	return p.window.explain(op, err)
}
