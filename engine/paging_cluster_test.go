//go:build cluster

package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/ranks"
)

func TestEveryMixturePagesUnderEverySplit(t *testing.T) {
	type model struct{ path, quant string }
	odd := checkpointtest.Spec{Width: 48, FeedForward: 41, Heads: 4, Experts: 7, Type: dtype.F16}
	models := map[string]model{
		"odd sizes": {path: checkpointtest.WriteFolder(t, odd)},
		"chunks":    {path: checkpointtest.WriteGGUF(t, checkpointtest.Spec{Layers: 1, Width: 256, FeedForward: 1040, Experts: 4})},
		"quantised": {checkpointtest.WriteFolder(t, checkpointtest.Spec{Width: 64, FeedForward: 96, Experts: 7, Type: dtype.BF16}), "q4_0"},
	}
	for name, config := range modelstest.Configs {
		if strings.Contains(config, "experts") {
			models[name] = model{path: modelstest.WriteFolder(t, config, 1)}
		}
	}
	tokens := randomTokens(40)
	for name, model := range models {
		for _, opts := range []Options{{Split: "tensor"}, {Split: "expert"}, {Split: "pipeline"}, {Split: "tensor", Reproducible: true}} {
			t.Run(fmt.Sprint(name, " ", opts.Split, " ", opts.Reproducible), func(t *testing.T) {
				opts.Quant, opts.Threads = model.quant, 1
				var logits [2][][]float64
				for i, change := range []func(*plan.Plan){withExpertRoom(1), withExpertRoom(0.3, 0, 1)} {
					onPlanWith(t, 3, model.path, opts, change, func(ctx context.Context, m *Model) (err error) {
						logits[i], err = plainLogits(ctx, m, tokens)
						return err
					})
				}
				if !slices.EqualFunc(logits[0], logits[1], slices.Equal) {
					t.Error("the logits differ from those with all the experts in memory")
				}
			})
		}
	}
}

// roomFor returns the memory in which one rank holds some part of the weights of bulkySpec.
func roomFor(t *testing.T, part float64) (bytes int64) {
	onRanks(t, 1, checkpointtest.WriteGGUF(t, bulkySpec), Options{}, func(_ context.Context, m *Model) error {
		p := m.held.Status().Plan
		s := p.Shares[0]
		bytes = int64(s.WorkBytes + s.Unit.Of(p.State.Least(p.Context)) + part*s.WeightBytes)
		return nil
	})
	return bytes
}

var bulkySpec = checkpointtest.Spec{Width: 128, FeedForward: 512, Experts: 16, Context: 64, Type: dtype.Q8_0}

func diskBytes(m *Model) (bytes int64) {
	for _, s := range m.Placement().Shares {
		bytes += s.DiskBytes
	}
	return bytes
}

func TestExpertsGoToDiskAndBackAsRanksGoAndCome(t *testing.T) {
	opts := Options{Memory: roomFor(t, 0.5)}
	f, nodes := newFleet(t, opts, "b", "c")
	m := f.load(bulkySpec, Options{Split: "tensor"})
	f.stream(2, m)
	wantPaging := func(want bool, hosts ...string) {
		t.Helper()
		f.await(working(hosts...))
		f.must(m.retell(f.ctx))
		if p := m.Placement(); diskBytes(m.Model) > 0 != want || strings.Contains(fmt.Sprint(p.Notes), "of the 32 experts") != want {
			t.Errorf("on %v the placement is %+v", hosts, p)
		}
	}
	wantPaging(false, "a", "b", "c")
	nodes["b"].die(f.ctx)
	nodes["c"].die(f.ctx)
	wantPaging(true, "a")
	if s := m.Placement().Shares[0]; m.held.Status().WeightBytes > s.WeightBytes || s.WeightBytes > s.DiskBytes {
		t.Errorf("it has taken %d bytes for %+v", m.held.Status().WeightBytes, s)
	}
	f.wantSaid(1, "of the 32 experts")
	f.come("d", Options{})
	wantPaging(false, "a", "d")
	f.wantSaid(1, "all the experts are in memory again")
}

func TestAMixtureThatLosesRanksLeavesAnEncoderItsRoom(t *testing.T) {
	c := newCorpus(t, modelstest.WriteEncoder(t, "bert", nil), 4)
	f, nodes := newFleet(t, Options{Memory: roomFor(t, 0.98)}, "b")
	m := f.load(bulkySpec, Options{Split: "tensor"})
	encoder, err := f.Load(f.ctx, c.path, nil)
	f.must(err)
	f.stream(1, m)
	nodes["b"].die(f.ctx)
	f.await(working("a"))
	f.must(errors.Join(m.retell(f.ctx), c.check(f.ctx, encoder, 1)))
	if diskBytes(m.Model) == 0 {
		t.Errorf("the mixture has %+v", m.Placement())
	}
}

func TestARankWithNoCacheIsSparedExpertsOnDisk(t *testing.T) {
	opts := Options{Memory: roomFor(t, 0.25)}
	f, _ := newFleet(t, opts)
	m := f.load(bulkySpec, Options{Split: "tensor"})
	f.stream(1, m)
	opts.cache = filepath.Join(m.path, "within a file")
	f.come("b", opts)
	if why := f.await("a:working b:idle")["b"].Why; !strings.Contains(why, "GOCLUST_CACHE") {
		t.Errorf("it is idle since %s", why)
	}
	f.must(m.retell(f.ctx))
}

