// Package patterntest holds the exclusive scan, the collectives with offsets and a
// grid's exchange to serial references, in any memory.
package patterntest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/test/viewtest"
)

// Element is 12 bytes, so that some straddle frames and chunks.
type Element = [3]uint32

// multiply takes elements for triangular matrices, and so does not commute.
func multiply(a, b Element) Element { return Element{a[0] * b[0], a[0]*b[1] + a[1]*b[2], a[2] * b[2]} }

func add(a, b Element) Element { return Element{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

var product = ranks.NewOp("product of triangles", multiply)

// Run tries each call with about each count of elements in a block. Every rank decides
// for itself whether to start the call or block, to work in place, and to use Views
// that are not contiguous.
func Run(ctx context.Context, c *ranks.Comm, place viewtest.Place[Element], seed uint64, counts ...int) error {
	shared, own := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, uint64(1+c.Rank())))
	for _, count := range counts {
		for _, call := range []struct {
			name string
			try  func(*trial, context.Context) error
		}{
			{"ExclusiveScan", (*trial).exclusiveScan},
			{"GatherAt", (*trial).gatherAt},
			{"ScatterAt", (*trial).scatterAt},
			{"AllGatherAt", (*trial).allGatherAt},
			{"AllToAllAt", (*trial).allToAllAt},
			{"AllToAllNew", (*trial).allToAllNew},
			{"Exchange", (*trial).exchange},
		} {
			x := trial{c: c, place: place, own: own, count: count, seed: shared.Uint64(), root: shared.IntN(c.Size())}
			if err := call.try(&x, ctx); err != nil {
				return fmt.Errorf("%s of about %d, seed %d: %w", call.name, count, seed, err)
			}
		}
	}
	return nil
}

// trial is one call. All ranks have the same seed and root.
type trial struct {
	c           *ranks.Comm
	place       viewtest.Place[Element]
	own         *rand.Rand
	seed        uint64
	count, root int
}

// block returns what one rank sends another. Any rank can work it out.
func (x *trial) block(from, to int) []Element {
	random := rand.New(rand.NewPCG(x.seed, uint64(from<<16+to)))
	return x.values(from<<8+to, random.IntN(2*x.count+1)*min(random.IntN(4), 1))
}

func (x *trial) values(salt, count int) []Element {
	values := viewtest.Values[Element](x.seed+uint64(salt), count)
	for i := range values {
		values[i][0] |= 1 // so that no product forgets a factor
		values[i][2] |= 1
	}
	return values
}

func (x *trial) blocks(of func(rank int) []Element) (blocks [][]Element) {
	for rank := range x.c.Size() {
		blocks = append(blocks, of(rank))
	}
	return blocks
}

func countsOf(blocks [][]Element) (counts []int) {
	for _, block := range blocks {
		counts = append(counts, len(block))
	}
	return counts
}

// strewn is blocks in a random order, with gaps.
type strewn struct {
	blocks          [][]Element
	counts, offsets []int
	length          int
}

func (x *trial) strew(blocks [][]Element, start int) strewn {
	s := strewn{blocks, countsOf(blocks), make([]int, len(blocks)), start}
	for _, i := range x.own.Perm(len(blocks)) {
		s.offsets[i] = s.length + x.own.IntN(2)
		s.length = s.offsets[i] + s.counts[i] + x.own.IntN(2)
	}
	return s
}

// in returns a copy of values that holds the blocks.
func (s strewn) in(values []Element) []Element {
	values = slices.Clone(values)
	for i, block := range s.blocks {
		copy(values[s.offsets[i]:], block)
	}
	return values
}

func (x *trial) noise(count int) []Element { return viewtest.Values[Element](x.own.Uint64(), count) }

// lay puts values in the trial's memory, at times among others. check wants those others
// as they were.
func (x *trial) lay(values []Element) (v ranks.View, check func(want []Element) error) {
	shape := viewtest.Shape{Array: len(values), Of: func(v ranks.View) ranks.View { return v }}
	for i := range values {
		shape.Indices = append(shape.Indices, i)
	}
	if x.own.IntN(4) == 0 {
		shape = viewtest.Random(x.own, len(values))
	}
	array := x.noise(shape.Array)
	viewtest.Scatter(shape, array, values)
	v, read := x.place(array)
	return shape.Of(v), func(want []Element) error {
		viewtest.Scatter(shape, array, want)
		if !slices.Equal(read(), array) {
			return fmt.Errorf("a buffer of %d elements %s holds the wrong values", len(want), shape.Name)
		}
		return nil
	}
}

func (x *trial) toss() bool { return x.own.IntN(2) == 0 }

// either makes a call in one of its forms.
func (x *trial) either(ctx context.Context, blocking func() error, start func() *ranks.Request) error {
	if x.toss() {
		return blocking()
	}
	_, err := start().Wait(ctx)
	return err
}

func (x *trial) exclusiveScan(ctx context.Context) error {
	op, combine := ranks.Sum, add
	if x.seed%2 == 0 {
		op, combine = product, multiply
	}
	want := make([]Element, x.count)
	for rank := range x.c.Rank() {
		for i, value := range x.values(rank, x.count) {
			if rank > 0 {
				value = combine(want[i], value)
			}
			want[i] = value
		}
	}
	src, check := x.lay(x.values(x.c.Rank(), x.count))
	dst := src
	if x.toss() {
		dst, check = x.lay(x.noise(x.count))
	}
	return errors.Join(x.either(ctx,
		func() error { return collectives.ExclusiveScan(ctx, x.c, dst, src, op) },
		func() *ranks.Request { return collectives.StartExclusiveScan(x.c, dst, src, op) }), check(want))
}

