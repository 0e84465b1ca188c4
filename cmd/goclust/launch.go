package main

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
)

func launchCommand() *cli.Command {
	return &cli.Command{
		Name:      "launch",
		Usage:     "start any program as ranks, here or over ssh",
		ArgsUsage: "[--] PROGRAM [ARGS...]",
		Description: "A host needs only sshd: goclust copies itself there, and your program too.\n" +
			`The PROGRAM "goclust" is this same binary. With no hosts, ranks run on this` + "\n" +
			"machine, or inside a Slurm or PBS allocation on its nodes.",
		Flags: slices.Concat([]cli.Flag{
			hostsFlag("hostfile", "machinefile"),
			hostFlag("H"),
			ranksFlag("one a slot", "n", "np"),
			oversubscribeFlag(),
			&cli.GenericFlag{Name: "env", Aliases: []string{"x"}, Value: new(repeated),
				Usage: "give ranks the variable `NAME[=VALUE]`; may be repeated"},
			&cli.BoolFlag{Name: "tag", Usage: "start each line of output with its rank"},
			binaryFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "print each rank and its host, and start nothing"},
		}, healFlagsWith("only for goclust serve and chat"), []cli.Flag{secretFileFlag()}, settingFlags()),
		Action: runLaunch,
	}
}

// placementFlags let a command start its own ranks, through relaunch.
func placementFlags() []cli.Flag {
	return []cli.Flag{hostsFlag(), hostFlag(), ranksFlag("one a host"), oversubscribeFlag(), binaryFlag()}
}

func hostsFlag(aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: "hosts", Aliases: aliases, Usage: "run on the hosts in `FILE` [$" + jobenv.Hosts + "]"}
}

func hostFlag(aliases ...string) cli.Flag {
	return &cli.GenericFlag{Name: "host", Aliases: aliases, Value: new(repeated), Usage: "run on the hosts in `LIST`, such as a,b:2"}
}

func ranksFlag(byDefault string, aliases ...string) cli.Flag {
	return &cli.IntFlag{Name: "ranks", Aliases: aliases, Base: 10, DefaultText: byDefault, Usage: "start `N` ranks"}
}

func binaryFlag() cli.Flag {
	return &cli.GenericFlag{Name: "binary", Value: new(repeated), Usage: "goclust built for hosts of another architecture, in `FILE`; may be repeated"}
}

func oversubscribeFlag() cli.Flag {
	return &cli.BoolFlag{Name: "oversubscribe", Usage: "allow more ranks than the hosts have slots"}
}

func runLaunch(c *cli.Context) error {
	if !c.Args().Present() && !c.Bool("dry-run") {
		return usageErrorf(c, "name a program to start, as in: goclust launch -n 2 hostname")
	}
	if err := refuseSecondProgram(c); err != nil {
		return err
	}
	list, err := hostsOrAllocation(c)
	if err != nil {
		return err
	}
	printWarnings(c, list)
	placement := placer(c, hostfile.Slots)
	shares, err := placement(list.Hosts)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return printPlacement(c, shares)
	}
	job := launch.Job{
		Shares:   shares,
		Args:     c.Args().Slice(),
		Env:      repeatedValues(c, "env"),
		Binaries: repeatedValues(c, "binary"),
		Tag:      c.Bool("tag"),
	}
	if err := setHealing(c, &job, placement); err != nil {
		return err
	}
	return runJob(c, job)
}

