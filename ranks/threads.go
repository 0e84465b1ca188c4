package ranks

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
)

func init() { keepSpareThread() }

// keepSpareThread raises a GOMAXPROCS of 1 that the launcher has chosen, and the user has not.
// Heartbeats and background collectives would run only when Go preempts the computation.
func keepSpareThread() {
	if runtime.GOMAXPROCS(0) == 1 && slices.Contains(strings.Fields(os.Getenv(jobenv.Defaults)), "GOMAXPROCS=1") {
		runtime.GOMAXPROCS(2)
	}
}
