package survey

import "github.com/goclust/goclust/internal/sys/machine"

// memory is the bytes that one rank sees as free.
type memory struct {
	Machine, Group uint64
	GroupID        uint64 // of the cgroup that has the limit
	Limit          uint64 // the user's, or 0
	Mappable       uint64 // under ulimit
	MachineID      uint64
	Held           uint64 // by its models, which a plan counts as free
}

func freeMemory(machineID, limit, held uint64) memory {
	m := machine.ReadMemory()
	return memory{Machine: m.Free, Group: m.FreeInGroup, GroupID: m.Group, Limit: limit, Mappable: plus(machine.Mappable(), held), MachineID: machineID, Held: held}
}

// plus leaves an unlimited amount so.
func plus(a, b uint64) uint64 { return min(a, machine.Unlimited-b) + b }

// shareMemory divides what ranks have in common evenly among them.
func shareMemory(all []memory) []uint64 {
	onMachine, inGroup := map[uint64]uint64{}, map[[2]uint64]uint64{}
	for _, m := range all {
		onMachine[m.MachineID]++
		inGroup[[2]uint64{m.MachineID, m.GroupID}]++
	}
	free := make([]uint64, len(all))
	for i, m := range all {
		free[i] = plus(min(m.Machine/onMachine[m.MachineID], m.Group/inGroup[[2]uint64{m.MachineID, m.GroupID}]), m.Held)
		if m.Limit > 0 {
			free[i] = min(free[i], m.Limit)
		}
	}
	return free
}
