package affinity

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Check reports whether this system can bind ranks to a level.
func Check(Level) error { return nil }

// Bound calls start while the calling thread is bound to cpus, if there are any, so
// that a process that it starts is bound from its first instruction. The goroutine
// must be locked to its thread.
func Bound(cpus []int, start func() error) error {
	if len(cpus) == 0 {
		return start()
	}
	var before, set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	err := unix.SchedGetaffinity(0, &before)
	if err == nil {
		err = unix.SchedSetaffinity(0, &set)
	}
	if err != nil {
		return fmt.Errorf("cannot bind a rank to the CPUs %v: %w; leave out --bind-to", cpus, err)
	}
	defer unix.SchedSetaffinity(0, &before) //nolint:errcheck // it holds the set that was just accepted
	return start()
}
