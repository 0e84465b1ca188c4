//go:build cluster

package engine

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

// keepAsking has two callers repeat a check until stop is called.
func (f *fleet) keepAsking(check func() error) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	var users errgroup.Group
	for range 2 {
		users.Go(func() (err error) {
			for ctx.Err() == nil && err == nil {
				err = check()
			}
			return err
		})
	}
	stop = func() {
		cancel()
		if err := users.Wait(); err != nil {
			f.t.Error(err)
		}
	}
	f.t.Cleanup(stop)
	return stop
}

// awaitComputing waits until the model's last rank has had some texts.
func (f *fleet) awaitComputing(m *Model, ranks int) {
	f.t.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if all := m.Stats(f.ctx).Ranks; len(all) == ranks && all[ranks-1].Compute > 0 {
			return
		} else if time.Since(start) > time.Minute {
			f.t.Fatalf("the ranks have done %+v", all)
		}
	}
}

func TestCopiesLoseNoTextAsRanksComeAndGo(t *testing.T) {
	c := newCorpus(t, modelstest.WriteEncoder(t, "bert", nil), 24)
	f, nodes := newFleet(t, Options{}, "b", "c")
	chat := f.load(liveSpec, Options{Split: "tensor"})
	m, err := f.Load(f.ctx, c.path, nil)
	f.must(err)
	stopChats, stop := f.stream(1, chat), f.keepAsking(func() error { return c.check(f.ctx, m, 8) })
	f.awaitComputing(m, 3)
	nodes["c"].die(f.ctx)
	f.await(working("a", "b"))
	f.awaitComputing(m, 2)
	f.come("d", Options{})
	f.awaitComputing(m, 3)
	f.must(nodes["b"].leave(f.ctx))
	f.awaitComputing(m, 2)
	stop()
	stopChats()

	ended, cancel := context.WithTimeout(f.ctx, time.Millisecond)
	defer cancel()
	if err := c.check(ended, m, 80); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a call that is given up: %v", err)
	}
	f.must(c.check(f.ctx, m, 1))
	var open errgroup.Group
	open.Go(func() error { return c.check(f.ctx, m, 80) })
	f.must(m.Close(f.ctx))
	_ = open.Wait() // it ends, with its vectors or without
	if err := c.check(f.ctx, m, 1); err == nil {
		t.Error("a closed model embeds")
	}
}

// A server has one split for all its models.
func TestEncoderIsCopiedUnderTheSplitOfAMixture(t *testing.T) {
	c := newCorpus(t, modelstest.WriteEncoder(t, "qwen3", nil), 2)
	onRanks(t, 2, c.path, Options{Threads: 1, Split: "expert"}, func(ctx context.Context, m *Model) error { return c.check(ctx, m, 1) })
}

// Only the host "b" has room for a copy.
func TestEncoderIsSplitWhileNoCopyFits(t *testing.T) {
	const large = `{"model_type": "qwen3", "vocab_size": 331, "hidden_size": 256, "intermediate_size": 4096, "num_attention_heads": 4,
		"num_key_value_heads": 4, "head_dim": 16, "num_hidden_layers": 4, "max_position_embeddings": 64}`
	c := newCorpus(t, modelstest.WriteEncoder(t, "qwen3", map[string]string{"config.json": large}), 3)
	f, nodes := newFleet(t, Options{}, "b", "c")
	m, err := f.Load(f.ctx, c.path, &Options{revise: func(nodes []plan.Node) {
		for i := range nodes {
			if nodes[i].Host != "b" {
				nodes[i].Free = 80 << 20
			}
		}
	}})
	f.must(err)
	awaitSplit := func(copied bool) {
		for start := time.Now(); (m.Placement().Split == "copy") != copied; time.Sleep(5 * time.Millisecond) {
			if time.Since(start) > time.Minute {
				t.Fatalf("the placement is %+v", m.Placement())
			}
		}
		f.must(c.checkClose(f.ctx, m))
	}
	awaitSplit(true)
	defer f.keepAsking(func() error { return c.checkClose(f.ctx, m) })()
	nodes["b"].die(f.ctx)
	awaitSplit(false)
	f.come("b", Options{})
	awaitSplit(true)
}
