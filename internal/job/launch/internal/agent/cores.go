package agent

import (
	"os"
	"runtime"
	"strconv"

	"github.com/goclust/goclust/internal/job/launch/internal/affinity"
	"github.com/goclust/goclust/internal/sys/machine"
)

// divideCores shares the host's CPUs among its ranks, unless there is nothing to decide.
// Outer is the GOMAXPROCS of a rank that is this job's launcher.
func (j *job) divideCores(ranks int, outer string) (err error) {
	if err := affinity.Check(j.plan.Bind); err != nil {
		return err
	}
	if ranks == 1 && j.plan.Bind == affinity.None && outer == "" {
		return nil
	}
	runtime.SetDefaultGOMAXPROCS() // which knows the cgroup's limit
	host := affinity.Host{CPUs: machine.CPUs(), Limit: runtime.GOMAXPROCS(0), Sysfs: os.DirFS("/sys/devices/system")}
	if limit, err := strconv.Atoi(outer); err == nil {
		host.Limit = min(host.Limit, limit)
	}
	j.shares, err = host.Divide(j.plan.Bind, ranks, j.plan.Oversubscribe)
	return err
}

// addCores sets a rank's numbers of threads, and returns the CPUs to bind it to, if any.
func (j *job) addCores(v *variables, local int) []int {
	if j.shares == nil {
		return nil
	}
	share := j.shares[local%len(j.shares)] // the slots of a job that heals may have gaps
	v.setDefault("GOMAXPROCS", strconv.Itoa(share.Threads))
	v.setDefault("OMP_NUM_THREADS", strconv.Itoa(share.Cores))
	return share.CPUs
}
