package collectives_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// A trial runs one collective on about count elements, and holds it to a serial
// reference. All ranks have the same, but each decides whether to work in place.
type trial struct {
	kind
	op    ranks.Op
	seed  uint64
	count int
	root  int

	c             *ranks.Comm
	place         *rand.Rand // this rank's own
	overwritesSrc bool       // in place, the call may write to src outside dst

	style
}

// style is how a rank makes its calls, on which ranks need not agree.
type style struct {
	strides bool   // some buffers have gaps
	pause   func() // if set, the call is a Start form, and this comes between it and its Wait
}

// either makes one of two forms of a call. Its counts are spoilt as soon as they may be.
func (x *trial) either(ctx context.Context, blocking func() error, start func() *ranks.Request, counts ...[]int) error {
	if x.pause == nil {
		return blocking()
	}
	request := start()
	for _, list := range counts {
		clear(list)
	}
	x.pause()
	return errOf(request.Wait(ctx))
}

// lay returns a View of b, or of a copy with a gap after each element. gather then copies
// it back, and checks the gaps.
func (x *trial) lay(b []byte) (view ranks.View, gather func() error) {
	if !x.strides || x.place.IntN(3) == 0 {
		return x.view(b), func() error { return nil }
	}
	width := x.Size()
	wide := bytes.Repeat([]byte{0xdd}, 2*len(b))
	for at := 0; at < len(b); at += width {
		copy(wide[2*at:], b[at:][:width])
	}
	return x.view(wide).Strided(len(b)/width, 1, 2), func() error {
		for at := 0; at < len(b); at += width {
			if bytes.Count(wide[2*at+width:][:width], []byte{0xdd}) != width {
				return errors.New("a gap has changed")
			}
			copy(b[at:], wide[2*at:][:width])
		}
		return nil
	}
}

type collective struct {
	name    string
	reduces bool
	try     func(*trial, context.Context) error
}

var everyCollective = []collective{
	{"Broadcast", false, (*trial).broadcast},
	{"Reduce", true, (*trial).reduce},
	{"AllReduce", true, (*trial).allReduce},
	{"ReduceScatter", true, (*trial).reduceScatter},
	{"ReduceScatterV", true, (*trial).reduceScatterV},
	{"Scan", true, (*trial).scan},
	{"Gather", false, (*trial).gather},
	{"GatherV", false, (*trial).gatherV},
	{"Scatter", false, (*trial).scatter},
	{"ScatterV", false, (*trial).scatterV},
	{"AllGather", false, (*trial).allGather},
	{"AllGatherV", false, (*trial).allGatherV},
	{"AllToAll", false, (*trial).allToAll},
	{"AllToAllV", false, (*trial).allToAllV},
}

// run takes what it is not told from a source that is the same on all ranks.
func (f collective) run(ctx context.Context, c *ranks.Comm, random *rand.Rand, k kind, op ranks.Op, count int) error {
	return f.runIn(ctx, c, random, k, op, count, style{})
}

func (f collective) runIn(ctx context.Context, c *ranks.Comm, random *rand.Rand, k kind, op ranks.Op, count int, how style) error {
	x := trial{style: how, kind: k, op: op, seed: random.Uint64(), count: count, root: random.IntN(c.Size()), c: c}
	x.place = rand.New(rand.NewPCG(^x.seed, uint64(c.Rank())))
	if err := f.try(&x, ctx); err != nil {
		return fmt.Errorf("%s (%v of %d %v, root %d, seed %d): %w", f.name, op, count, k, x.root, x.seed, err)
	}
	return nil
}

