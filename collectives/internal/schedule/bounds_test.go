//go:build !race

package schedule

import (
	"slices"
	"testing"
)

// The lower bounds for n ranks that each send one message at a time: word of one
// rank needs log2(n) rounds to reach all. In a reduce-scatter, an allgather or an
// all-to-all some rank sends n-1 blocks, and in an allreduce twice that.

// checkFewestRounds tries the schedules for short buffers.
func checkFewestRounds(t *testing.T, n int) {
	x, rounds, root := trial{t, apart(n), 1, true}, log2(n), n/3
	one := Even(n, n)
	x.barrier().wantAtMost(cost{rounds, 0, 2 * rounds})
	x.broadcast(root, 3).wantAtMost(cost{rounds, 3 * rounds, rounds})
	x.reduce(root, 3).wantAtMost(cost{rounds, 3, rounds})
	x.scan(3).wantAtMost(cost{rounds, 3 * rounds, 2 * rounds})
	x.allGather(one).wantAtMost(cost{rounds, n - 1, 2 * rounds})
	x.reduceScatter(one).wantAtMost(cost{rounds, n - 1, max(2*rounds, meshRanks)})
	x.gather(root, one).wantAtMost(cost{rounds, (n + 1) / 2, max(rounds, meshRanks)})
	x.scatter(root, one).wantAtMost(cost{rounds, n - 1, max(rounds, meshRanks)})
	x.allToAll(1).wantAtMost(cost{rounds, max(n/2*rounds, n-1), max(2*rounds, meshRanks)})
	if n&(n-1) != 0 {
		rounds++ // for the ranks beyond a power of two
	}
	x.allReduce(3).wantAtMost(cost{rounds, 3 * rounds, rounds})
}

// checkFewestBytes tries the schedules for long buffers. No allreduce needs a
// connection for every pair.
func checkFewestBytes(t *testing.T, n int) {
	rounds, one := log2(n), Even(n, n)
	medium, long := trial{t, apart(n), 2 * doublingLimit, false}, trial{t, apart(n), segment, false}
	medium.allReduce(n).wantAtMost(cost{2 * rounds, 2 * (n - 1), max(2*rounds, meshRanks)})
	long.allReduce(n).wantAtMost(cost{2 * (n - 1), 2 * (n - 1), 2 * rounds})
	long.reduceScatter(one).wantAtMost(cost{n - 1, n - 1, 2 * rounds})
	long.allGather(one).wantAtMost(cost{n - 1, n - 1, 2 * rounds})
	long.gather(0, one).wantAtMost(cost{1, 1, n - 1})
	long.scatter(0, one).wantAtMost(cost{1, n - 1, n - 1})
	if n <= ringRanks { // beyond, the steps of all pairs take gigabytes
		checkPairwise(t, n)
	}

	// A pipeline sends a buffer once or twice, however many ranks there are.
	const segments = 64
	long.broadcast(n/2, segments).wantAtMost(cost{n - 1, 2 * segments, 3})
	long.reduce(n/2, segments).wantAtMost(cost{n - 1, segments, 3})
	if n <= segments {
		long.scan(segments).wantAtMost(cost{n - 1, segments, 2})
	}
}

func checkPairwise(t *testing.T, n int) {
	trial{t, apart(n), 2 * doublingLimit, false}.allToAll(1).wantAtMost(cost{n, n - 1, n - 1})
}

// checkTwoLevels holds what crosses between hosts to what would if each host
// were one rank.
func checkTwoLevels(t *testing.T, hosts, each int) {
	n, rounds := hosts*each, log2(hosts)
	for _, l := range []layout{inBlocks(n, each), dealt(n, hosts)} {
		short, medium, long := trial{t, l, 1, true}, trial{t, l, leadersLimit / 2, false}, trial{t, l, segment, true}
		short.barrier().wantAtMost(cost{rounds + 2*log2(each), 0, 2*rounds + log2(each)})
		short.allReduce(3).wantCrossingAtMost(3 * hosts * rounds)
		medium.allReduce(n).wantCrossingAtMost(2 * (hosts - 1) * n)
		long.allReduce(n).wantCrossingAtMost(2 * hosts * n)
		for _, x := range []trial{short, long} {
			x.broadcast(n-1, 20).wantCrossingAtMost(20 * (hosts - 1))
			x.reduce(n-1, 20).wantCrossingAtMost(20 * (hosts - 1))
		}
	}
	trial{t, inBlocks(n, each), 1, false}.allGather(Even(n, n)).wantCrossingAtMost((hosts - 1) * n)
}

func TestLowerBounds(t *testing.T) {
	for n := 2; n <= 40; n++ {
		checkFewestRounds(t, n)
		checkFewestBytes(t, n)
	}
	checkFewestRounds(t, 257)
	checkFewestBytes(t, 257)
	checkTwoLevels(t, 2, 2)
	checkTwoLevels(t, 3, 4)
	checkTwoLevels(t, 11, 6)
}

func TestLargeAllReduceNeedsFewConnections(t *testing.T) {
	const n = 2000
	for _, l := range []layout{apart(n), inBlocks(n, 16), dealt(n, 7), together(n, true)} {
		topology := NewTopology(l.Facts)
		for _, count := range []int{1, 1 << 12, 1 << 18, 1 << 28} {
			for _, rank := range []int{0, 1, 16, n - 1} {
				p := NewPlan(topology, rank)
				p.AllReduce(count, 4)
				if countPeers(&p) > int(star)+1 {
					t.Errorf("%s: rank %d needs %d connections for %d elements", l.name, rank, countPeers(&p), count)
				}
			}
		}
	}
}

func TestPlansDependOnlyOnTheirArguments(t *testing.T) {
	topology := NewTopology(inBlocks(12, 4).Facts)
	for rank := range 12 {
		fresh, used := NewPlan(topology, rank), NewPlan(topology, rank)
		used.AllToAll(1, 4, false)
		used.Broadcast(5, 1<<20, 4)
		fresh.Reduce(7, 1<<20, 4)
		used.Reduce(7, 1<<20, 4)
		if !slices.Equal(fresh.Steps, used.Steps) || fresh.Scratch != used.Scratch {
			t.Errorf("the plan of rank %d depends on the ones before it", rank)
		}
	}
}
