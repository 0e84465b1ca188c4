package topk

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBestIsTheStartOfAStableSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), 1e-42}
	var c Chooser
	for range 300 {
		scores := make([]float32, rng.IntN(80))
		var want []int32
		for i := range scores {
			scores[i], want = float32(rng.NormFloat64()), append(want, int32(i))
			if rng.IntN(2) == 0 {
				scores[i] = float32(special[rng.IntN(len(special))])
			}
		}
		k := rng.IntN(len(scores) + 3)
		slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(scores[b], scores[a]) })
		want = want[:min(k, len(want))]
		slices.Sort(want)
		if got := c.Best(scores, k); !slices.Equal(got, want) {
			t.Fatalf("the best %d of %v are at %v, want %v", k, scores, got, want)
		}
	}
}