// check has call turn input into want. The buffers lie apart, or the shorter lies
// inside the longer at one of the offsets. Nothing around them may change.
func (x *trial) check(input, want []byte, offsets []int, call func(dst, src ranks.View) error) error {
	const margin = 64
	srcAt, dstAt := margin, 2*margin+len(input)
	inPlace := x.place.IntN(2) == 0 && !x.strides
	if inPlace {
		dstAt = margin
		offset := offsets[x.place.IntN(len(offsets))]
		if len(input) < len(want) {
			srcAt += offset
		} else {
			dstAt += offset
		}
	}
	memory := bytes.Repeat([]byte{0xee}, max(srcAt+len(input), dstAt+len(want))+margin)
	dst, src := memory[dstAt:][:len(want)], memory[srcAt:][:len(input)]
	if x.place.IntN(2) == 0 {
		defer ranks.Register(memory)()
	}
	copy(src, input)
	after := bytes.Clone(memory)
	dstView, gatherDst := x.lay(dst)
	srcView, gatherSrc := x.lay(src)
	if err := cmp.Or(call(dstView, srcView), gatherDst(), gatherSrc()); err != nil {
		return err
	}
	if inPlace && x.overwritesSrc {
		copy(after[srcAt:], src)
	}
	copy(after[dstAt:], want)
	if !bytes.Equal(dst, want) {
		return fmt.Errorf("in place %v: %w", inPlace, same(dst, want))
	}
	if !bytes.Equal(memory, after) {
		return errors.New("memory outside dst has changed")
	}
	return nil
}

var atStart = []int{0}

func (x *trial) own(count int) []byte { return x.input(x.c.Rank(), count) }

func (x *trial) onRoot(b []byte) []byte {
	if x.c.Rank() != x.root {
		return nil
	}
	return b
}

func (x *trial) broadcast(ctx context.Context) error {
	buf := x.own(x.count)
	view, gather := x.lay(buf)
	err := x.either(ctx, func() error { return collectives.Broadcast(ctx, x.c, view, x.root) },
		func() *ranks.Request { return collectives.StartBroadcast(x.c, view, x.root) })
	if err = cmp.Or(err, gather()); err != nil {
		return err
	}
	return same(buf, x.input(x.root, x.count))
}

func (x *trial) reduce(ctx context.Context) error {
	return x.check(x.own(x.count), x.onRoot(x.reduced(x.c.Size(), x.count)), atStart, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.Reduce(ctx, x.c, dst, src, x.op, x.root) },
			func() *ranks.Request { return collectives.StartReduce(x.c, dst, src, x.op, x.root) })
	})
}

func (x *trial) allReduce(ctx context.Context) error {
	return x.check(x.own(x.count), x.reduced(x.c.Size(), x.count), atStart, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.AllReduce(ctx, x.c, dst, src, x.op) },
			func() *ranks.Request { return collectives.StartAllReduce(x.c, dst, src, x.op) })
	})
}

func (x *trial) scan(ctx context.Context) error {
	return x.check(x.own(x.count), x.reduced(x.c.Rank()+1, x.count), atStart, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.Scan(ctx, x.c, dst, src, x.op) },
			func() *ranks.Request { return collectives.StartScan(x.c, dst, src, x.op) })
	})
}

func (x *trial) evenCounts() []int {
	return slices.Repeat([]int{(x.count + x.c.Size() - 1) / x.c.Size()}, x.c.Size())
}

// unevenCounts gives some ranks nothing. Each salt has its own.
func (x *trial) unevenCounts(salt int) []int {
	random := rand.New(rand.NewPCG(x.seed+1, uint64(salt)))
	counts := x.evenCounts()
	for rank, average := range counts {
		counts[rank] = random.IntN(2*average+1) * min(random.IntN(4), 1)
	}
	return counts
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

// block returns a rank's block of all, and where in all a buffer of its length
// may lie: there, or at either end.
func (x *trial) block(all []byte, counts []int, rank int) (block []byte, offsets []int) {
	at, length := sum(counts[:rank])*x.Size(), counts[rank]*x.Size()
	return all[at:][:length], []int{at, 0, len(all) - length}
}

func (x *trial) checkGather(counts []int, toAll bool, call func(dst, src ranks.View) error) error {
	all := x.input(0, sum(counts))
	own, offsets := x.block(all, counts, x.c.Rank())
	if !toAll && x.c.Rank() != x.root {
		return x.check(own, nil, atStart, call)
	}
	return x.check(own, all, offsets, call)
}

func (x *trial) gather(ctx context.Context) error {
	return x.checkGather(x.evenCounts(), false, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.Gather(ctx, x.c, dst, src, x.root) },
			func() *ranks.Request { return collectives.StartGather(x.c, dst, src, x.root) })
	})
}

