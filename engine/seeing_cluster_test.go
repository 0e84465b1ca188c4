//go:build cluster

package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/weights/ollama/ollamatest"
)

// eachKindOfSeer has a model with M-RoPE, one with embeddings for each layer, and one whose
// images see themselves whole. Each has a draft head.
func eachKindOfSeer(t *testing.T, test func(t *testing.T, s seeing, requests []Request, want []answer)) {
	mutual := modelstest.WritePlainGemma(t, false)
	for name, s := range map[string]seeing{
		"qwen35": newSeeing(t, "qwen35", true), "gemma4": newSeeing(t, "gemma4", true), "mutual": {mutual, modelstest.AddTower(t, mutual, "gemma4")},
	} {
		var requests []Request
		var want []answer
		onRanks(t, 1, s.path, Options{MMProj: s.mmproj, Draft: "none", Threads: 1}, func(ctx context.Context, m *Model) error {
			long := strings.Repeat("once upon a time ", 25)
			requests = []Request{
				ask(m, "hello @ and @ in the world", 1, 100), ask(m, "hello @ and @ in the world", 1, 101), ask(m, "hello @", 1),
				ask(m, "@@", 1, 1), ask(m, long+"@ it is", 2), ask(m, "hello @"+long, 1), ask(m, long),
			}
			// This one ends on an image's last token.
			requests[3].Tokens = requests[3].Tokens[:len(requests[3].Tokens)-1]
			for i := range requests {
				requests[i].MaxTokens = 30
				alone := requests[i]
				alone.CacheSalt = fmt.Sprint(i)
				a, err := answerTo(ctx, m, alone, nil)
				if want = append(want, a); err != nil {
					return err
				}
			}
			return nil
		})
		t.Run(name, func(t *testing.T) { test(t, s, requests, want) })
	}
}

func checkAnswer(ctx context.Context, m *Model, r Request, want answer, each func(tokens int)) error {
	got, err := answerTo(ctx, m, r, each)
	if err == nil && !got.same(want) {
		err = fmt.Errorf("the answer is %v, want %v", got, want)
	}
	return err
}

// leastMemory returns what one rank needs for a model, its tower and one text.
func leastMemory(t *testing.T, s seeing, opts Options) (bytes int64) {
	onRanks(t, 1, s.path, opts, func(_ context.Context, m *Model) error {
		p := m.held.Status().Plan
		own := p.Shares[0]
		bytes = int64(own.WeightBytes + own.WorkBytes + own.Unit.Of(p.State.Least(p.Context)))
		if m.seer != nil {
			bytes += m.seer.bytes()
		}
		return nil
	})
	return bytes
}

func TestImagesGiveTheSameBitsWhateverTheLoad(t *testing.T) {
	eachKindOfSeer(t, func(t *testing.T, s seeing, requests []Request, want []answer) {
		for name, c := range map[string]struct {
			ranks int
			opts  Options
			tight bool
		}{
			"with a head":      {2, Options{Split: "pipeline"}, false},
			"in little memory": {1, Options{Context: 768, Draft: "none", Speculate: 3}, true},
			"with a draft":     {2, Options{Split: "pipeline", Draft: s.path, Speculate: 3}, false},
			"with lookup":      {2, Options{Split: "tensor", Reproducible: true, Draft: "none", Speculate: 3}, false},
		} {
			c.opts.MMProj, c.opts.Threads, c.opts.Parallel, c.opts.guessAlways = s.mmproj, 1, 16, true
			if c.tight {
				c.opts.Memory = leastMemory(t, s, c.opts) + 4096
			}
			onRanks(t, c.ranks, s.path, c.opts, func(ctx context.Context, m *Model) error {
				err := checkAnswer(ctx, m, requests[0], want[0], nil)
				var together errgroup.Group
				for n := range 2 * len(requests) {
					together.Go(func() error { return checkAnswer(ctx, m, requests[n%len(requests)], want[n%len(requests)], nil) })
				}
				if err = errors.Join(err, together.Wait()); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				if stats := m.Stats(ctx); stats.Guessed == 0 {
					t.Errorf("%s: nothing was guessed", name)
				}
				return nil
			})
		}
	})
}

func TestImagesOutliveARankAndReachANewcomer(t *testing.T) {
	eachKindOfSeer(t, func(t *testing.T, s seeing, requests []Request, want []answer) {
		f, nodes := newFleet(t, Options{}, "b", "c")
		m, err := f.Load(f.ctx, s.path, &Options{Split: "pipeline", MMProj: s.mmproj, guessAlways: true})
		f.must(err)
		f.must(checkAnswer(f.ctx, m, requests[0], want[0], func(tokens int) {
			switch tokens {
			case 5:
				nodes["c"].die(f.ctx)
				f.await(working("a", "b"))
			case 18:
				f.come("d", Options{})
				f.await(working("a", "b", "d"))
			}
		}))
		if m.seer.runs <= 2 {
			t.Errorf("the tower has run %d times, so nothing was computed again", m.seer.runs)
		}
	})
}

