package cores

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

func init() { dropLaunchersShare() }

// dropLaunchersShare undoes a GOMAXPROCS that goclust launch has set, and the user has
// not. It is the rank's share of its host, which [Threads] would divide a second time.
func dropLaunchersShare() {
	if slices.Contains(strings.Fields(os.Getenv("GOCLUST_DEFAULTS")), "GOMAXPROCS="+os.Getenv("GOMAXPROCS")) {
		runtime.SetDefaultGOMAXPROCS()
		quota = runtime.GOMAXPROCS(0)
	}
}
