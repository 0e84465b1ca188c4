//go:build !race

package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// strewn returns b in a random order with gaps, and a buffer for it in which the
// blocks of some ranks hold those of all.
func strewn(random *rand.Rand, b Blocks, all []value, holds func(rank int) bool) (Blocks, []value) {
	offsets := make([]int, b.n)
	var buffer []value
	for _, rank := range random.Perm(b.n) {
		buffer = append(buffer, make([]value, random.IntN(3))...)
		offsets[rank] = len(buffer)
		buffer = append(buffer, make([]value, b.Len(rank))...)
		if holds(rank) {
			copy(buffer[offsets[rank]:], b.of(rank, all))
		}
	}
	return Placed(b.starts, offsets), buffer
}

// filled returns a copy of buffer in which block r is from(r).
func filled(buffer []value, b Blocks, from func(rank int) []value) []value {
	buffer = slices.Clone(buffer)
	for rank := range b.n {
		copy(buffer[b.At(rank):], from(rank))
	}
	return buffer
}

func TestPlacedBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, size := range []int{1, 2, 3, 4, 5, 7, 8, 9, 12, 17, 35} {
		for _, l := range layouts(random, size) {
			for _, width := range []int{12, latency, ringChunk + 24} {
				checkPlaced(trial{t, l, width, false}, random)
			}
		}
	}
}

func checkPlaced(x trial, random *rand.Rand) {
	root, b := random.IntN(x.size()), randomBlocks(random, x.size(), 3)
	all, want := inputs(0, b.total), make([][]value, x.size())
	blockOf := func(rank int) []value { return b.of(rank, all) }
	nobody, everybody := func(int) bool { return false }, func(int) bool { return true }
	check := func(what string, setUp func(p *Plan) (out, in []value)) {
		x.simulate(what, setUp).wantSums(func(rank, i int) uint32 { return want[rank][i].sum }).wantConnected()
	}
	check("GatherAt", func(p *Plan) (out, in []value) {
		var placed Blocks
		if p.rank == root {
			placed, out = strewn(random, b, all, nobody)
			want[root] = filled(out, placed, blockOf)
		}
		p.GatherAt(root, placed, b.Len(p.rank))
		return out, blockOf(p.rank)
	})
	check("ScatterAt", func(p *Plan) (out, in []value) {
		var placed Blocks
		if p.rank == root {
			placed, in = strewn(random, b, all, everybody)
		}
		want[p.rank] = blockOf(p.rank)
		p.ScatterAt(root, placed, b.Len(p.rank))
		return make([]value, b.Len(p.rank)), in
	})
	check("AllGatherAt", func(p *Plan) (out, in []value) {
		placed, out := strewn(random, b, all, func(rank int) bool { return rank == p.rank })
		want[p.rank] = filled(out, placed, blockOf)
		p.AllGatherAt(placed, x.width)
		return out, nil
	})
	check("AllToAllV", func(p *Plan) (out, in []value) {
		count, starts := b.Len(p.rank), make([]int, p.size+1)
		for i := range starts {
			starts[i] = i * count
		}
		leaving, in := strewn(random, b, inputs(p.rank, b.total), everybody)
		arriving, out := strewn(random, Uneven(starts), nil, nobody)
		want[p.rank] = filled(out, arriving, func(from int) []value { return b.of(p.rank, inputs(from, b.total)) })
		p.AllToAllV(arriving, leaving, x.width)
		return out, in
	})
}
