package testbed

import (
	"fmt"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
)

// StartSlurm runs a controller on the first host and a node on each, and returns the variable
// that its commands need. Each node has so many GPUs, which are only names for Slurm to hand out.
func (b *Bed) StartSlurm(gpus int) string {
	b.t.Helper()
	for _, program := range []string{"slurmctld", "slurmd", "srun", "salloc", "sinfo"} {
		need.Program(b.t, program)
	}
	config := fmt.Sprintf(`ClusterName=bed
SlurmctldHost=node1(%s)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MailProg=/bin/true
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
PartitionName=all Nodes=ALL Default=YES
`, b.Hosts[0].Addr)
	var resources, devices string
	if gpus > 0 {
		config += "GresTypes=gpu\n"
		resources = fmt.Sprintf(" Gres=gpu:%d", gpus)
	}
	for _, h := range b.Hosts {
		config += fmt.Sprintf("NodeName=%s NodeAddr=%s CPUs=4%s\n", h.Name, h.Addr, resources)
		for gpu := range gpus {
			h.Run(fmt.Sprintf("ln -s /dev/null /run/nvidia%d", gpu))
			devices += fmt.Sprintf("NodeName=%s Name=gpu File=/run/nvidia%d\n", h.Name, gpu)
		}
	}
	b.write("slurm/gres.conf", devices)
	variable := "SLURM_CONF=" + b.write("slurm/slurm.conf", config)
	daemon := func(h *Host, name string) {
		h.Run(fmt.Sprintf("mkdir -p /run/state /run/spool; env '%s' %s -D >/run/%[2]s.log 2>&1 &", variable, name))
	}
	daemon(b.Hosts[0], "slurmctld")
	for _, h := range b.Hosts {
		daemon(h, "slurmd")
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		states, _ := b.Hosts[0].Command(b.t.Context(), "env", variable, "sinfo", "-Nho", "%t").Output()
		if string(states) == strings.Repeat("idle\n", len(b.Hosts)) {
			return variable
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("Slurm's nodes are %q, after:\n%s", states, b.Hosts[0].Run("cat /run/slurm*.log"))
		}
	}
}
