package deal

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// play deals all the texts to ranks of these speeds, and returns when the last one is done.
func play(t *testing.T, lengths []int, speeds []float64) (now float64) {
	ends := make([][]float64, len(speeds)) // of each rank's batches
	for queue := slices.Clone(lengths); ; {
		ranks, next := make([]Rank, len(speeds)), 0.0
		for r := range ranks {
			ends[r] = slices.DeleteFunc(ends[r], func(end float64) bool { return end <= now })
			ranks[r] = Rank{speeds[r], slices.Max(append([]float64{now}, ends[r]...)) - now, len(ends[r])}
		}
		for r, hand := range Deal(queue, ranks, false) {
			tokens := 0
			for _, text := range hand {
				tokens, queue[text] = tokens+queue[text], 0
			}
			if tokens > 0 {
				ends[r] = append(ends[r], now+ranks[r].Backlog+float64(tokens)/speeds[r])
			}
		}
		queue = slices.DeleteFunc(queue, func(n int) bool { return n == 0 })
		switch all := slices.Concat(ends...); {
		case len(ends[0]) > 0: // rank 0 deals nothing while it computes
			next = ends[0][0]
		case len(all) > 0:
			next = slices.Min(all)
		case len(queue) > 0:
			t.Fatalf("no rank of %v takes any of %d texts", speeds, len(queue))
		default:
			return now
		}
		now = next
	}
}

func TestAllRanksFinishTogether(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, speeds := range [][]float64{{1e4, 1e4}, {1e4, 5e4}, {5e4, 1e4, 2e3}, {0, 1e4, 3e4}, {50, 50, 200, 20}} {
		for _, longest := range []int{40, 500} {
			lengths, tokens, speed := make([]int, 600), 0, 0.0
			for i := range lengths {
				lengths[i] = 1 + rng.IntN(longest)
				tokens += lengths[i]
			}
			for _, s := range speeds {
				speed += s
			}
			if took, best := play(t, lengths, speeds), float64(tokens)/speed; took > 1.08*best {
				t.Errorf("at %v, texts of up to %d tokens take %.2f times the least", speeds, longest, took/best)
			}
		}
	}
}

func TestALoneTextGoesToTheRankThatIsSoonestDone(t *testing.T) {
	for want, ranks := range [][]Rank{{{Speed: 1e4}, {Speed: 1.01e4}}, {{Speed: 1e3}, {Speed: 1e4}}} {
		if hands := Deal([]int{20}, ranks, false); len(hands[want]) != 1 {
			t.Errorf("among %v, the hands are %v", ranks, hands)
		}
	}
}