// gathering returns buffers for a rank that gets every block. At times src lies in dst.
func (x *trial) gathering() (dst, src ranks.View, s strewn, check func() error) {
	s = x.strew(x.blocks(func(from int) []Element { return x.block(from, 0) }), 0)
	own, before := s.blocks[x.c.Rank()], x.noise(s.length)
	at := []int{s.offsets[x.c.Rank()], x.own.IntN(s.length - len(own) + 1)}[x.own.IntN(2)]
	inPlace := x.toss()
	if inPlace {
		copy(before[at:], own)
	}
	dst, checkDst := x.lay(before)
	src = dst.Slice(at, at+len(own))
	if !inPlace {
		src, _ = x.lay(own)
	}
	return dst, src, s, func() error { return checkDst(s.in(before)) }
}

func (x *trial) gatherAt(ctx context.Context) error {
	dst, src, s, check := x.gathering()
	if x.c.Rank() != x.root {
		dst, s, check = ranks.View{}, strewn{}, func() error { return nil }
	}
	return errors.Join(x.either(ctx,
		func() error { return collectives.GatherAt(ctx, x.c, dst, src, s.counts, s.offsets, x.root) },
		func() *ranks.Request { return collectives.StartGatherAt(x.c, dst, src, s.counts, s.offsets, x.root) }), check())
}

func (x *trial) allGatherAt(ctx context.Context) error {
	dst, src, s, check := x.gathering()
	return errors.Join(x.either(ctx,
		func() error { return collectives.AllGatherAt(ctx, x.c, dst, src, s.counts, s.offsets) },
		func() *ranks.Request { return collectives.StartAllGatherAt(x.c, dst, src, s.counts, s.offsets) }), check())
}

func (x *trial) scatterAt(ctx context.Context) error {
	want := x.block(0, x.c.Rank())
	dst, check := x.lay(x.noise(len(want)))
	var src ranks.View
	var s strewn
	if x.c.Rank() == x.root {
		s = x.strew(x.blocks(func(to int) []Element { return x.block(0, to) }), 0)
		all := s.in(x.noise(s.length))
		whole, checkWhole := x.lay(all)
		src = whole
		if at := x.own.IntN(s.length - len(want) + 1); x.toss() {
			copy(all[at:], want)
			dst, want, check = src.Slice(at, at+len(want)), all, checkWhole
		}
	}
	return errors.Join(x.either(ctx,
		func() error { return collectives.ScatterAt(ctx, x.c, dst, src, s.counts, s.offsets, x.root) },
		func() *ranks.Request { return collectives.StartScatterAt(x.c, dst, src, s.counts, s.offsets, x.root) }), check(want))
}

func (x *trial) exchanged() (arriving, leaving [][]Element) {
	own := x.c.Rank()
	return x.blocks(func(from int) []Element { return x.block(from, own) }), x.blocks(func(to int) []Element { return x.block(own, to) })
}

// allToAllAt uses two buffers, or one in which the blocks that arrive miss or hit those that leave.
func (x *trial) allToAllAt(ctx context.Context) error {
	arriving, leaving := x.exchanged()
	from := x.strew(leaving, 0)
	to := x.strew(arriving, x.own.IntN(2)*from.length)
	before := from.in(x.noise(max(from.length, to.length)))
	src, check := x.lay(before)
	dst := src
	if x.own.IntN(3) == 0 {
		before = x.noise(to.length)
		dst, check = x.lay(before)
	}
	return errors.Join(x.either(ctx,
		func() error {
			return collectives.AllToAllAt(ctx, x.c, dst, src, to.counts, to.offsets, from.counts, from.offsets)
		},
		func() *ranks.Request {
			return collectives.StartAllToAllAt(x.c, dst, src, to.counts, to.offsets, from.counts, from.offsets)
		}), check(to.in(before)))
}

func (x *trial) allToAllNew(ctx context.Context) error {
	arriving, leaving := x.exchanged()
	src, want := slices.Concat(leaving...), slices.Concat(arriving...)
	var got []Element
	var counts []int
	err := x.either(ctx,
		func() (err error) {
			got, counts, err = collectives.AllToAllNew(ctx, x.c, src, countsOf(leaving), len(want))
			return err
		},
		func() *ranks.Request {
			srcCounts := countsOf(leaving)
			defer clear(srcCounts) // they are the caller's again
			return collectives.StartAllToAllNew(x.c, &got, &counts, src, srcCounts, len(want))
		})
	if err == nil && (!slices.Equal(got, want) || !slices.Equal(counts, countsOf(arriving))) {
		return fmt.Errorf("got the wrong values, or counts %v for %v", counts, countsOf(arriving))
	}
	return err
}

// exchange sends another length on every side of a random grid.
func (x *trial) exchange(ctx context.Context) error {
	n := 1 + int(x.seed%3)
	g, err := grid.New(ctx, x.c, make([]int, n), []bool{x.seed&8 != 0, x.seed&48 != 0, true}[:n])
	if err != nil {
		return err
	}
	dst, src := make([]ranks.View, 2*n), make([]ranks.View, 2*n)
	var checks []func() error
	for side := range dst {
		_, neighbour := g.Shift(side/2, side%2*2-1)
		want := x.noise(3)
		before := want
		if neighbour != ranks.Nobody {
			want = x.block(neighbour, side^1)
			before = x.noise(len(want))
		}
		view, check := x.lay(before)
		dst[side], checks = view, append(checks, func() error { return check(want) })
		src[side], _ = x.lay(x.block(x.c.Rank(), side))
	}
	err = x.either(ctx,
		func() error { return grid.Exchange(ctx, g, dst, src) },
		func() *ranks.Request { return grid.StartExchange(g, dst, src) })
	for _, check := range checks {
		err = errors.Join(err, check())
	}
	return err
}
