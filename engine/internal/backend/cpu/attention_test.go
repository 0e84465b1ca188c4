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

// attendPlainly returns one head's result, in 64 bits and with a single softmax.
func attendPlainly(a *backend.Attention, q []float32, k, v rows, head, position int) []float64 {
	result, total, first := make([]float64, len(q)), 0.0, 0
	kvHead := (a.Heads.Lo + head) / a.Group
	if a.Sinks != nil {
		total = math.Exp(float64(a.Sinks[head]))
	}
	if a.Window > 0 {
		first = max(0, position+1-a.Window)
	}
	for p := first; p <= position; p++ {
		score := 0.0
		for i, x := range q {
			score += float64(x) * float64(k.Row(p)[kvHead*len(q)+i])
		}
		weight := math.Exp(score * float64(a.Scale*a.Growth.At(position)))
		total += weight
		for i := range result {
			result[i] += weight * float64(v.Row(p)[kvHead*len(q)+i])
		}
	}
	for i := range result {
		result[i] /= total
	}
	return result
}

// The tokens lie across the border of a segment, and so does the start of their window.
func TestAttentionOverSegments(t *testing.T) {
	const dim, tokens, first = 40, 9, 3*segmentTokens - 4
	tolerances := map[dtype.Type]float64{dtype.F32: 1e-5, dtype.F16: 3e-3, dtype.Q8_0: 8e-2}
	one, several := newBench(t, 1), newBench(t, 5)
	for i, c := range []struct {
		cache         dtype.Type
		group, window int
	}{{dtype.F32, 1, 0}, {dtype.F16, 7, 0}, {dtype.Q8_0, 5, 0}, {dtype.F32, 4, 2*segmentTokens + 1}, {dtype.F16, 2, 3}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			// The first group lacks some heads, as in a tensor split.
			a := &backend.Attention{
				Heads: interval.Range{Lo: i % c.group, Hi: 2 * c.group}, KVHeads: interval.Range{Hi: 2}, Group: c.group, HeadDim: dim,
				Window: c.window, Scale: 0.3, Rotation: &backend.Rotation{}, Cache: c.cache,
			}
			if c.group == 4 {
				a.Sinks, a.Growth = []float32{9, 7, 200, -200, 8}, backend.Growth{Rate: 0.5, Period: segmentTokens}
			}
			var pages []backend.Buffer
			for range backend.Pages(first + tokens) {
				page, err := one.NewBuffer(one.PageBytes(a))
				one.check(err)
				pages = append(pages, page)
			}
			k, v, width := one.rows(first+tokens, 2*dim), one.rows(first+tokens, 2*dim), a.Heads.Len()*dim
			one.Store(a, backend.Span{Pages: pages}, k, v)
			q, whole := one.rows(tokens, width), one.rows(tokens, width)
			one.Attend(a, backend.Span{Pages: pages, Position: first}, whole, q)
			for n := range tokens * a.Heads.Len() {
				token, head := n/a.Heads.Len(), n%a.Heads.Len()
				want := attendPlainly(a, host(q).Row(token)[head*dim:][:dim], host(k), host(v), head, first+token)
				for d, got := range host(whole).Row(token)[head*dim:][:dim] {
					if !(math.Abs(float64(got)-want[d]) <= tolerances[c.cache]) {
						t.Fatalf("token %d, head %d: [%d] = %g, want %g", token, head, d, got, want[d])
					}
				}
			}
			for _, chunk := range []int{1, 3, tokens} {
				got := one.rows(tokens, width)
				for at := 0; at < tokens; at += chunk {
					several.Attend(a, backend.Span{Pages: pages, Position: first + at}, got.Slice(at, chunk), q.Slice(at, chunk))
				}
				if !slices.Equal(host(got).Data, host(whole).Data) {
					t.Errorf("five threads, with %d tokens at a time, give other bits than one", chunk)
				}
			}
		})
	}
}
