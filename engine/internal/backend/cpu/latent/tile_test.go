package latent

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

var types = []dtype.Type{dtype.F32, dtype.F16, dtype.Q8_0}

type trial struct {
	Format
	keys, queries [][]float32
	sees          []interval.Range
}

// newTrial makes the second part of the keys far larger than the first, as DeepSeek's is.
func newTrial(r *rand.Rand, f Format, rows, queries int) *trial {
	vectors := func(n int, shared, keyOnly float64) (all [][]float32) {
		for range n {
			v := make([]float32, f.Shared+f.KeyOnly)
			for i := range v {
				v[i] = float32(r.NormFloat64() * shared)
				if i >= f.Shared {
					v[i] = float32(r.NormFloat64() * keyOnly)
				}
			}
			all = append(all, v)
		}
		return all
	}
	c := &trial{Format: f, keys: vectors(rows, 1, 300), queries: vectors(queries, 0.1, 0.001)}
	for range queries {
		lo := r.IntN(rows)
		c.sees = append(c.sees, interval.Range{Lo: lo, Hi: lo + 1 + r.IntN(rows-lo)})
	}
	return c
}

func (c *trial) encode() []byte {
	cache := make([]byte, roundUp(len(c.keys), ChunkRows)*c.RowBytes())
	for i, key := range c.keys {
		c.Encode(cache[i*c.RowBytes():], key, key[c.Shared:])
	}
	return cache
}

// attend returns the results of some of the queries.
func (c *trial) attend(k *Kernels, t *Tile, cache []byte, first, n int) (results [][]float32) {
	t.Begin(k, c.Format, n)
	end := 0
	for i, q := range c.queries[first:][:n] {
		t.SetQuery(i, q, q[c.Shared:], 1)
		end = max(end, c.sees[first+i].Hi)
	}
	sums := make([]float32, Rows(n)*c.ValueDims())
	t.Restart(sums, c.ValueDims())
	for at := 0; at < end; at += ChunkRows {
		rest := cache[at*c.RowBytes():]
		next := rest[ChunkRows*c.RowBytes():]
		t.Attend(Chunk{rest, at, min(ChunkRows, end-at), next[:min(len(next), ChunkRows*c.RowBytes())]}, c.sees[first:])
	}
	for i := range n {
		_, total := t.Softmax(i)
		results = append(results, sums[i*c.ValueDims():][:c.Shared])
		for d := range results[i] {
			results[i][d] /= total
		}
	}
	return results
}

func (c *trial) exact(query int) []float64 {
	sum, total := make([]float64, c.Shared), 0.0
	for _, key := range c.keys[c.sees[query].Lo:c.sees[query].Hi] {
		score := 0.0
		for i, k := range key {
			score += float64(k) * float64(c.queries[query][i])
		}
		weight := math.Exp(score)
		total += weight
		for d := range sum {
			sum[d] += weight * float64(key[d])
		}
	}
	for d := range sum {
		sum[d] /= total
	}
	return sum
}

func (c *trial) check(t *testing.T, name string, results [][]float32) {
	t.Helper()
	tolerance := map[dtype.Type]float64{dtype.F32: 1e-5, dtype.F16: 2e-3, dtype.Q8_0: 6e-2}[c.Type]
	for i, result := range results {
		for d, want := range c.exact(i) {
			if got := float64(result[d]); math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance {
				t.Fatalf("%s, %+v: query %d has %g at %d, want %g", name, c.Format, i, got, d, want)
			}
		}
	}
}

func TestEveryKernelAttendsWhateverItsMates(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var tile Tile
	for i := range 9 {
		f := Format{types[i%3], 1 + r.IntN(140), r.IntN(2) * r.IntN(40)}
		c := newTrial(r, f, 1+r.IntN(300), 1+r.IntN(TileQueries))
		cache := c.encode()
		for _, k := range All() {
			together := c.attend(k, &tile, cache, 0, len(c.queries))
			c.check(t, k.Name, together)
			one := r.IntN(len(c.queries))
			if !slices.Equal(c.attend(k, &tile, cache, one, 1)[0], together[one]) {
				t.Errorf("%s, %+v: query %d has other bits alone", k.Name, f, one)
			}
		}
	}
}

// Equal rows under equal weights, with all their length in one number, give the largest sums.
func TestSumsDoNotOverflow(t *testing.T) {
	for _, kind := range types {
		c := newTrial(rand.New(rand.NewPCG(1, 2)), Format{kind, 64, 0}, ChunkRows, 1)
		c.sees[0] = interval.Range{Hi: ChunkRows}
		for _, v := range slices.Concat(c.keys, c.queries) {
			clear(v)
			v[5] = -3
		}
		for _, k := range All() {
			c.check(t, k.Name, c.attend(k, new(Tile), c.encode(), 0, 1))
		}
	}
}

func TestAFaultReachesOnlyTheQueriesThatSeeIt(t *testing.T) {
	for i := range 6 {
		c := newTrial(rand.New(rand.NewPCG(1, 2)), Format{types[i%3], 16, 8}, 8, 2)
		c.keys[5][i/3*16], c.sees = float32(math.NaN()), []interval.Range{{Hi: 5}, {Hi: 7}}
		for _, k := range All() {
			c.check(t, k.Name, c.attend(k, new(Tile), c.encode(), 0, 2))
		}
	}
}

func BenchmarkAttend(b *testing.B) {
	const rows = 4096
	for _, k := range assemblyKernels() {
		for _, kind := range types {
			for _, queries := range []int{20, TileQueries} {
				b.Run(fmt.Sprint(k.Name, "/", kind, "/", queries), func(b *testing.B) {
					c := newTrial(rand.New(rand.NewPCG(1, 2)), Format{kind, 512, 64}, rows, queries)
					c.sees = slices.Repeat([]interval.Range{{Hi: rows}}, queries)
					cache, tile := c.encode(), new(Tile)
					for b.Loop() {
						c.attend(k, tile, cache, 0, queries)
					}
					b.ReportMetric(float64(b.N*rows*queries*(512+576))/b.Elapsed().Seconds()/1e9, "GMAC/s")
				})
			}
		}
	}
}
