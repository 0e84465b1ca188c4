package cores

import (
	"runtime"
	"testing"
)

func TestOnlyTheUsersGOMAXPROCSLimitsThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer func(old int) { quota = old }(quota)
	runtime.SetDefaultGOMAXPROCS()
	whole := runtime.GOMAXPROCS(0)
	t.Setenv("GOMAXPROCS", "999")
	for defaults, want := range map[string]int{"": 999, "GOMAXPROCS=2": 999, "OMP_NUM_THREADS=1 GOMAXPROCS=999": whole} {
		t.Setenv("GOCLUST_DEFAULTS", defaults)
		runtime.GOMAXPROCS(whole + 1)
		quota = 999
		dropLaunchersShare()
		if quota != want || (runtime.GOMAXPROCS(0) == whole) != (want == whole) {
			t.Errorf("with %q got a quota of %d and GOMAXPROCS %d, want %d", defaults, quota, runtime.GOMAXPROCS(0), want)
		}
	}
}
