package engine

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/nn"
	"golang.org/x/sync/errgroup"
)

// These hold each kind of state to a plain run of the same model, which the tests
// with the tag peers hold to transformers.

func eachKindOfState(t *testing.T, test func(t *testing.T, path string)) {
	for name, config := range modelstest.Configs {
		t.Run(name, func(t *testing.T) { test(t, modelstest.WriteFolder(t, config, 0)) })
	}
}

func TestEverySplitOfEveryKindOfStateMatches(t *testing.T) {
	eachKindOfState(t, checkSplitsOfState)
}

func checkSplitsOfState(t *testing.T, path string) {
	tokens := randomTokens(420)
	check := func(n int, opts Options, want [][]float64, tolerance float64) {
		onPlanWith(t, n, path, opts, func(p *plan.Plan) {
			for rank := range p.Shares {
				p.Shares[rank].Overlap = n < 4
			}
		}, func(ctx context.Context, m *Model) error {
			if err := checkLogits(ctx, m, tokens, longFeeds, want, tolerance); err != nil {
				return fmt.Errorf("by %s: %w", opts.Split, err)
			}
			return nil
		})
	}
	summing := map[int]string{2: "tensor", 5: "tensor", 7: "pipeline"}
	if hasExperts(t, path) {
		summing[3] = "expert"
	}
	floats, quantised := logitsAlone(t, path, Options{}, tokens), logitsAlone(t, path, Options{Quant: "q4_0"}, tokens)
	check(3, Options{Split: "pipeline", Quant: "q4_0"}, quantised, exactly)
	for n, split := range summing {
		check(n, Options{Split: split}, floats, 10*float32Error)
		check(n, Options{Split: split, Quant: "q4_0", Reproducible: true}, quantised, exactly)
	}
}

func TestEveryKindOfStateIsReusedBatchedAndGuessed(t *testing.T) {
	eachKindOfState(t, checkReuseOfState)
}

func checkReuseOfState(t *testing.T, path string) {
	chat := randomTokens(700)
	var requests []Request
	for _, same := range []int{700, 696, 650, 300} {
		requests = append(requests, Request{Tokens: append(slices.Clone(chat[:same]), 5, 6, 7), MaxTokens: 40, IgnoreEnd: true})
	}
	want := continueAlone(t, path, requests)
	for name, opts := range map[string]Options{
		"no guesses":      {},
		"lookup":          {Speculate: 15, guessAlways: true},
		"a perfect draft": {Draft: path, Split: "pipeline", guessAlways: true},
		"a useless draft": {Draft: modelstest.WriteFolder(t, modelstest.Configs["qwen35"], 1), Speculate: 3, guessAlways: true},
	} {
		opts.Reproducible = true
		onRanks(t, 2, path, opts, func(ctx context.Context, m *Model) error {
			for i, least := range []int{0, 696, 384} {
				var got []int32
				for token, err := range m.Generate(ctx, requests[i]) {
					if err != nil || token.Reused < least {
						return fmt.Errorf("%s: request %d reused %d tokens, want %d or more: %w", name, i, token.Reused, least, err)
					}
					got = append(got, token.ID)
				}
				if !slices.Equal(got, want[i]) {
					return fmt.Errorf("%s: request %d gives %v, and alone %v", name, i, got, want[i])
				}
			}
			var together errgroup.Group
			for i, r := range requests {
				together.Go(func() error { return checkContinuation(ctx, m, r, want[i]) })
			}
			return together.Wait()
		})
	}
}

func TestWindowsTakeLessMemoryThanTheirContext(t *testing.T) {
	path := modelstest.WriteFolder(t, modelstest.Configs["mistral"], 0)
	onRanks(t, 1, path, Options{}, func(_ context.Context, m *Model) error {
		const layers, tokenBytes, pages = 3, 2 * 2 * 16 * 4, 4
		if p := m.Placement(); p.Context != 4096 || p.Shares[0].CacheBytes != layers*tokenBytes*pages*128 {
			t.Errorf("got %+v", p)
		}
		return nil
	})
}

func TestNoKindOfStateAllocatesInDecoding(t *testing.T) {
	eachKindOfState(t, checkNoAllocation)
}

func checkNoAllocation(t *testing.T, path string) {
	onRanks(t, 1, path, Options{Threads: 2}, func(ctx context.Context, m *Model) (err error) {
		s, token, logits := m.scheduler.Begin(ctx), []int32{7}, make([]float32, checkpointtest.Vocab)
		defer s.End()
		if n := testing.AllocsPerRun(50, func() { err = s.Extend(token, logits) }); n > 0 {
			t.Errorf("%g allocations a step", n)
		}
		return err
	})
}

func hasExperts(t *testing.T, model string) bool {
	t.Helper()
	file, blocks, err := models.Open(model)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	axes := blocks.Shape(file, nil, nn.CacheType(file)).Axes
	return slices.ContainsFunc(axes, func(a nn.AxisShape) bool { return a.Experts > 0 })
}
