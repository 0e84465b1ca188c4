package ranks

import (
	"runtime"
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
)

func TestOnlyTheLaunchersSingleThreadIsRaised(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for defaults, want := range map[string]int{"GOMAXPROCS=1 OMP_NUM_THREADS=1": 2, "OMP_NUM_THREADS=1": 1, "GOMAXPROCS=16": 1} {
		t.Setenv(jobenv.Defaults, defaults)
		runtime.GOMAXPROCS(1)
		keepSpareThread()
		if got := runtime.GOMAXPROCS(0); got != want {
			t.Errorf("with the defaults %q, got %d threads, want %d", defaults, got, want)
		}
	}
}