func TestATowerHoldsUpNoOtherText(t *testing.T) {
	s := newSeeing(t, "qwen35", false)
	onRanks(t, 2, s.path, Options{MMProj: s.mmproj}, func(ctx context.Context, m *Model) error {
		// This stands for a tower that takes long.
		entered, leave := make(chan struct{}), make(chan struct{})
		slow, cancel := context.WithCancel(ctx)
		r := ask(m, "hello @", 1)
		images, see, err := m.showImages(slow, &r, r.Tokens)
		p := m.scheduler.NewPredictor(slow, 0, "", m.howToGuess(&r))
		p.Show(images, func(i int) ([]float32, error) {
			close(entered)
			<-leave
			return see(i)
		})
		ended := make(chan error)
		go func() {
			_, err := p.After(r.Tokens)
			p.End()
			ended <- err
		}()
		<-entered
		_, otherErr := collect(ctx, m, ask(m, "hello world"))
		cancel()
		close(leave)
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled request ends with %v", err)
		}
		_, againErr := collect(ctx, m, r)
		return errors.Join(err, otherErr, againErr)
	})
}

func TestATowerTakesMemoryOnlyForImages(t *testing.T) {
	s := newSeeing(t, "gemma4", false)
	long := strings.Replace(string(mustRead(t, filepath.Join(s.path, "config.json"))), "4096", "1048576", 1)
	if err := os.WriteFile(filepath.Join(s.path, "config.json"), []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	fixed := leastMemory(t, s, Options{Draft: "none", Context: 4096, Parallel: 16})
	tower := leastMemory(t, s, Options{Draft: "none", Context: 4096, Parallel: 16, MMProj: s.mmproj}) - fixed
	for _, inGroup := range []bool{false, true} {
		load := func(spare int64, mmproj string, use func(ctx context.Context, m *Model) error) {
			opts := Options{MMProj: mmproj, Draft: "none", Memory: fixed + spare, Parallel: 16, Logger: slog.New(slog.DiscardHandler)}
			if !inGroup {
				onRanks(t, 1, s.path, opts, use)
				return
			}
			f, _ := newFleet(t, opts)
			m, err := f.Load(f.ctx, s.path, &opts)
			f.must(err)
			f.must(use(f.ctx, m))
		}
		var forText int
		load(4*tower, "none", func(_ context.Context, m *Model) error {
			forText = m.Info().Context
			return nil
		})
		load(4*tower, s.mmproj, func(ctx context.Context, m *Model) error {
			before := m.Info().Context
			_, err := collect(ctx, m, ask(m, "hello @", 1))
			own := m.held.Status().Plan.Shares[0]
			if used := own.WeightBytes + own.WorkBytes + own.StateBytes + float64(tower); before != forText || used > own.FreeBytes || m.Info().Context >= before {
				t.Errorf("the context goes from %d to %d, and is %d with no tower; %.0f bytes of %.0f are used", before, m.Info().Context, forText, used, own.FreeBytes)
			}
			return err
		})
		load(tower/2, s.mmproj, func(ctx context.Context, m *Model) error {
			if _, err := collect(ctx, m, ask(m, "hello @", 1)); !errors.Is(err, ErrNoRoom) || !errors.Is(err, ErrImage) || !strings.Contains(err.Error(), "vision tower needs") {
				t.Errorf("with no room for the tower: %v", err)
			}
			_, err := collect(ctx, m, ask(m, "hello"))
			return err
		})
	}
}

func TestOllamasProjectorLayerIsTheTower(t *testing.T) {
	text, err := checkpointtest.GGUF(checkpointtest.Spec{Width: 48, FeedForward: 32})
	if err != nil {
		t.Fatal(err)
	}
	// It is not this model's, so the model runs for text, and says why it cannot see.
	ollamatest.New(t).Add("registry.ollama.ai/library/tiny/latest", "model", string(text.Bytes()), "projector", string(modelstest.Tower("qwen35").Bytes()))
	onRanks(t, 1, "tiny", Options{}, func(ctx context.Context, m *Model) error {
		_, err := collect(ctx, m, Request{Prompt: "hello", Images: []Image{{Data: modelstest.Picture(8, 8, 0)}}})
		if m.Info().Sees || !errors.Is(err, ErrImage) || !strings.Contains(err.Error(), "another model's") {
			t.Errorf("given an image: %v", err)
		}
		_, err = collect(ctx, m, Request{Prompt: "hello", MaxTokens: 1})
		return err
	})
}
