package cores

import (
	"fmt"
	"hash/fnv"
	"os"

	"golang.org/x/sys/unix"
)

// machine is the same for all processes under one kernel, whatever their
// containers call the host.
func machine() uint64 {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		name, _ := os.Hostname()
		id = []byte(name)
	}
	h := fnv.New64a()
	h.Write(id)
	return h.Sum64()
}

// physical names each core that this process may use by its first hardware
// thread. A second thread on a core adds nothing to these kernels.
func physical() (cores []int) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return logical()
	}
	for cpu := 0; len(cores) < allowed.Count(); cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		first := cpu
		if siblings, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)); err == nil {
			_, _ = fmt.Sscanf(string(siblings), "%d", &first)
		}
		cores = append(cores, first)
	}
	return cores
}
