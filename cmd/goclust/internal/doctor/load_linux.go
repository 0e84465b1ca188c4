package doctor

import (
	"math"

	"golang.org/x/sys/unix"
)

func load() float64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return math.Round(float64(info.Loads[0])/(1<<unix.SI_LOAD_SHIFT)*100) / 100
}
