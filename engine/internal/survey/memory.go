package survey

import "github.com/goclust/goclust/internal/machine"

// memory is the bytes that one rank sees as free.
type memory struct {
	machine, group uint64
	groupID        uint64 // of the cgroup that has the limit
	limit          uint64 // the user's, or 0
	machineID      uint64
}

func freeMemory() memory {
	m := machine.ReadMemory()
	return memory{machine: m.Free, group: m.FreeInGroup, groupID: m.Group}
}

// shareMemory divides what ranks have in common evenly among them.
func shareMemory(all []memory) []uint64 {
	onMachine, inGroup := map[uint64]uint64{}, map[[2]uint64]uint64{}
	for _, m := range all {
		onMachine[m.machineID]++
		inGroup[[2]uint64{m.machineID, m.groupID}]++
	}
	free := make([]uint64, len(all))
	for i, m := range all {
		free[i] = min(m.machine/onMachine[m.machineID], m.group/inGroup[[2]uint64{m.machineID, m.groupID}])
		if m.limit > 0 {
			free[i] = min(free[i], m.limit)
		}
	}
	return free
}
