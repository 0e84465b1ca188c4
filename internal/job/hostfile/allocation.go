package hostfile

import (
	"fmt"
	"strings"
)

// Allocation returns the hosts that Slurm or PBS has granted to this process,
// and none outside a scheduler's job.
func Allocation(getenv func(string) string) (List, error) {
	if nodes := getenv("SLURM_JOB_NODELIST"); nodes != "" {
		return slurm(nodes, getenv("SLURM_TASKS_PER_NODE"))
	}
	if path := getenv("PBS_NODEFILE"); path != "" {
		return Read(path)
	}
	return List{}, nil
}

// slurm pairs a node list with its counts of tasks, such as "2(x3),1".
func slurm(nodes, tasks string) (List, error) {
	list, err := Parse([]byte(nodes))
	if err != nil {
		return List{}, fmt.Errorf("SLURM_JOB_NODELIST: %w", err)
	}
	if tasks == "" {
		return list, nil
	}
	counted := 0
	for part := range strings.SplitSeq(tasks, ",") {
		count, times, repeated := strings.Cut(part, "(x")
		times, closed := strings.CutSuffix(times, ")")
		if !repeated {
			times = "1"
		}
		var slots, repeat int
		if repeated != closed || setNumber(&slots, "", count, MaxRanks) != nil || setNumber(&repeat, "", times, maxHosts) != nil {
			return List{}, fmt.Errorf("SLURM_TASKS_PER_NODE is %s, not counts such as 2(x3),1; name the hosts with --hosts", quote(tasks))
		}
		for i := counted; i < min(counted+repeat, len(list.Hosts)); i++ {
			list.Hosts[i].Slots = slots
		}
		counted += repeat
	}
	if counted != len(list.Hosts) {
		return List{}, fmt.Errorf("SLURM_TASKS_PER_NODE covers %d nodes but SLURM_JOB_NODELIST names %d; name the hosts with --hosts",
			counted, len(list.Hosts))
	}
	return list, nil
}
