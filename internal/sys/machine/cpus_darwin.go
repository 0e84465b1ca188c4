package machine

// CPUs returns those that this thread may run on.
func CPUs() []int { return allCPUs() }
