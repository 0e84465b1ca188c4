package machine

import "math"

// Unlimited stands for a number of bytes that nothing is known to bound.
const Unlimited = math.MaxInt64

// Memory is the bytes that this process may use. Cached files count as free.
type Memory struct {
	Total uint64 // the least of the machine's and its cgroups' limits, or 0 if unknown
	Free  uint64 // on the machine

	// FreeInGroup is what the tightest cgroup leaves, as set by a container or a
	// scheduler. Processes with the same Group share that.
	FreeInGroup, Group uint64
}
