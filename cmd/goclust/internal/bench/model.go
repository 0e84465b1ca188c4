package bench

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// ModelOptions are those of llama-bench.
type ModelOptions struct {
	Prompt, Decode int // tokens to time, or 0
	Depth          int // tokens of context before them
	Repeat         int
	Warmup         bool
}

// ModelResult is a model's speed, and its memory on each rank.
type ModelResult struct {
	PromptTPS float64 `json:"prompt_tps"`
	DecodeTPS float64 `json:"decode_tps"`
	Split     string  `json:"split"`
	PeakRSS   []int64 `json:"peak_rss_bytes"`
	Weights   []int64 `json:"weight_bytes"`
}

// MeasureSpeed runs on rank 0, while the others follow it.
func (r *ModelResult) MeasureSpeed(ctx context.Context, m *engine.Model, opts ModelOptions) (err error) {
	r.Split = m.Placement().Split
	if r.PromptTPS, err = opts.tokensPerSecond(ctx, m, opts.Prompt, opts.Prompt); err != nil {
		return err
	}
	r.DecodeTPS, err = opts.tokensPerSecond(ctx, m, opts.Decode, 1)
	return err
}

// GatherMemory runs on every rank, each with the bytes of its own weights.
func (r *ModelResult) GatherMemory(ctx context.Context, comm *ranks.Comm, weightBytes int64) error {
	r.PeakRSS, r.Weights = make([]int64, comm.Size()), make([]int64, comm.Size())
	peak := machine.PeakResident()
	if err := collectives.AllGather(ctx, comm, r.Weights, []int64{weightBytes}); err != nil {
		return err
	}
	return collectives.AllGather(ctx, comm, r.PeakRSS, []int64{peak})
}

// Print writes the result for people.
func (r *ModelResult) Print(out io.Writer) error {
	_, err := fmt.Fprintf(out, "prompt       %.2f tokens/s\ndecode       %.2f tokens/s\npeak memory  %d MiB on the largest rank\n",
		r.PromptTPS, r.DecodeTPS, slices.Max(r.PeakRSS)>>20)
	return err
}

// tokensPerSecond warms up with one batch, then takes the mean of the runs.
func (opts ModelOptions) tokensPerSecond(ctx context.Context, m *engine.Model, tokens, batch int) (mean float64, err error) {
	if tokens == 0 {
		return 0, nil
	}
	if opts.Warmup {
		if _, err := m.Measure(ctx, 0, batch, batch); err != nil {
			return 0, err
		}
	}
	for range opts.Repeat {
		took, err := m.Measure(ctx, opts.Depth, tokens, batch)
		if err != nil {
			return 0, err
		}
		mean += float64(tokens) / took.Seconds() / float64(opts.Repeat)
	}
	return mean, nil
}
