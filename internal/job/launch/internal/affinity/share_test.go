package affinity

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

// twoSockets has 4 cores of 2 threads, numbered as on many Xeons: the sockets
// take turns, and second threads follow all first ones. Each core is a NUMA node.
func twoSockets() fstest.MapFS {
	sysfs := fstest.MapFS{"cpu/smt/active": {Data: []byte("1\n")}}
	for cpu := range 8 {
		core := fmt.Appendf(nil, "%d,%d\n", cpu%4, cpu%4+4)
		sysfs[fmt.Sprintf("cpu/cpu%d/topology/thread_siblings_list", cpu)] = &fstest.MapFile{Data: core}
		sysfs[fmt.Sprintf("cpu/cpu%d/topology/core_siblings_list", cpu)] = &fstest.MapFile{Data: []byte([]string{"0,2,4,6\n", "1-1,3,5,7\n"}[cpu%2])}
		sysfs[fmt.Sprintf("cpu/cpu%d/node%d", cpu, cpu%4)] = &fstest.MapFile{}
		sysfs[fmt.Sprintf("node/node%d/cpulist", cpu%4)] = &fstest.MapFile{Data: core}
	}
	return sysfs
}

func TestDivide(t *testing.T) {
	whole := Host{CPUs: []int{0, 1, 2, 3, 4, 5, 6, 7}, Limit: 8, Sysfs: twoSockets()}
	limited, cpuset, unknown := whole, whole, whole
	limited.Limit = 3
	cpuset.CPUs = []int{1, 2, 5}
	unknown.Sysfs = fstest.MapFS{}
	for _, c := range []struct {
		host          Host
		level         Level
		ranks         int
		oversubscribe bool
		want          string // each rank's CPUs, threads and cores, or an error
	}{
		{whole, None, 2, false, "[{[] 4 2} {[] 4 2}]"},
		{cpuset, None, 4, false, "[{[] 1 1} {[] 1 1} {[] 1 1} {[] 1 1}]"},
		{limited, None, 2, false, "[{[] 1 1} {[] 1 1}]"},
		{whole, Core, 3, false, "[{[0 4] 2 1} {[2 6] 2 1} {[1 5] 2 1}]"},
		{whole, HWThread, 3, false, "[{[0] 1 1} {[4] 1 1} {[2] 1 1}]"},
		{whole, Socket, 2, false, "[{[0 2 4 6] 4 2} {[1 3 5 7] 4 2}]"},
		{whole, Socket, 4, false, "[{[0 2 4 6] 2 1} {[0 2 4 6] 2 1} {[1 3 5 7] 2 1} {[1 3 5 7] 2 1}]"},
		{whole, Socket, 1, false, "[{[0 2 4 6] 4 2}]"},
		{whole, NUMA, 4, false, "[{[0 4] 2 1} {[1 5] 2 1} {[2 6] 2 1} {[3 7] 2 1}]"},
		{cpuset, Core, 2, false, "[{[1 5] 2 1} {[2] 1 1}]"},
		{cpuset, Core, 3, false, "cannot place 3 ranks on the 2 core"},
		{cpuset, Core, 3, true, "[{[1 5] 1 1} {[2] 1 1} {[1 5] 1 1}]"},
		{cpuset, Socket, 4, false, "cannot place 4 ranks on the 3 hardware"},
		{unknown, Core, 2, false, "[{[0] 1 1} {[1] 1 1}]"},
		{unknown, NUMA, 1, false, "[{[0 1 2 3 4 5 6 7] 8 8}]"},
	} {
		shares, err := c.host.Divide(c.level, c.ranks, c.oversubscribe)
		if got := fmt.Sprint(shares, err); !strings.Contains(got, c.want) {
			t.Errorf("%d ranks by %v on %v: got %s, want %s", c.ranks, c.level, c.host.CPUs, got, c.want)
		}
	}
}
