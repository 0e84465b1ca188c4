package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// The tokens lie across the border of a segment, and so does the start of their window. With
// many heads, the segments are more than the threads take at a time.
func TestLatentAttentionOverSegments(t *testing.T) {
	const rank, ropeDim, tokens, first = 16, 6, 9, 7*latentSegment - 4
	tolerances := map[dtype.Type]float64{dtype.F32: 1e-5, dtype.F16: 1e-3, dtype.Q8_0: 4e-2}
	one, several := newBench(t, 1), newBench(t, 2)
	for _, c := range []struct {
		cache         dtype.Type
		heads, window int
	}{{dtype.F32, 3, 2*latentSegment + 1}, {dtype.F16, 45, 0}, {dtype.Q8_0, 20, 3}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			a := &backend.LatentAttention{
				Heads: c.heads, Rank: rank, RopeDim: ropeDim, Window: c.window, Scale: 0.4, Rotation: &backend.Rotation{}, Cache: c.cache,
				Growth: backend.Growth{Rate: 0.2, Period: latentSegment},
			}
			var pages []backend.Buffer
			for range backend.Pages(first + tokens) {
				page, err := one.NewBuffer(one.LatentPageBytes(a))
				one.check(err)
				pages = append(pages, page)
			}
			latents, keys := one.rows(first+tokens, rank), one.rows(first+tokens, ropeDim)
			one.StoreLatent(a, backend.Span{Pages: pages}, latents, keys)
			queries, turning := one.rows(tokens, c.heads*rank), one.rows(tokens, c.heads*ropeDim)
			attend := func(d *Device, chunk int) rows {
				results := one.rows(tokens, c.heads*rank)
				d.Copy(results, queries)
				for at := 0; at < tokens; at += chunk {
					d.AttendLatent(a, backend.Span{Pages: pages, Position: first + at}, results.Slice(at, chunk), turning.Slice(at, chunk))
				}
				return host(results)
			}

			// It is plain attention with one head of keys, which are also the values.
			whole, both := attend(one.Device, tokens), host(one.rows(first+tokens, rank+ropeDim))
			for p := range both.N {
				copy(both.Row(p), slices.Concat(host(latents).Row(p), host(keys).Row(p)))
			}
			plain := &backend.Attention{Heads: interval.Range{Hi: c.heads}, Group: c.heads, Window: c.window, Scale: a.Scale, Growth: a.Growth}
			for token := range tokens {
				head := 7 * token % c.heads
				q := slices.Concat(host(queries).Row(token)[head*rank:][:rank], host(turning).Row(token)[head*ropeDim:][:ropeDim])
				for d, want := range attendPlainly(plain, q, both, both, head, first+token)[:rank] {
					if got := whole.Row(token)[head*rank+d]; !(math.Abs(float64(got)-want) <= tolerances[c.cache]) {
						t.Fatalf("token %d, head %d: [%d] = %g, want %g", token, head, d, got, want)
					}
				}
			}
			for _, chunk := range []int{1, tokens} {
				if !slices.Equal(attend(several.Device, chunk).Data, whole.Data) {
					t.Errorf("two threads, with %d tokens at a time, give other bits than one", chunk)
				}
			}
		})
	}
}
