//go:build !race

package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// layout is ranks on hosts.
type layout struct {
	Facts
	name    string
	ordered bool // their plans are Ordered
}

func (l layout) inOrder() layout { return layout{l.Facts, l.name + ", ordered", true} }

func newLayout(name string, size int, host func(rank int) int) layout {
	l := layout{name: fmt.Sprint(size, " ranks, ", name)}
	for rank := range size {
		l.Hosts = append(l.Hosts, fmt.Sprint(host(rank)))
	}
	return l
}

func (l layout) size() int { return len(l.Hosts) }

func apart(size int) layout { return newLayout("apart", size, func(rank int) int { return rank }) }

func inBlocks(size, each int) layout {
	return newLayout(fmt.Sprint(each, " a host"), size, func(rank int) int { return rank / each })
}

func dealt(size, hosts int) layout {
	return newLayout(fmt.Sprint("dealt to ", hosts, " hosts"), size, func(rank int) int { return rank % hosts })
}

func together(size int, crowded bool) layout {
	l := newLayout(fmt.Sprint("together, crowded ", crowded), size, func(int) int { return 0 })
	l.Crowded, l.SharedMemory = crowded, true
	return l
}

// A trial simulates one collective and checks its result. Elements stand for
// width bytes, so that a few of them can make a plan for megabytes. In place,
// even ranks pass one buffer, and odd ones two.
type trial struct {
	t *testing.T
	layout
	width   int
	inPlace bool
}

// outFor returns the Out for a collective that would, in place, write to in.
func (x trial) outFor(p *Plan, in []value) []value {
	if x.inPlace && p.rank%2 == 0 {
		return in
	}
	return make([]value, len(in))
}

func (x trial) simulate(what string, setUp func(p *Plan) (out, in []value)) *world {
	x.t.Helper()
	x.name = fmt.Sprintf("%s, width %d, in place %v, %s", what, x.width, x.inPlace, x.name)
	return simulate(x.t, x.layout, setUp)
}

func (x trial) sums(count int) []uint32 {
	sums := make([]uint32, count)
	for rank := range x.size() {
		for i := range sums {
			sums[i] += input(rank, i).sum
		}
	}
	return sums
}

func (x trial) allReduce(count int) *world {
	sums := x.sums(count)
	w := x.simulate(fmt.Sprint("AllReduce of ", count), func(p *Plan) (out, in []value) {
		p.AllReduce(count, x.width)
		in = inputs(p.rank, count)
		return x.outFor(p, in), in
	}).wantSums(func(_, i int) uint32 { return sums[i] })
	for _, n := range w.nodes {
		if !slices.Equal(n.buffers[Out], w.nodes[0].buffers[Out]) {
			w.fatalf("ranks 0 and %d combine in different orders", n.rank)
		}
	}
	return w
}

func (x trial) broadcast(root, count int) *world {
	return x.simulate(fmt.Sprint("Broadcast of ", count, " from ", root), func(p *Plan) (out, in []value) {
		p.Broadcast(root, count, x.width)
		return inputs(p.rank, count), nil
	}).wantSums(func(_, i int) uint32 { return input(root, i).sum })
}

func (x trial) reduce(root, count int) *world {
	sums := x.sums(count)
	return x.simulate(fmt.Sprint("Reduce of ", count, " to ", root), func(p *Plan) (out, in []value) {
		p.Reduce(root, count, x.width)
		in = inputs(p.rank, count)
		if p.rank == root {
			out = x.outFor(p, in)
		}
		return out, in
	}).wantSums(func(_, i int) uint32 { return sums[i] })
}

func (x trial) scan(count int) *world {
	sums := make([]uint32, count)
	return x.simulate(fmt.Sprint("Scan of ", count), func(p *Plan) (out, in []value) {
		p.Scan(count, x.width)
		in = inputs(p.rank, count)
		return x.outFor(p, in), in
	}).wantSums(func(rank, i int) uint32 { // is asked in rank order
		sums[i] += input(rank, i).sum
		return sums[i]
	}).wantRankOrder()
}

func (x trial) exclusiveScan(count int) *world {
	sums := make([]uint32, count)
	return x.simulate(fmt.Sprint("ExclusiveScan of ", count), func(p *Plan) (out, in []value) {
		in = inputs(p.rank, count)
		if p.rank > 0 {
			out = x.outFor(p, in)
		}
		p.ExclusiveScan(count, x.width, overlap(out, in))
		return out, in
	}).wantSums(func(rank, i int) uint32 { // is asked in rank order
		sums[i] += input(rank-1, i).sum
		return sums[i]
	}).wantRankOrder()
}

func (b *Blocks) of(rank int, all []value) []value { return all[b.Start(rank):b.Start(rank+1)] }

func (x trial) reduceScatter(b Blocks) *world {
	sums := x.sums(b.total)
	return x.simulate(fmt.Sprint("ReduceScatter of ", b.total), func(p *Plan) (out, in []value) {
		p.ReduceScatter(b, x.width)
		in = inputs(p.rank, b.total)
		return x.outFor(p, b.of(p.rank, in)), in
	}).wantSums(func(rank, i int) uint32 { return sums[b.Start(rank)+i] })
}

func (x trial) allGather(b Blocks) *world {
	all := inputs(0, b.total)
	return x.simulate(fmt.Sprint("AllGather of ", b.total), func(p *Plan) (out, in []value) {
		p.AllGather(b, x.width)
		out = make([]value, b.total)
		copy(b.of(p.rank, out), b.of(p.rank, all))
		return out, nil
	}).wantSums(func(_, i int) uint32 { return all[i].sum })
}

