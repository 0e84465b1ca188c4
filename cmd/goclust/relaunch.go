package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
)

// relaunch runs this same command line as ranks, if the placement flags ask for
// that and this process is not a rank already. When launched is true the
// command has nothing left to do but return err.
func relaunch(c *cli.Context) (launched bool, err error) {
	hasHosts := c.IsSet("hosts") || c.IsSet("host") || os.Getenv(jobenv.Hosts) != ""
	if isRank() || !hasHosts && (!c.IsSet("ranks") || c.Int("ranks") == 1) {
		return false, nil
	}
	list, err := hostFlagsOf(c).named(c)
	if err != nil {
		return true, err
	}
	printWarnings(c, list)
	rule := placementRule{oversubscribe: c.Bool("oversubscribe"), byDefault: func(hosts []hostfile.Host) int { return len(hosts) }}
	if c.IsSet("ranks") {
		rule.ranks = new(c.Int("ranks"))
	}
	job := launch.Job{Programs: []launch.Program{{Args: append([]string{launch.Self}, os.Args[1:]...)}}, Binaries: repeatedValues(c, "binary")}
	if job.Shares, err = rule.place(list.Hosts); err != nil {
		return true, err
	}
	typed, _ := scanFlags(c.Command, typedArgs(c))
	if err := setHealing(c, &job, rule.place, typed); err != nil {
		return true, err
	}
	if !c.IsSet("ranks") && strings.EqualFold(c.String("device"), "cuda") {
		if err := oneForEachGPU(c, &job); err != nil {
			return true, err
		}
	}
	return true, runJob(c, job)
}
