package affinity

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Host is the CPUs that an agent may use.
type Host struct {
	CPUs  []int
	Limit int   // how many of them its cgroup lets it keep busy
	Sysfs fs.FS // /sys/devices/system
}

// groups returns the CPUs by the part of the host that holds them, lowest first.
// Where the system does not say, each is a core, and all are one socket and NUMA node.
func (h Host) groups(level Level) (groups [][]int) {
	placed := make(map[int]bool)
	for _, cpu := range h.CPUs {
		if placed[cpu] {
			continue
		}
		listed := h.siblings(cpu, level)
		group := slices.DeleteFunc(slices.Clone(h.CPUs), func(other int) bool { return placed[other] || other != cpu && !listed(other) })
		for _, member := range group {
			placed[member] = true
		}
		groups = append(groups, group)
	}
	return groups
}

// siblings returns a test for the CPUs that share a part of the host with cpu.
func (h Host) siblings(cpu int, level Level) func(int) bool {
	var file string
	switch folder := fmt.Sprint("cpu/cpu", cpu); level {
	case Core:
		file = folder + "/topology/thread_siblings_list"
	case Socket:
		file = folder + "/topology/core_siblings_list"
	case NUMA:
		if nodes, _ := fs.Glob(h.Sysfs, folder+"/node[0-9]*"); len(nodes) > 0 {
			file = "node" + strings.TrimPrefix(nodes[0], folder) + "/cpulist"
		}
	}
	list, err := fs.ReadFile(h.Sysfs, file)
	if err != nil {
		return func(int) bool { return level == Socket || level == NUMA }
	}
	return func(other int) bool { return inList(string(list), other) }
}

// inList reads a list such as "0-3,8".
func inList(list string, cpu int) bool {
	for span := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		low, high, _ := strings.Cut(span, "-")
		first, errFirst := strconv.Atoi(low)
		last, errLast := strconv.Atoi(cmp.Or(high, low))
		if errFirst == nil && errLast == nil && first <= cpu && cpu <= last {
			return true
		}
	}
	return false
}

// cores spares a host with one thread to a core the reading of a file for each.
func (h Host) cores() [][]int {
	if active, _ := fs.ReadFile(h.Sysfs, "cpu/smt/active"); string(active) == "0\n" {
		return slices.Collect(slices.Chunk(h.CPUs, 1))
	}
	return h.groups(Core)
}
