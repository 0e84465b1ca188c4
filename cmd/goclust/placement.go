package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
)

// placementFlags let a command start its own ranks, through relaunch.
func placementFlags() []cli.Flag {
	return []cli.Flag{hostsFlag(), hostFlag(), ranksFlag("one a host"), oversubscribeFlag(), binaryFlag()}
}

func hostsFlag() cli.Flag {
	return &cli.StringFlag{Name: "hosts", Usage: "run on the hosts in `FILE` [$" + jobenv.Hosts + "]"}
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

// hostFlags are the values of --hosts and --host.
type hostFlags struct{ files, lists []string }

func hostFlagsOf(c *cli.Context) hostFlags {
	f := hostFlags{lists: repeatedValues(c, "host")}
	if c.IsSet("hosts") {
		f.files = []string{c.String("hosts")}
	}
	return f
}

func (f hostFlags) given() bool { return len(f.files)+len(f.lists) > 0 }

// named returns the hosts on the command line or in the variable, if any.
func (f hostFlags) named(c *cli.Context) (hostfile.List, error) {
	list, err := f.read(c)
	if err == nil {
		list.Hosts, err = launch.Usable(list)
	}
	return list, err
}

func (f hostFlags) read(c *cli.Context) (hostfile.List, error) {
	switch {
	case len(f.files) > 0 && len(f.lists) > 0:
		return hostfile.List{}, usageErrorf(c, "give --hosts or --host, not both")
	case len(f.files) > 0:
		path := f.files[0]
		if _, err := os.Stat(path); err != nil && strings.Contains(path, ",") {
			return hostfile.List{}, usageErrorf(c, "--hosts takes a file; for a list write --host %s", path)
		}
		return hostfile.Read(path)
	case len(f.lists) > 0:
		list, err := hostfile.Parse([]byte(strings.Join(f.lists, "\n")))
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
	list, err := hostFlagsOf(c).named(c)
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

// placementRule is what the flags say of the number of ranks, and where they go.
type placementRule struct {
	ranks         *int                      // nil unless it is given
	byDefault     func([]hostfile.Host) int // the ranks that hosts take if nothing is given
	oversubscribe bool
	nodes         int // if not 0, only this many hosts are used
	// perHost, if set, says how many ranks each host takes, in place of its slots.
	perHost func([]hostfile.Host) ([]int, error)
}

func (r placementRule) place(hosts []hostfile.Host) ([]hostfile.Share, error) {
	if available := max(len(hosts), 1); r.nodes > available {
		return nil, fmt.Errorf("--nnodes %d needs more hosts than the %d that launch has; run it once, on one machine, with all of them in --hosts or --host",
			r.nodes, available)
	}
	if r.nodes > 0 && len(hosts) > 0 {
		hosts = hosts[:r.nodes]
	}
	ranks := r.byDefault(hosts)
	if len(hosts) == 0 {
		hosts, ranks = []hostfile.Host{{Name: "localhost", Slots: hostfile.MaxRanks}}, 1
	}
	if r.ranks != nil {
		ranks = *r.ranks
	}
	if r.perHost == nil {
		return hostfile.Place(hosts, ranks, r.oversubscribe)
	}
	counts, err := r.perHost(hosts)
	if err != nil {
		return nil, err
	}
	if r.ranks == nil {
		ranks = 0
		for _, count := range counts {
			ranks += count
		}
	}
	return hostfile.Fill(hosts, counts, ranks)
}

// each is a perHost that gives every host n ranks.
func each(n int) func([]hostfile.Host) ([]int, error) {
	return func(hosts []hostfile.Host) ([]int, error) { return slices.Repeat([]int{n}, len(hosts)), nil }
}
