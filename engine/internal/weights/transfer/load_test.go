package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/ranks"
)

// engineShare is evenShare, with all of the embedding on rank 0 and read on demand.
func engineShare(m *Model, c *ranks.Comm) (all, loaded []checkpoint.Part) {
	all = evenShare(m.Checkpoint, c.Rank(), c.Size())
	if c.Rank() != 0 {
		return all[1:], all[1:]
	}
	all[0].Rows, all[0].OnDemand = interval.Range{Hi: m.tensors[0].Rows}, true
	return all, all[1:]
}

// A history is a job that loads, is disturbed, and loads again.
type history struct {
	*cluster
	gone int // the rank that leaves in between, unless 0
	// These run on rank 0: inside the first load, after it, and inside each later one.
	during, between, duringReload func()
}

// newHistory keeps the truth apart from the files that the ranks have.
func newHistory(t *testing.T, spec checkpointtest.Spec, has ...bool) *history {
	names := slices.Repeat([]string{absent}, len(has))
	for r := range has {
		if has[r] {
			names[r] = checkpointtest.WriteGGUF(t, spec)
		}
	}
	h := &history{cluster: newCluster(t, names...)}
	h.truth = checkpointtest.WriteGGUF(t, spec)
	return h
}

// load fails the test if Load accepts wrong bytes.
func (h *history) load(ctx context.Context, c *ranks.Comm, m *Model, disturb func()) error {
	all, loaded := engineShare(m, c)
	var wrong error
	err := m.Load(ctx, c, all, func() error {
		if disturb != nil && c.Rank() == 0 {
			disturb()
		}
		err := collectives.Barrier(ctx, c)
		wrong = h.compare(m, loaded)
		return err
	})
	if err == nil && c.Rank() == 0 {
		wrong = errors.Join(wrong, h.compare(m, all[:1]), m.Check(ctx))
	}
	if err == nil && wrong != nil {
		h.t.Errorf("rank %d has loaded: %v", c.Rank(), wrong)
	}
	return err
}

func (h *history) work(ctx context.Context, c *ranks.Comm, m *Model) error {
	if err := h.load(ctx, c, m, h.during); err != nil {
		return err
	}
	if c.Rank() == 0 && h.between != nil {
		h.between()
	}
	color := 0
	if c.Rank() == h.gone && h.gone != 0 {
		color = -1
	}
	rest, err := c.Split(ctx, color, 0)
	if rest == nil {
		return err
	}
	return errors.Join(h.load(ctx, rest, m, h.duringReload), rest.Close(ctx))
}

func (h *history) stops(phrases ...string) {
	h.t.Helper()
	for r, err := range h.run(h.work) {
		if (r != h.gone || r == 0) && (err == nil || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) })) {
			h.t.Errorf("rank %d got %v, want %q", r, err, phrases)
		}
	}
}

// flipIn changes a bit of a tensor in place, and keeps the time of modification.
func (h *history) flipIn(path, tensor string, row int) {
	_, offset, _ := placeOnDisk(tensorNamed(h.openTruth(), tensor), interval.Range{Lo: row, Hi: row + 1})
	info, _ := os.Stat(path)
	flip(h.t, path, int(info.Size()-offset)-5)
}

const lastRow = checkpointtest.Vocab - 1

var harmless = map[string]func(path string) error{
	"removed": os.Remove,
	"renamed": func(path string) error { return os.Rename(path, path+".old") },
	"linked":  func(path string) error { return os.Link(path, path+".too") },
	"replaced": func(path string) error {
		return errors.Join(os.WriteFile(path+".new", []byte("another"), 0o600), os.Rename(path+".new", path))
	},
}

func TestNamesDoNotMatterDuringOrAfterALoad(t *testing.T) {
	for name, change := range harmless {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, small, true, false, false)
			h.gone, h.during = 1, func() { must(t, change(h.names[0])) }
			h.mustRun(h.work)
			h = newHistory(t, small, true, false, false)
			h.gone, h.between = 1, func() { must(t, change(h.names[0])) }
			h.mustRun(h.work)
			h.wantNotice()
		})
	}
}