// The files of such a plan are holes, which come faster than any disk.
func TestAPlanFromHeadersMeasuresNoDisk(t *testing.T) {
	serveAsHub(t, filepath.Dir(checkpointtest.WriteGGUF(t, checkpointtest.Spec{Width: 256, FeedForward: 512, Experts: 16, Context: 64})))
	c, err := ranks.Join(t.Context(), &ranks.Config{Size: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close(t.Context())
	p, err := Plan(t.Context(), c, "hf:some/model", &Options{Threads: 1, Memory: 72 << 20})
	if err != nil || !strings.Contains(fmt.Sprint(p.Notes), "at the assumed 1 GB/s") {
		t.Errorf("the notes are %q, with the error %v", p.Notes, err)
	}
}

// The newcomers have only their caches, which their changing shares leave in pieces.
func TestExpertsArePagedFromTheCacheAndRepaired(t *testing.T) {
	opts := Options{Memory: roomFor(t, 0.25)}
	f, _ := newFleet(t, opts)
	m := f.load(bulkySpec, Options{Split: "tensor"})
	hosts := []string{"a"}
	for _, host := range []string{"b", "c"} {
		f.come(host, opts)
		hosts = append(hosts, host)
		f.await(working(hosts...))
		f.must(m.retell(f.ctx))
	}
	if s := m.Placement().Shares[1]; s.DiskBytes == 0 {
		t.Fatalf("a newcomer has %+v", s)
	}
	for i, spoil := range []func(string) error{os.Remove, flipMiddleByte} {
		files, _ := filepath.Glob(filepath.Join(f.caches, "b", "weights-v1", "*", "t*_r*"))
		for _, file := range files {
			f.must(spoil(file))
		}
		f.must(m.retell(f.ctx))
		f.wantSaid(1+i, "looking for the right weights")
	}
	if !strings.Contains(f.said(), filepath.Join(f.caches, "b")) {
		t.Error("no file is named")
	}
}

func flipMiddleByte(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data[len(data)/2]++
	return os.WriteFile(path, data, 0o600)
}

func TestAChangedExpertIsNamed(t *testing.T) {
	memory := roomFor(t, 0.25)
	for n, change := range map[int]func(path string, size int64) error{
		1: func(path string, size int64) error { return os.Truncate(path, size/2) },
		2: func(path string, size int64) error {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err == nil {
				_, err = file.WriteAt(make([]byte, size/4), size/2)
			}
			return errors.Join(err, file.Close())
		},
	} {
		// In the second, the other ranks wait for the failed one within a mixture.
		for _, opts := range []Options{{Split: "pipeline"}, {Split: "tensor", Reproducible: true}} {
			path := checkpointtest.WriteGGUF(t, bulkySpec)
			info, _ := os.Stat(path)
			opts.Memory, opts.Logger = memory, unheard
			onRanks(t, n, path, opts, func(ctx context.Context, m *Model) error {
				if err := disturbed(ctx, m, func() error { return change(path, info.Size()) }); err == nil || !strings.Contains(err.Error(), path) {
					t.Errorf("%d ranks under the split %s give %v", n, opts.Split, err)
				}
				return nil
			})
		}
	}
}

func TestExpertsAreReadFromAFileThatIsGone(t *testing.T) {
	path := checkpointtest.WriteGGUF(t, bulkySpec)
	onRanks(t, 1, path, Options{Memory: roomFor(t, 0.25)}, func(ctx context.Context, m *Model) error {
		var removed bool
		return disturbed(ctx, m, func() error {
			if removed {
				return nil
			}
			removed = true
			return os.Remove(path)
		})
	})
}

func TestAMixtureAsksForRoomBeforeItPages(t *testing.T) {
	f, _ := newFleet(t, Options{Memory: roomFor(t, 1.6)})
	first := f.load(bulkySpec, Options{})
	asked := 0
	second := f.load(bulkySpec, Options{MakeRoom: func() bool {
		asked++
		return false
	}})
	if asked != 1 || diskBytes(first.Model) > 0 || diskBytes(second.Model) == 0 {
		t.Errorf("after %d questions the models have %+v and %+v", asked, first.Placement(), second.Placement())
	}
	f.must(errors.Join(first.retell(f.ctx), second.retell(f.ctx), second.Close(f.ctx)))
	if third := f.load(bulkySpec, Options{MakeRoom: func() bool { return first.Close(f.ctx) == nil }}); diskBytes(third.Model) > 0 {
		t.Errorf("alone it has %+v", third.Placement())
	}
}

// Otherwise a server would unload the one for the other at every turn.
func TestAMixtureThatPagesAnywayLeavesASmallModelLoaded(t *testing.T) {
	spec := bulkySpec
	spec.Context, spec.Experts = 1<<16, 256
	path := checkpointtest.WriteGGUF(t, spec)
	for _, memory := range []int64{64 << 20, 120 << 20} { // with under 8,192 tokens, and over
		f, _ := newFleet(t, Options{Memory: memory})
		_, err := f.Load(f.ctx, modelstest.WriteEncoder(t, "bert", nil), nil)
		f.must(err)
		asked := false
		m, err := f.Load(f.ctx, path, &Options{MakeRoom: func() bool {
			asked = true
			return false
		}})
		f.must(err)
		if asked || diskBytes(m) == 0 {
			t.Errorf("asked is %v, with a context of %d and %+v", asked, m.Info().Context, m.Placement())
		}
	}
}
