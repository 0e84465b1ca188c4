package cpu

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// choosePlainly returns the keys or values that a token sees. The index's keys repeat within each run.
func choosePlainly(x *backend.Index, queries []float32, keys, all rows, position int) (seen rows) {
	score := func(run int) (sum float64) {
		for head := range slices.Chunk(queries, x.Dim) {
			product := 0.0
			for i, k := range keys.Row(run * x.Run) {
				product += float64(k * head[i])
			}
			sum += max(0, product)
		}
		return sum
	}
	runs, scores := make([]int, (position+1)/x.Run), map[int]float64{}
	for run := range runs {
		runs[run], scores[run] = run, score(run)
	}
	slices.SortStableFunc(runs, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	seen.Width = all.Width
	for _, run := range append(runs[:min(len(runs), x.Chosen):len(runs)], len(runs)) {
		for p := run * x.Run; p < min(position+1, (run+1)*x.Run); p++ {
			seen.Data, seen.N = append(seen.Data, all.Data[p*all.Stride():][:all.Stride()]...), seen.N+1
		}
	}
	return seen
}

// The chosen runs fill a segment, so that the unfinished one begins another.
func TestSparseAttention(t *testing.T) {
	const dim, tokens = 24, 36
	tolerances := map[dtype.Type]float64{dtype.F32: 1e-5, dtype.F16: 3e-3, dtype.Q8_0: 8e-2}
	one, several := newBench(t, 1), newBench(t, 3)
	for _, c := range []struct {
		cache      dtype.Type
		run, first int
	}{{dtype.F32, 1, latentSegment - 2}, {dtype.F16, 4, 700}, {dtype.Q8_0, 8, latentSegment}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			a := &backend.Attention{
				Heads: interval.Range{Lo: 2, Hi: 5}, KVHeads: interval.Range{Hi: 2}, Group: 3, HeadDim: dim, Column: 8,
				Scale: 0.3, Rotation: &backend.Rotation{}, Cache: c.cache,
			}
			norm, err := one.LoadVector(t.Context(), ones[:16])
			one.check(err)
			x := &backend.Index{Heads: 3, Dim: 16, Run: c.run, Chosen: latentSegment / c.run, Norm: norm, Offset: one.SparsePageBytes(a)}
			pageBytes, stateBytes := one.IndexBytes(a, x)
			state, err := one.NewBuffer(stateBytes)
			one.check(err)
			length, width := c.first+tokens, a.Heads.Len()*dim
			var pages []backend.Buffer
			for range backend.Pages(length) {
				page, err := one.NewBuffer(x.Offset + pageBytes)
				one.check(err)
				pages = append(pages, page)
			}
			k, v, keys := one.rows(length, 2*dim), one.rows(length, 2*dim), one.rows(length, x.Dim)
			for p := range length { // signs survive the norm and rounding
				for i, key := range host(keys).Row(p / c.run * c.run) {
					host(keys).Row(p)[i] = float32(math.Copysign(1, float64(key)))
				}
			}
			one.StoreSparse(a, backend.Span{Pages: pages}, k, v)
			one.StoreIndex(a, x, backend.Span{Pages: pages}, state, keys)

			q, indexQueries, whole := one.rows(tokens, width), one.rows(tokens, x.Heads*x.Dim), one.rows(tokens, a.Column+width)
			one.AttendSparsely(a, x, backend.Span{Pages: pages, Position: c.first}, whole, q, indexQueries)
			for token := 0; token < tokens; token += 5 {
				seen := func(all backend.Rows) rows {
					return choosePlainly(x, host(indexQueries).Row(token), host(keys), host(all), c.first+token)
				}
				k, v := seen(k), seen(v)
				for head := range a.Heads.Len() {
					for d, want := range attendPlainly(a, host(q).Row(token)[head*dim:][:dim], k, v, head, k.N-1) {
						if got := host(whole).Row(token)[a.Column+head*dim+d]; !(math.Abs(float64(got)-want) <= tolerances[c.cache]) {
							t.Fatalf("token %d, head %d: [%d] = %g, want %g", token, head, d, got, want)
						}
					}
				}
			}
			for _, chunk := range []int{1, 4, tokens} {
				got := one.rows(tokens, whole.Width)
				one.Copy(got, whole)
				for at := 0; at < tokens; at += chunk {
					several.AttendSparsely(a, x, backend.Span{Pages: pages, Position: c.first + at}, got.Slice(at, chunk), q.Slice(at, chunk), indexQueries.Slice(at, chunk))
				}
				if !slices.Equal(host(got).Data, host(whole).Data) {
					t.Errorf("three threads, with %d tokens at a time, give other bits than one", chunk)
				}
			}
		})
	}
}