func (x trial) gather(root int, b Blocks) *world {
	all := inputs(0, b.total)
	return x.simulate(fmt.Sprint("Gather of ", b.total, " to ", root), func(p *Plan) (out, in []value) {
		p.Gather(root, b, x.width)
		if p.rank != root {
			return nil, b.of(p.rank, all)
		}
		out = make([]value, b.total)
		in = x.outFor(p, b.of(root, out))
		copy(in, b.of(root, all))
		return out, in
	}).wantSums(func(_, i int) uint32 { return all[i].sum })
}

func (x trial) scatter(root int, b Blocks) *world {
	return x.simulate(fmt.Sprint("Scatter of ", b.total, " from ", root), func(p *Plan) (out, in []value) {
		p.Scatter(root, b, x.width)
		if p.rank != root {
			return make([]value, b.Len(p.rank)), nil
		}
		in = inputs(root, b.total)
		return x.outFor(p, b.of(root, in)), in
	}).wantSums(func(rank, i int) uint32 { return input(root, b.Start(rank)+i).sum })
}

func (x trial) allToAll(count int) *world {
	return x.simulate(fmt.Sprint("AllToAll of ", count), func(p *Plan) (out, in []value) {
		in = inputs(p.rank, count*p.size)
		out = x.outFor(p, in)
		p.AllToAll(count, x.width, overlap(out, in))
		return out, in
	}).wantSums(func(rank, i int) uint32 { return input(i/count, rank*count+i%count).sum })
}

// allToAllV sends from each rank to each other a different number of elements.
func (x trial) allToAllV() *world {
	want := make([][]value, x.size())
	blocksBy := func(count func(peer int) int) Blocks {
		starts := []int{0}
		for peer := range x.size() {
			starts = append(starts, starts[peer]+count(peer))
		}
		return Uneven(starts)
	}
	return x.simulate("AllToAllV", func(p *Plan) (out, in []value) {
		arriving := blocksBy(func(from int) int { return int(input(from, p.rank).sum % 4) })
		leaving := blocksBy(func(to int) int { return int(input(p.rank, to).sum % 4) })
		p.AllToAllV(arriving, leaving, x.width)
		in = inputs(p.rank, leaving.total)
		for to := range want {
			want[to] = append(want[to], leaving.of(to, in)...)
		}
		return make([]value, arriving.total), in
	}).wantSums(func(rank, i int) uint32 { return want[rank][i].sum })
}

// A barrier holds if word of every rank's arrival reaches every other.
func (x trial) barrier() *world {
	w := x.simulate("Barrier", func(p *Plan) (out, in []value) {
		p.Barrier()
		return nil, nil
	})
	for _, n := range w.nodes {
		for rank := range w.nodes {
			if n.heard.Bit(rank) == 0 {
				w.fatalf("rank %d leaves before it has heard of rank %d", n.rank, rank)
			}
		}
	}
	return w
}

// wantConnected checks that messages join all the ranks, without which some
// could disagree on a call and never find out.
func (w *world) wantConnected() {
	w.t.Helper()
	if w.parts > 1 {
		w.fatalf("the ranks fall into %d parts that never talk", w.parts)
	}
}

// randomBlocks has about average elements in a block, and none in some.
func randomBlocks(random *rand.Rand, size, average int) Blocks {
	starts := []int{0}
	for rank := range size {
		starts = append(starts, starts[rank]+random.IntN(2*average+1)*min(random.IntN(4), 1))
	}
	return Uneven(starts)
}

func layouts(random *rand.Rand, size int) []layout {
	return []layout{
		apart(size), together(size, false), together(size, true), inBlocks(size, 2), inBlocks(size, 5), dealt(size, 3),
		newLayout("at random", size, func(int) int { return random.IntN(4) }),
	}
}

func TestElementsWiderThanAChunk(t *testing.T) {
	for _, l := range layouts(rand.New(rand.NewPCG(4, 4)), 10) {
		x, even := trial{t, l, ringChunk + 24, true}, Even(20, 10)
		x.allReduce(23)
		x.broadcast(3, 7)
		x.reduce(3, 7)
		x.scan(7)
		x.exclusiveScan(7)
		x.reduceScatter(even)
		x.allGather(even)
	}
}

func TestEveryCollectiveOnEveryLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 24, 33, 35, 70} {
		for _, l := range layouts(random, size) {
			for _, width := range []int{4, 1000, 16 << 10, 128 << 10} {
				for _, each := range []int{0, 1, 2 + random.IntN(8)} {
					x := trial{t, l, width, random.IntN(2) == 0}
					root, count := random.IntN(size), each*(1+random.IntN(size))
					even, uneven := Even(each*size, size), randomBlocks(random, size, each)
					for _, w := range []*world{
						x.allReduce(count), x.broadcast(root, count), x.reduce(root, count), x.scan(count),
						x.reduceScatter(even), x.allGather(even), x.gather(root, even), x.scatter(root, even),
						x.reduceScatter(uneven), x.allGather(uneven), x.gather(root, uneven), x.scatter(root, uneven),
						x.allToAll(each), x.exclusiveScan(count),
					} {
						w.wantConnected()
					}
				}
				trial{t, l, width, false}.allToAllV().wantConnected()
			}
			trial{t: t, layout: l}.barrier()
		}
	}
}
