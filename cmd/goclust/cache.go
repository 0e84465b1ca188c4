package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

func cacheCommand() *cli.Command {
	flags := func(own ...cli.Flag) []cli.Flag { return slices.Concat(own, []cli.Flag{jsonFlag()}, jobFlags()) }
	return &cli.Command{
		Name: "cache", Usage: "list or prune the weights that hosts were sent", Flags: flags(), Action: listCache,
		// A subcommand's own flags would hide these, and it would prune the wrong host.
		Before: func(c *cli.Context) error {
			if c.Args().Present() && c.NumFlags() > 0 {
				return usageErrorf(c, "put the flags after %q", c.Args().First())
			}
			return nil
		},
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "show the cached models of this host, or of those named", Flags: flags(), Action: listCache},
			{Name: "prune", Usage: "remove cached weights that no job is using", Action: pruneCache, Flags: flags(
				&cli.StringFlag{Name: "model", Aliases: []string{"m"}, DefaultText: "all", Usage: "only of the model with this `ID` or name in the list"},
				&cli.StringFlag{Name: "older-than", DefaultText: "any age", Usage: "only what has gone unused for a `TIME`, such as 30d or 12h"},
			)},
		},
	}
}

// A cacheRow is one model on one host. After pruning, Bytes is what was freed.
type cacheRow struct {
	Host string `json:"host"`
	engine.CachedModel
}

func listCache(c *cli.Context) error {
	return onCaches(c, engine.CachedModels, func(rows []cacheRow) error {
		if len(rows) == 0 {
			fmt.Fprintln(c.App.ErrWriter, "no weights are cached")
		}
		return printCache(c, rows, "SIZE")
	})
}

func pruneCache(c *cli.Context) error {
	unused, err := parseAge(c.String("older-than"))
	if c.IsSet("older-than") && err != nil {
		return usageErrorf(c, "--older-than %v", err)
	}
	prune := func(ctx context.Context) (pruned []engine.CachedModel, _ error) {
		models, err := engine.CachedModels(ctx)
		for _, m := range models {
			if want := strings.TrimSpace(c.String("model")); c.IsSet("model") && !strings.EqualFold(m.ID, want) && !strings.EqualFold(m.Name, want) {
				continue
			}
			if m.Bytes, m.Busy, err = engine.PruneCache(ctx, m.ID, unused); err != nil {
				break
			}
			pruned = append(pruned, m)
		}
		return pruned, err
	}
	return onCaches(c, prune, func(rows []cacheRow) error {
		if len(rows) == 0 && c.IsSet("model") {
			return fmt.Errorf(`no cached model has the ID or name %q; see "goclust cache list"`, c.String("model"))
		}
		rows = slices.DeleteFunc(rows, func(r cacheRow) bool { return r.Bytes == 0 && !r.Busy })
		if len(rows) == 0 {
			fmt.Fprintln(c.App.ErrWriter, "there was nothing to remove")
		}
		return printCache(c, rows, "FREED")
	})
}

// parseAge reads a duration, which may also be a number of days.
func parseAge(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	age, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, fmt.Errorf("is %q; give a time such as 30d or 12h", text)
	}
	return age, nil
}

type cacheWork func(context.Context) ([]engine.CachedModel, error)

// onCaches runs work once on each host, and gives rank 0 the results. Hosts take
// turns, since they may share a cache and would find each other in the way.
func onCaches(c *cli.Context, work cacheWork, show func([]cacheRow) error) error {
	return onRanks(c, func(ctx context.Context, comm *ranks.Comm) error {
		rows, seen := []cacheRow{}, map[string]bool{}
		for r := range comm.Size() {
			host := comm.Member(r).Host
			if seen[host] {
				continue
			}
			seen[host] = true
			models, err := takeCacheTurn(ctx, comm, r, work)
			if err != nil {
				return err
			}
			for _, m := range models {
				rows = append(rows, cacheRow{host, m})
			}
		}
		if comm.Rank() != 0 {
			return nil
		}
		return show(rows)
	})
}

// takeCacheTurn runs work on one rank, and returns its result on rank 0.
func takeCacheTurn(ctx context.Context, comm *ranks.Comm, turn int, work cacheWork) (models []engine.CachedModel, err error) {
	const maxListing = 64 << 20
	var text []byte
	switch comm.Rank() {
	case turn:
		if models, err = work(ctx); err == nil && turn != 0 {
			text, err = json.Marshal(models)
			err = errors.Join(err, ranks.Send(ctx, comm, 0, 0, text))
		}
	case 0:
		if text, _, err = ranks.RecvNew[byte](ctx, comm, turn, 0, maxListing); err == nil {
			err = json.Unmarshal(text, &models)
		}
	}
	if err != nil {
		return nil, err
	}
	return models, collectives.Barrier(ctx, comm)
}

func printCache(c *cli.Context, rows []cacheRow, sizeHeading string) error {
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(rows)
	}
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, "HOST\tID\t"+sizeHeading+"\tLAST USED\tMODEL\n") // Flush reports errors
	for _, r := range rows {
		used := r.Used.Local().Format("2006-01-02 15:04")
		if r.Busy {
			used = "in use"
		}
		fmt.Fprintf(table, "%s\t%s\t% .1f\t%s\t%s\n", r.Host, r.ID, decor.SizeB1024(r.Bytes), used, strings.Map(printable, r.Name))
	}
	return table.Flush()
}
