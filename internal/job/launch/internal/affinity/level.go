// Package affinity shares a host's CPUs among its ranks: which ones each is bound
// to, and how many threads it should compute with.
package affinity

import (
	"cmp"
	"fmt"
	"strings"
)

// Level is the part of a host to which a rank is bound.
type Level string

// The levels.
const (
	None     Level = ""
	HWThread Level = "hwthread"
	Core     Level = "core"
	NUMA     Level = "numa"
	Socket   Level = "socket"
)

func (l Level) String() string { return cmp.Or(string(l), "none") }

// ParseLevel takes the words of Open MPI and MPICH.
func ParseLevel(text string) (Level, error) {
	switch level := Level(strings.ToLower(text)); level {
	case "none":
		return None, nil
	case "package":
		return Socket, nil
	case HWThread, Core, NUMA, Socket:
		return level, nil
	}
	return None, fmt.Errorf("ranks cannot be bound to %q; give none, hwthread, core, numa or socket", text)
}
