package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

func benchModelCommand() *cli.Command {
	return &cli.Command{
		Name:  "model",
		Usage: "measure a model's tokens a second and memory, by llama-bench's method",
		Flags: modelFlags(contextFlag("as many as fit"),
			&cli.IntFlag{Name: "prompt", Aliases: []string{"p"}, Base: 10, Value: 128, Usage: "time a prompt of `N` tokens; 0 for none"},
			&cli.IntFlag{Name: "decode", Aliases: []string{"n"}, Base: 10, Value: 32, Usage: "time the decoding of `N` tokens; 0 for none"},
			&cli.IntFlag{Name: "depth", Aliases: []string{"d"}, Base: 10, Usage: "start each with `N` tokens of context"},
			&cli.IntFlag{Name: "repeat", Aliases: []string{"r"}, Base: 10, Value: 3, Usage: "give the mean of `N` runs"},
			&cli.BoolFlag{Name: "no-warmup", Usage: "time the first run too"},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			if c.Int("repeat") < 1 || min(c.Int("prompt"), c.Int("decode"), c.Int("depth")) < 0 {
				return usageErrorf(c, "-r must be 1 or more, and -p, -n and -d 0 or more")
			}
			if err := checkModelNamed(c); err != nil {
				return err
			}
			return onRanks(c, func(ctx context.Context, comm *ranks.Comm) error { return benchModel(ctx, c, comm) })
		},
	}
}

type modelSpeed struct {
	PromptTPS float64 `json:"prompt_tps"`
	DecodeTPS float64 `json:"decode_tps"`
	Split     string  `json:"split"`
	PeakRSS   []int64 `json:"peak_rss_bytes"`
	Weights   []int64 `json:"weight_bytes"`
}

func benchModel(ctx context.Context, c *cli.Context, comm *ranks.Comm) error {
	result := modelSpeed{PeakRSS: make([]int64, comm.Size()), Weights: make([]int64, comm.Size())}
	info, err := withModel(c, comm, func(m *engine.Model, description string) (err error) {
		if need, have := c.Int("depth")+max(c.Int("prompt"), c.Int("decode")), m.Info().Context; need > have {
			return fmt.Errorf("the benchmark needs %d tokens of context, and there are %d; lower -p, -n or -d", need, have)
		}
		fmt.Fprintln(c.App.ErrWriter, description)
		result.Split = m.Placement().Split
		if result.PromptTPS, err = tokensPerSecond(c, m, c.Int("prompt"), c.Int("prompt")); err == nil {
			result.DecodeTPS, err = tokensPerSecond(c, m, c.Int("decode"), 1)
		}
		return err
	})
	if err != nil {
		return err
	}
	peak := machine.PeakResident()
	if err := collectives.AllGather(ctx, comm, result.Weights, []int64{info.WeightBytes}); err != nil {
		return err
	}
	if err := collectives.AllGather(ctx, comm, result.PeakRSS, []int64{peak}); err != nil || comm.Rank() != 0 {
		return err
	}
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(result)
	}
	_, err = fmt.Fprintf(c.App.Writer, "prompt       %.2f tokens/s\ndecode       %.2f tokens/s\npeak memory  %d MiB on the largest rank\n",
		result.PromptTPS, result.DecodeTPS, slices.Max(result.PeakRSS)>>20)
	return err
}

// tokensPerSecond warms up with one batch, then takes the mean of the runs.
func tokensPerSecond(c *cli.Context, m *engine.Model, tokens, batch int) (mean float64, err error) {
	if tokens == 0 {
		return 0, nil
	}
	if !c.Bool("no-warmup") {
		if _, err := m.Measure(c.Context, 0, batch, batch); err != nil {
			return 0, err
		}
	}
	for range c.Int("repeat") {
		took, err := m.Measure(c.Context, c.Int("depth"), tokens, batch)
		if err != nil {
			return 0, err
		}
		mean += float64(tokens) / took.Seconds() / float64(c.Int("repeat"))
	}
	return mean, nil
}