func TestTheSameBytesWillDoWhateverTheirTimes(t *testing.T) {
	for _, quant := range []dtype.Type{dtype.F32, dtype.Q4_0} {
		spec := checkpointtest.Spec{Width: 128, FeedForward: 192, Type: dtype.F16, Tied: true}
		h := newHistory(t, spec, true, false, false)
		h.quant, h.gone = quant, 1
		h.between = func() { must(t, errors.Join(checkpointtest.SaveGGUF(h.names[0], spec), os.Chmod(h.names[0], 0o400))) }
		h.mustRun(h.work)
		h.wantNotice()
	}
}

func TestAChangeDuringTheFirstLoadIsRefused(t *testing.T) {
	for _, has := range [][]bool{{true}, {false, true}, {true, true}} {
		h := newHistory(t, small, has...)
		path := h.names[len(has)-1]
		h.during = func() { h.flipIn(path, "output.weight", lastRow) }
		h.stops(path + " changed while")
	}
	h := newHistory(t, small, true, false)
	h.during = func() { flip(t, h.cached(1, "t3_*")[0], 1) }
	h.stops(h.caches[1], "changed while")
}

func TestAChangeDuringALaterLoadIsNotUsed(t *testing.T) {
	h := newHistory(t, small, true, true)
	var loads int
	h.duringReload = func() {
		loads++
		if loads == 1 {
			h.flipIn(h.names[0], "output.weight", 0)
		}
	}
	h.mustRun(h.work)
	if loads != 2 {
		t.Errorf("it loaded %d times", loads)
	}

	// A file that never comes to rest is left aside.
	h = newHistory(t, small, true, true)
	h.duringReload = func() { must(t, os.Chtimes(h.names[0], time.Time{}, time.Now())) }
	h.mustRun(h.work)
}

func TestAChangedSourceIsNotReloaded(t *testing.T) {
	for name, change := range map[string]func(h *history){
		"one bit":   func(h *history) { h.flipIn(h.names[0], "output.weight", checkpointtest.Vocab/2+1) },
		"truncated": func(h *history) { must(t, os.Truncate(h.names[0], 100_000)) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, small, true, false, false)
			h.gone, h.between = 1, func() { change(h) }
			h.stops(h.names[0] + " on node0")

			h = newHistory(t, small, true, false, true)
			h.gone, h.between = 1, func() { change(h) }
			h.mustRun(h.work)
			h.wantNotice(h.names[0], "from elsewhere")
		})
	}
}

func TestACopyTakesOverOnlyWhereItIsTheModel(t *testing.T) {
	h := newHistory(t, small, false, true, true)
	h.gone = 1
	h.mustRun(h.work)

	// This row is in the share of the source, which leaves, and then in rank 0's.
	const row = checkpointtest.Vocab/3 + 1
	h = newHistory(t, small, false, true, true)
	h.gone = 1
	h.flipIn(h.names[2], "output.weight", row)
	h.stops(h.names[2] + " on node2")

	// Two copies that differ in different places make up the model.
	h = newHistory(t, small, false, true, true, true)
	h.gone = 1
	h.flipIn(h.names[2], "output.weight", checkpointtest.Vocab/4+1)
	h.flipIn(h.names[3], "blk.1.attn_q.weight", 33)
	h.mustRun(h.work)
}

func TestWithoutTheSourceOnlyWhatIsCachedCanLoad(t *testing.T) {
	h := newHistory(t, small, false, true, false)
	h.gone = 1
	h.stops("only rank 1 (node1) had")

	h = newHistory(t, small, false, true)
	h.between = func() { must(t, os.Truncate(h.names[1], 0)) }
	h.stops(h.names[1])
}

