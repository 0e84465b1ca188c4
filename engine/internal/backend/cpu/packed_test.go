package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

func TestPackedAttention(t *testing.T) {
	lengths := []int{1, packedKeys + 19, 7, 33}
	one, several := newBench(t, 1), newBench(t, 5)
	for _, c := range []struct {
		dim, group, window int
		bidirectional      bool
	}{{72, 1, 0, true}, {6, 3, 0, false}, {32, 2, 20, true}, {16, 1, 20, false}} {
		a := &backend.Attention{
			Heads: interval.Range{Hi: 2 * c.group}, KVHeads: interval.Range{Hi: 2}, Group: c.group, HeadDim: c.dim,
			Window: c.window, Scale: 0.3, Rotation: &backend.Rotation{},
		}
		const tokens = packedKeys + 60
		width := a.Heads.Len() * c.dim
		q, k, v, together := one.rows(tokens, width), one.rows(tokens, 2*c.dim), one.rows(tokens, 2*c.dim), one.rows(tokens, width)
		one.AttendPacked(a, backend.Packing{Lengths: lengths, Bidirectional: c.bidirectional}, together, q, k, v)
		first, alone := 0, one.rows(tokens, width)
		for _, n := range lengths {
			of := func(r backend.Rows) backend.Rows { return r.Slice(first, n) }
			several.AttendPacked(a, backend.Packing{Lengths: []int{n}, Bidirectional: c.bidirectional}, of(alone), of(q), of(k), of(v))
			for token := 0; token < n; token += 1 + n/9 {
				// A token sees what the last of some causal window would.
				plain, last, head := *a, token, token%a.Heads.Len()
				if c.bidirectional && c.window == 0 {
					last = n - 1
				} else if c.bidirectional {
					last = min(n, token+c.window) - 1
					plain.Window += last - token
				}
				want := attendPlainly(&plain, host(of(q)).Row(token)[head*c.dim:][:c.dim], host(of(k)), host(of(v)), head, last)
				for i, got := range host(of(together)).Row(token)[head*c.dim:][:c.dim] {
					if !(math.Abs(float64(got)-want[i]) <= 1e-5) {
						t.Fatalf("%v: token %d of %d: [%d] = %g, want %g", c, token, n, i, got, want[i])
					}
				}
			}
			first += n
		}
		if !slices.Equal(host(alone).Data, host(together).Data) {
			t.Errorf("%v: five threads, with an input at a time, give other bits than one", c)
		}
	}
}
