package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name:  "plan",
		Usage: "show which rank would hold what of a model, and the speed to expect",
		Flags: modelFlags(contextFlag("as many as fit"), jsonFlag(), mmprojFlag(),
			&cli.IntFlag{Name: "parallel", EnvVars: []string{"GOCLUST_PARALLEL"}, Base: 10, Value: 16, Usage: "make room for `N` answers at once, as serve does"},
			&cli.StringFlag{Name: "draft", EnvVars: []string{"GOCLUST_DRAFT"}, Usage: "leave rank 0 the memory and time to guess with `MODEL`"},
		),
		Action: func(c *cli.Context) error {
			if err := checkModelNamed(c); err != nil {
				return err
			}
			return onRanks(c, func(ctx context.Context, comm *ranks.Comm) error {
				opts, finish := modelOptions(c, comm)
				p, err := engine.Plan(ctx, comm, c.String("model"), opts)
				finish()
				switch {
				case err != nil || comm.Rank() != 0:
					return err
				case c.Bool("json"):
					return json.NewEncoder(c.App.Writer).Encode(planJSON(p))
				}
				return printPlan(c.App.Writer, p)
			})
		},
	}
}

func printPlan(out io.Writer, p engine.Placement) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RANK\tHOST\tLINK\tLAYERS\tHEADS\tEXPERTS\tWEIGHTS\tKV CACHE\tFREE\tDEVICE")
	for _, s := range p.Shares {
		layers := "idle"
		if s.Layers > 0 {
			layers = fmt.Sprintf("%d-%d", s.FirstLayer, s.FirstLayer+s.Layers-1)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%d\t%d\t%d MiB\t%d MiB\t%d MiB\t%s\n",
			s.Member.Rank, s.Member.Host, s.Link, layers, s.Heads, s.Experts, s.WeightBytes>>20, s.CacheBytes>>20, s.FreeBytes>>20, cmp.Or(s.GPU, "cpu"))
	}
	fmt.Fprintf(table, "\nsplit: %s, with a context of %d tokens\n", p.Split, p.Context)
	if p.Split == "copy" {
		fmt.Fprintf(table, "expected: %.1f tokens/s\n", p.PromptTPS)
	} else {
		fmt.Fprintf(table, "expected: %.1f tokens/s in a prompt, %.1f generating\n", p.PromptTPS, p.DecodeTPS)
	}
	for _, note := range p.Notes {
		fmt.Fprintln(table, note)
	}
	return table.Flush()
}

func planJSON(p engine.Placement) map[string]any {
	var shares []map[string]any
	for _, s := range p.Shares {
		shares = append(shares, map[string]any{
			"rank": s.Member.Rank, "host": s.Member.Host, "link": s.Link, "gpu": s.GPU, "first_layer": s.FirstLayer, "layers": s.Layers,
			"heads": s.Heads, "experts": s.Experts, "weight_bytes": s.WeightBytes, "disk_bytes": s.DiskBytes,
			"cache_bytes": s.CacheBytes, "free_bytes": s.FreeBytes,
		})
	}
	return map[string]any{
		"split": p.Split, "context": p.Context, "prompt_tps": p.PromptTPS, "decode_tps": p.DecodeTPS,
		"download_bytes": p.DownloadBytes, "ranks": shares, "notes": append([]string{}, p.Notes...),
	}
}
