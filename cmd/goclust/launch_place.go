package main

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/launchline"
	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/launch"
)

// launchPlacer gives a job its shares, and each of its programs its number of ranks.
type launchPlacer struct {
	c    *cli.Context
	line launchline.Line
	job  *launch.Job

	rule   placementRule
	counts []*int // the -n of each program
	device string // "cpu", "gpu" or "auto", if hosts are to be asked how many ranks they take
}

func newLaunchPlacer(c *cli.Context, line launchline.Line, job *launch.Job) (*launchPlacer, error) {
	p := &launchPlacer{c: c, line: line, job: job, counts: make([]*int, len(line.Programs))}
	for i, program := range line.Programs {
		if text, given := program.Flags.Get("ranks"); given {
			n, err := strconv.Atoi(text)
			if err != nil || n < 1 || n > hostfile.MaxRanks {
				return nil, usageErrorf(c, "the number of ranks must be from 1 to %d, not %q", hostfile.MaxRanks, text)
			}
			p.counts[i] = &n
		}
	}
	p.rule = placementRule{ranks: p.counts[0], byDefault: hostfile.Slots, oversubscribe: job.Oversubscribe}
	if text, given := line.Flags.Get(launchline.Nodes); given {
		p.rule.nodes, _ = strconv.Atoi(text) // the line has checked it
		p.rule.byDefault = func(hosts []hostfile.Host) int { return len(hosts) }
	}
	text, given := line.Flags.Get("ranks-per-host")
	switch n, err := strconv.Atoi(text); {
	case !given:
	case slices.Contains([]string{"cpu", "gpu", "auto"}, text):
		p.device = text
	case err != nil || n < 1 || n > hostfile.MaxRanks:
		return nil, usageErrorf(c, "--ranks-per-host is %q; give a number from 1 to %d, or cpu, gpu or auto", text, hostfile.MaxRanks)
	default:
		p.rule.perHost = each(n)
	}
	return p, nil
}

func (p *launchPlacer) place() (err error) {
	if p.device != "" {
		if err := p.askHosts(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(p.line.Programs[1:], namesHosts) {
		return p.placeApart()
	}
	if len(p.counts) > 1 {
		total := 0
		for i, count := range p.counts {
			p.job.Programs[i].Ranks = 1
			if count != nil {
				p.job.Programs[i].Ranks = *count
			}
			total += p.job.Programs[i].Ranks
		}
		p.rule.ranks = &total
	}
	list, err := p.jobHosts()
	if err != nil {
		return err
	}
	printWarnings(p.c, list)
	p.job.Shares, err = p.rule.place(list.Hosts)
	return err
}

func (p *launchPlacer) jobHosts() (hostfile.List, error) {
	switch {
	case !p.line.Flags.Has(launchline.Standalone):
		return hostsOrAllocation(p.c)
	case namesHosts(p.line.Programs[0]):
		return hostfile.List{}, usageErrorf(p.c, "--standalone runs on this machine alone, so leave out either that or the hosts")
	}
	return hostfile.List{}, nil
}

func hostFlagsIn(program launchline.Program) hostFlags {
	return hostFlags{program.Flags.All("hosts"), program.Flags.All("host")}
}

func namesHosts(program launchline.Program) bool { return hostFlagsIn(program).given() }

// placeApart is for programs that each have their own hosts.
func (p *launchPlacer) placeApart() (err error) {
	if p.line.Flags.Has(launchline.Nodes) || p.line.Flags.Has(launchline.Standalone) {
		return usageErrorf(p.c, "each program names its hosts, so leave out --nnodes and --standalone")
	}
	var placements [][]hostfile.Share
	for i, program := range p.line.Programs {
		if !namesHosts(program) {
			return usageErrorf(p.c, "%s has no hosts; name them for every program, or only before the first for all to share", program.Args[0])
		}
		list, err := hostFlagsIn(program).named(p.c)
		if err != nil {
			return err
		}
		printWarnings(p.c, list)
		p.rule.ranks = p.counts[i]
		shares, err := p.rule.place(list.Hosts)
		if err != nil {
			return fmt.Errorf("for %s, %w", program.Args[0], err)
		}
		p.job.Programs[i].Ranks = hostfile.Size(shares)
		placements = append(placements, shares)
	}
	p.job.Shares, err = hostfile.Concat(placements...)
	return err
}

// askHosts has each host say how many ranks it takes. A job that heals asks it when it first answers.
func (p *launchPlacer) askHosts() error {
	if p.c.Bool("dry-run") {
		return usageErrorf(p.c, "--dry-run contacts no host, so it cannot count for --ranks-per-host %s; give a number", p.device)
	}
	count, err := deviceCounter(p.c, p.device, slices.Concat(p.job.Env, p.job.Programs[0].Env))
	switch {
	case err != nil:
		return err
	case p.job.Healing == nil:
		p.rule.perHost = func(hosts []hostfile.Host) ([]int, error) { return countOnEach(p.c.Context, hosts, count) }
	case p.rule.ranks != nil:
		return usageErrorf(p.c, "a job that heals counts each host's ranks when it answers, so give -n or --ranks-per-host %s, not both", p.device)
	default:
		p.rule.perHost = each(1)
		p.job.Healing.Place, p.job.Healing.Count = p.rule.place, count
	}
	return nil
}

// printPlacement adds each rank's program, if there are several.
func printPlacement(c *cli.Context, job launch.Job) error {
	var names []string
	if len(job.Programs) > 1 {
		for _, program := range job.Programs {
			names = append(names, slices.Repeat([]string{"\t" + program.Args[0]}, program.Ranks)...)
		}
	}
	out := bufio.NewWriter(c.App.Writer)
	for _, share := range job.Shares {
		for rank := share.First; rank < share.First+share.Count; rank++ {
			fmt.Fprintf(out, "%d\t%s", rank, share.Host.Name)
			if names != nil {
				fmt.Fprint(out, names[rank])
			}
			fmt.Fprintln(out)
		}
	}
	return out.Flush()
}
