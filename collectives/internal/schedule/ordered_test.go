//go:build !race

package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrderedReductionsOnEveryLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15, 16, 17, 35} {
		for _, l := range layouts(random, size) {
			for _, width := range []int{12, 1000, 24 << 10, ringChunk + 24} {
				x, each := trial{t, l.inOrder(), width, random.IntN(2) == 0}, random.IntN(6)
				count := each * (1 + random.IntN(size))
				for _, w := range []*world{
					x.allReduce(count), x.reduce(random.IntN(size), count),
					x.reduceScatter(Even(each*size, size)), x.reduceScatter(randomBlocks(random, size, each)),
				} {
					w.wantRankOrder().wantConnected()
				}
			}
		}
	}
}

func TestOrderedReduceToEveryRootByEveryTree(t *testing.T) {
	for _, l := range []layout{apart(7), apart(24), inBlocks(14, 4), dealt(11, 3)} {
		for root := range l.size() {
			for _, segments := range []int{1, 4, 48} {
				trial{t, l.inOrder(), segment, root%2 == 0}.reduce(root, segments).wantRankOrder()
			}
		}
	}
}

func TestUnorderedReductionsAreSeenToBe(t *testing.T) {
	w := trial{t, apart(5), 4, false}.allReduce(1)
	if w.nodes[0].buffers[Out][0].first >= 0 {
		t.Error("the simulation misses that rank 4 is combined with rank 0 first")
	}
}

// Order costs a round at each end, for the ranks beyond a power of two, and those
// send their whole buffers.
func TestOrderedReductionsTakeFewRounds(t *testing.T) {
	for _, n := range []int{2, 3, 8, 9, 16, 23, 31, 32, 33, 100} {
		rounds := log2(n)
		for _, l := range []layout{apart(n), dealt(n, 3)} {
			short, long := trial{t, l.inOrder(), 12, true}, trial{t, l.inOrder(), segment, true}
			short.allReduce(3).wantAtMost(cost{rounds + 1, 3 * rounds, rounds})
			short.reduce(n/3, 3).wantAtMost(cost{rounds + 1, 3, rounds + 1})
			short.exclusiveScan(3).wantAtMost(cost{rounds + 1, 3 * (rounds + 1), 2 * rounds})
			long.allReduce(n).wantAtMost(cost{2*rounds + 2, 3*n + rounds, rounds + 1})
			long.reduceScatter(Even(n, n)).wantAtMost(cost{rounds + 1, n + 2, rounds + 2})
		}
	}
	trial{t, inBlocks(24, 4).inOrder(), 12, true}.reduce(9, 20).wantCrossingAtMost(20 * 5)
}

func TestARepeatedAllReduceFollowsOrdered(t *testing.T) {
	topology := NewTopology(apart(5).Facts)
	fresh, used := NewPlan(topology, 0), NewPlan(topology, 0)
	used.AllReduce(1, 8)
	fresh.Ordered, used.Ordered = true, true
	fresh.AllReduce(1, 8)
	used.AllReduce(1, 8)
	if !slices.Equal(fresh.Steps, used.Steps) {
		t.Error("the plan that ignores order was kept")
	}
}