// relaunch runs this same command line as ranks, if the placement flags ask for
// that and this process is not a rank already. When launched is true the
// command has nothing left to do but return err.
func relaunch(c *cli.Context) (launched bool, err error) {
	hasHosts := c.IsSet("hosts") || c.IsSet("host") || os.Getenv(jobenv.Hosts) != ""
	if isRank() || !hasHosts && (!c.IsSet("ranks") || c.Int("ranks") == 1) {
		return false, nil
	}
	list, err := namedHosts(c)
	if err != nil {
		return true, err
	}
	printWarnings(c, list)
	placement := placer(c, func(hosts []hostfile.Host) int { return len(hosts) })
	job := launch.Job{Args: append([]string{launch.Self}, os.Args[1:]...), Binaries: repeatedValues(c, "binary")}
	if job.Shares, err = placement(list.Hosts); err != nil {
		return true, err
	}
	if err := setHealing(c, &job, placement); err != nil {
		return true, err
	}
	if !c.IsSet("ranks") && strings.EqualFold(c.String("device"), "cuda") {
		if err := oneForEachGPU(c, &job); err != nil {
			return true, err
		}
	}
	return true, runJob(c, job)
}

// namedHosts returns the hosts on the command line or in the variable, if any.
func namedHosts(c *cli.Context) (hostfile.List, error) {
	list, err := readHosts(c)
	if err == nil {
		list.Hosts, err = launch.Usable(list)
	}
	return list, err
}

func readHosts(c *cli.Context) (hostfile.List, error) {
	switch {
	case c.IsSet("hosts") && c.IsSet("host"):
		return hostfile.List{}, usageErrorf(c, "give --hosts or --host, not both")
	case c.IsSet("hosts"):
		path := c.String("hosts")
		if _, err := os.Stat(path); err != nil && strings.Contains(path, ",") {
			return hostfile.List{}, usageErrorf(c, "--hosts takes a file; for a list write --host %s", path)
		}
		return hostfile.Read(path)
	case c.IsSet("host"):
		list, err := hostfile.Parse([]byte(strings.Join(repeatedValues(c, "host"), "\n")))
		if err != nil {
			return list, usageErrorf(c, "--host: %v", err)
		}
		return list, nil
	case os.Getenv(jobenv.Hosts) != "":
		return hostfile.Read(os.Getenv(jobenv.Hosts))
	}
	return hostfile.List{}, nil
}

// hostsOrAllocation returns the hosts that were named, or else a scheduler's.
func hostsOrAllocation(c *cli.Context) (hostfile.List, error) {
	list, err := namedHosts(c)
	if err == nil && len(list.Hosts) == 0 {
		return hostfile.Allocation(os.Getenv)
	}
	return list, err
}

func printWarnings(c *cli.Context, list hostfile.List) {
	for _, warning := range list.Warnings {
		fmt.Fprintln(c.App.ErrWriter, "goclust:", warning)
	}
}

// A placeFunc shares the ranks among hosts. With no hosts, this machine takes any number.
type placeFunc = func([]hostfile.Host) ([]hostfile.Share, error)

// placer follows the flags. Without --ranks, byDefault says how many ranks hosts take.
func placer(c *cli.Context, byDefault func([]hostfile.Host) int) placeFunc {
	return func(hosts []hostfile.Host) ([]hostfile.Share, error) {
		ranks := byDefault(hosts)
		if len(hosts) == 0 {
			hosts, ranks = []hostfile.Host{{Name: "localhost", Slots: hostfile.MaxRanks}}, 1
		}
		if c.IsSet("ranks") {
			ranks = c.Int("ranks")
		}
		return hostfile.Place(hosts, ranks, c.Bool("oversubscribe"))
	}
}

func printPlacement(c *cli.Context, shares []hostfile.Share) error {
	out := bufio.NewWriter(c.App.Writer)
	for _, share := range shares {
		for i := range share.Count {
			fmt.Fprintf(out, "%d\t%s\n", share.First+i, share.Host.Name)
		}
	}
	return out.Flush()
}

// runJob gives the job this process's terminal and signals, and runs it.
func runJob(c *cli.Context, job launch.Job) error {
	settings, err := readSettings(c, job.Env...)
	if err != nil {
		return err
	}
	job.Env, job.LostAfter = append(job.Env, settings.Environ()...), settings.LostAfter
	keepPrivate(c, &job)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, launch.ForwardedSignals()...)
	defer signal.Stop(signals)
	job.Signals = signals
	job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
	return launch.Run(c.Context, job)
}
