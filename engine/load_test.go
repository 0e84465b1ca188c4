package engine

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestEveryRankLearnsWhyLoadFailed(t *testing.T) {
	good := smallModel(t)
	for name, c := range map[string]struct {
		paths [3]string
		opts  Options
		want  []string
	}{
		"missing everywhere":    {[3]string{"absent.gguf", "absent.gguf", "absent.gguf"}, Options{}, []string{"absent.gguf"}},
		"no model on one rank":  {[3]string{"absent.gguf", "absent.gguf", "load.go"}, Options{}, []string{"rank 2", "not a GGUF file"}},
		"no name":               {[3]string{}, Options{}, []string{"no model"}},
		"context over the most": {[3]string{good, good, good}, Options{Context: 65}, []string{"65", "64"}},
		"unknown split":         {[3]string{good, good, good}, Options{Split: "rows"}, []string{`"rows"`, "tensor"}},
		"unknown quantisation":  {[3]string{good, good, good}, Options{Quant: "q4_k"}, []string{`"q4_k"`, "q4_0"}},
		"too many threads":      {[3]string{good, good, good}, Options{Threads: 1e6}, []string{"threads"}},
	} {
		t.Run(name, func(t *testing.T) {
			rankstest.Run(t, 3, nil, func(ctx context.Context, comm *ranks.Comm) error {
				_, err := Load(ctx, comm, c.paths[comm.Rank()], &c.opts)
				for _, want := range c.want {
					if err == nil || !strings.Contains(err.Error(), want) {
						t.Errorf("rank %d got %v, want %q in it", comm.Rank(), err, want)
					}
				}
				return collectives.Barrier(ctx, comm) // the caller's Comm is unharmed
			})
		})
	}
}

func TestFailureInStepReachesEveryRank(t *testing.T) {
	path, failure := smallModel(t), errors.New("the stage has failed")
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		m, err := Load(ctx, c, path, &Options{Split: "tensor"})
		if err != nil {
			return err
		}
		defer m.Close(ctx)
		if c.Rank() == 0 {
			m.held.Worker().Revoke(failure)
			_, err = collect(ctx, m, Request{Prompt: "a"})
		} else {
			err = m.Follow(ctx)
		}
		if err == nil || !strings.Contains(err.Error(), failure.Error()) {
			t.Errorf("rank %d got %v", c.Rank(), err)
		}
		return nil
	})
}

func TestClosedModelRefusesWork(t *testing.T) {
	onRanks(t, 2, smallModel(t), Options{}, func(ctx context.Context, m *Model) error {
		var last error
		for _, last = range m.Generate(ctx, Request{Prompt: "a", IgnoreEnd: true}) {
			if err := m.Close(ctx); err != nil {
				return err
			}
		}
		if !errors.Is(last, group.ErrClosed) {
			t.Errorf("got %v", last)
		}
		return nil
	})
}