func (x *trial) gatherV(ctx context.Context) error {
	counts := x.unevenCounts(0)
	return x.checkGather(counts, false, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.GatherV(ctx, x.c, dst, src, counts, x.root) },
			func() *ranks.Request { return collectives.StartGatherV(x.c, dst, src, counts, x.root) }, counts)
	})
}

func (x *trial) allGather(ctx context.Context) error {
	return x.checkGather(x.evenCounts(), true, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.AllGather(ctx, x.c, dst, src) },
			func() *ranks.Request { return collectives.StartAllGather(x.c, dst, src) })
	})
}

func (x *trial) allGatherV(ctx context.Context) error {
	counts := x.unevenCounts(0)
	return x.checkGather(counts, true, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.AllGatherV(ctx, x.c, dst, src, counts) },
			func() *ranks.Request { return collectives.StartAllGatherV(x.c, dst, src, counts) }, counts)
	})
}

func (x *trial) checkScatter(counts []int, call func(dst, src ranks.View) error) error {
	all := x.input(0, sum(counts))
	own, offsets := x.block(all, counts, x.c.Rank())
	if x.c.Rank() != x.root {
		return x.check(nil, own, atStart, call)
	}
	return x.check(all, own, offsets, call)
}

func (x *trial) scatter(ctx context.Context) error {
	return x.checkScatter(x.evenCounts(), func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.Scatter(ctx, x.c, dst, src, x.root) },
			func() *ranks.Request { return collectives.StartScatter(x.c, dst, src, x.root) })
	})
}

func (x *trial) scatterV(ctx context.Context) error {
	counts := x.unevenCounts(0)
	return x.checkScatter(counts, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.ScatterV(ctx, x.c, dst, src, counts, x.root) },
			func() *ranks.Request { return collectives.StartScatterV(x.c, dst, src, counts, x.root) }, counts)
	})
}

func (x *trial) checkReduceScatter(counts []int, call func(dst, src ranks.View) error) error {
	own, offsets := x.block(x.reduced(x.c.Size(), sum(counts)), counts, x.c.Rank())
	x.overwritesSrc = true
	return x.check(x.own(sum(counts)), own, offsets, call)
}

func (x *trial) reduceScatter(ctx context.Context) error {
	return x.checkReduceScatter(x.evenCounts(), func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.ReduceScatter(ctx, x.c, dst, src, x.op) },
			func() *ranks.Request { return collectives.StartReduceScatter(x.c, dst, src, x.op) })
	})
}

func (x *trial) reduceScatterV(ctx context.Context) error {
	counts := x.unevenCounts(0)
	return x.checkReduceScatter(counts, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.ReduceScatterV(ctx, x.c, dst, src, counts, x.op) },
			func() *ranks.Request { return collectives.StartReduceScatterV(x.c, dst, src, counts, x.op) }, counts)
	})
}

// exchanged returns what this rank sends and gets, if each sends countsOf it.
func (x *trial) exchanged(countsOf func(rank int) []int) (leaving, arriving []byte, dstCounts []int) {
	n, own := x.c.Size(), x.c.Rank()
	for peer, count := range countsOf(own) {
		dstCounts = append(dstCounts, countsOf(peer)[own])
		leaving = append(leaving, x.input(own*n+peer, count)...)
		arriving = append(arriving, x.input(peer*n+own, dstCounts[peer])...)
	}
	return leaving, arriving, dstCounts
}

func (x *trial) allToAll(ctx context.Context) error {
	leaving, arriving, _ := x.exchanged(func(int) []int { return x.evenCounts() })
	return x.check(leaving, arriving, []int{0, 0, x.Size()}, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.AllToAll(ctx, x.c, dst, src) },
			func() *ranks.Request { return collectives.StartAllToAll(x.c, dst, src) })
	})
}

func (x *trial) allToAllV(ctx context.Context) error {
	leaving, arriving, dstCounts := x.exchanged(x.unevenCounts)
	srcCounts := x.unevenCounts(x.c.Rank())
	return x.check(leaving, arriving, []int{0, x.Size()}, func(dst, src ranks.View) error {
		return x.either(ctx, func() error { return collectives.AllToAllV(ctx, x.c, dst, src, dstCounts, srcCounts) },
			func() *ranks.Request { return collectives.StartAllToAllV(x.c, dst, src, dstCounts, srcCounts) }, dstCounts, srcCounts)
	})
}
