package cpu

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// chosenEntries returns what the token after a random text of some pages sees.
func chosenEntries(t *testing.T, cache dtype.Type, threads int) []int32 {
	const pages, dim, heads, keep = 40, 48, 9, 200
	d, rng := New(threads), rand.New(rand.NewPCG(1, 1))
	defer d.Close()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	random := func(n, width int) backend.Rows {
		r, err := d.NewRows(n, width)
		check(err)
		for i := range host(r).Data {
			host(r).Data[i] = float32(rng.NormFloat64())
		}
		return r
	}
	vector := func(n int) backend.Vector { return backend.Vector{At: random(1, n).At, Len: n} }
	c := &backend.Compressor{Dim: dim, Ratio: 4, Overlaps: true, Biases: vector(8 * dim), Norm: vector(dim), Cache: cache, ForIndex: true}
	inputs, entries := d.CompressorBytes(c)
	c.EntryOffset = inputs
	values, gates := random(pages*pageTokens, 2*dim), random(pages*pageTokens, 2*dim)
	var s backend.CompressedSpan
	for range pages {
		page, err := d.NewBuffer(inputs + entries)
		check(err)
		s.Pages, s.Kept = append(s.Pages, page), append(s.Kept, page)
	}
	d.Compress(c, s, values, gates)
	s.Position = pages*pageTokens - 7
	chosen := random(1, keep)
	d.Choose(&backend.Indexer{Heads: heads, Keep: keep, Keys: c, Rotation: &backend.Rotation{}}, s, chosen, random(1, heads*dim), random(1, heads))
	return slices.Clone(offheap.As[int32](host(chosen).Row(0)))
}

func TestKeysOf8BitsChooseAlmostAsFloatsDo(t *testing.T) {
	exact, rounded := chosenEntries(t, dtype.F32, 1), chosenEntries(t, dtype.F16, 1)
	if shared := chosenEntries(t, dtype.F16, 3); !slices.Equal(shared, rounded) {
		t.Errorf("three threads choose %v, and one %v", shared, rounded)
	}
	if others := slices.DeleteFunc(rounded, func(entry int32) bool { return slices.Contains(exact, entry) }); len(others) > len(exact)/50 {
		t.Errorf("the entries %v are not among %v", others, exact)
	}
}