func TestABrokenCacheDoesNotStopRecovery(t *testing.T) {
	for name, damage := range map[string]func(h *history, rank int){
		"damaged": func(h *history, rank int) {
			for _, entry := range h.cached(rank, "t[0-9]*") {
				flip(t, entry, 1)
			}
		},
		"deleted": func(h *history, rank int) { must(t, os.RemoveAll(h.caches[rank])) },
		// Not even root can make a folder in a file.
		"unwritable": func(h *history, rank int) {
			must(t, errors.Join(os.RemoveAll(h.caches[rank]), os.WriteFile(h.caches[rank], nil, 0o600)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The large matrices take many windows.
			h := newHistory(t, checkpointtest.Spec{Layers: 1, FeedForward: 2048}, false, true, false, false)
			h.gone = 2
			h.between = func() {
				damage(h, 0)
				damage(h, 3)
			}
			h.mustRun(h.work)
		})
	}
}

func TestLoansGiveAnyBytesInAnyOrder(t *testing.T) {
	h := newHistory(t, checkpointtest.Spec{Layers: 1, Width: 32, Heads: 2, FeedForward: 3 * mostWindows << 10}, true, false)
	want, rng := tensorNamed(h.openTruth(), "blk.0.ffn_up.weight"), rand.New(rand.NewPCG(1, 1))
	h.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		var parts []checkpoint.Part
		if c.Rank() == 0 {
			parts = evenShare(m.Checkpoint, 0, 1)
		}
		if err := m.Load(ctx, c, parts, func() error { return nil }); err != nil {
			return err
		}
		if c.Rank() == 1 {
			must(t, errors.Join(os.RemoveAll(h.caches[1]), os.WriteFile(h.caches[1], nil, 0o600)))
		}
		parts = []checkpoint.Part{{Tensor: want.Name, Rows: interval.Range{Hi: want.Rows}, Cols: interval.Range{Hi: want.Cols}}}
		return m.Load(ctx, c, parts, func() error {
			if c.Rank() == 0 {
				return nil
			}
			got, right := make([]byte, 2*chunkBytes), make([]byte, 2*chunkBytes)
			for range 150 {
				n, at := rng.IntN(len(got)), rng.Int64N(want.Data.Size()-int64(len(got)))
				_, err := tensorNamed(m.Checkpoint, want.Name).Data.ReadAt(got[:n], at)
				_, _ = want.Data.ReadAt(right[:n], at)
				if err != nil || !bytes.Equal(got[:n], right[:n]) {
					return fmt.Errorf("%d bytes at %d are wrong (error: %w)", n, at, err)
				}
			}
			return nil
		})
	})
}

func TestEachRowOfTheEmbeddingIsChecked(t *testing.T) {
	for _, has := range [][]bool{{true}, {false, true}} {
		h := newHistory(t, small, has...)
		h.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
			if err := h.load(ctx, c, m, nil); err != nil || c.Rank() != 0 {
				return err
			}
			path := h.names[0]
			if has[0] {
				h.flipIn(path, "token_embd.weight", lastRow)
			} else {
				path = h.cached(0, "t0_*")[0]
				flip(t, path, 1)
			}
			row := func(i int) checkpoint.Part {
				return checkpoint.Part{Tensor: "token_embd.weight", Rows: interval.Range{Lo: i, Hi: i + 1}, Cols: interval.Range{Hi: small.Width}}
			}
			_, changed := readPart(m.Checkpoint, row(lastRow))
			for _, err := range []error{changed, m.Check(ctx)} {
				if !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), path) {
					t.Errorf("got %v", err)
				}
			}
			return h.compare(m, []checkpoint.Part{row(lastRow - 1)})
		})
	}
}

func TestTheManifestCostsOnlyAReadOfTheEmbedding(t *testing.T) {
	h := newHistory(t, small, true)
	h.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		reads := make([]atomic.Int32, len(m.tensors))
		m.local.stored = nil // or each read would count twice
		beforeReads(m, func(tensor int) error {
			reads[tensor].Add(1)
			return nil
		})
		all, loaded := engineShare(m, c)
		err := errors.Join(m.Load(ctx, c, all, func() error { return h.compare(m, loaded) }), m.Check(ctx))
		for i := range reads {
			if n := reads[i].Load(); n != 1 {
				t.Errorf("%s was read %d times", m.tensors[i].Name, n)
			}
		}
		return err
	})
}

func TestRowsCannotChangePlaces(t *testing.T) {
	a, b := []byte("one row"), []byte("another")
	if hashRow(0, a)+hashRow(1, b) == hashRow(0, b)+hashRow(1, a) {
		t.Error("the sum is the same")
	}
}
