package delta

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomRows returns n rows with NaNs between them, and nothing after the last.
func randomRows(r *rand.Rand, n, width int) Rows {
	rows := Rows{Stride: width + r.IntN(5)}
	if n == 0 {
		return rows
	}
	rows.Data = nans((n-1)*rows.Stride + width)
	for t := range n {
		for i := range width {
			rows.Data[t*rows.Stride+i] = float32(r.NormFloat64())
		}
	}
	return rows
}

func nans(n int) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, n) }

// checkRows also checks that the NaNs between the rows are still there.
func checkRows(t *testing.T, name string, got Rows, want [][]float64, tolerance float64) {
	t.Helper()
	for i, g := range got.Data {
		row, column := want[i/got.Stride], i%got.Stride
		if column >= len(row) {
			if !math.IsNaN(float64(g)) {
				t.Fatalf("%s: wrote past row %d", name, i/got.Stride)
			}
			continue
		}
		if w := row[column]; !(math.Abs(float64(g)-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: row %d, column %d is %g, want %g", name, i/got.Stride, column, g, w)
		}
	}
}

func widened(r Rows, n, width int) [][]float64 {
	rows := make([][]float64, n)
	for t := range rows {
		for _, v := range r.row(t, width) {
			rows[t] = append(rows[t], float64(v))
		}
	}
	return rows
}

func TestConvolveMatchesFloat64(t *testing.T) {
	t.Parallel()
	for _, k := range All() {
		r := rand.New(rand.NewPCG(1, 2))
		for trial := range 100 {
			n, channels, taps := 1+r.IntN(9), 1+r.IntN(90), 1+r.IntN(5)
			if trial%20 == 0 {
				channels += 1100
			}
			x, history, weights := randomRows(r, n, channels), randomRows(r, taps-1, channels), randomRows(r, taps, channels)
			filter := Filter{Channels: channels, Taps: taps, Weights: weights, Linear: r.IntN(3) == 0}
			if r.IntN(2) == 0 {
				filter.Bias = randomRows(r, 1, channels).Data
			}
			x.Data[0] *= 1000 // past the range of exp
			inputs := append(widened(history, taps-1, channels), widened(x, n, channels)...)
			want := make([][]float64, n)
			for i := range want {
				for c := range channels {
					sum := 0.0
					for tap := range taps {
						sum += inputs[i+tap][c] * float64(weights.row(tap, channels)[c])
					}
					if filter.Bias != nil {
						sum += float64(filter.Bias[c])
					}
					if !filter.Linear {
						sum /= 1 + math.Exp(-sum)
					}
					want[i] = append(want[i], sum)
				}
			}
			dst := x
			if trial%2 == 0 {
				dst = randomRows(r, n, channels)
			}
			k.Convolve(dst, x, history, &filter, n)
			checkRows(t, k.Name, dst, want, 2e-6)
			checkRows(t, k.Name+" history", history, inputs[n:], 0)
		}
	}
}
