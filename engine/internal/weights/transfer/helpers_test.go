package transfer

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const absent = "absent.gguf"

var small = checkpointtest.Spec{Width: 128, FeedForward: 192, Type: dtype.Q8_0}

// A cluster has a rank for each name of the model. Unless a test says otherwise
// each has a host, node0 and up, and a cache of its own.
type cluster struct {
	t                    *testing.T
	names, hosts, caches []string
	quant                dtype.Type
	truth                string // the path of what all ranks should read
	noEager              bool

	// What rank 0 heard during the last start.
	sent    map[string]int64
	notices []string
}

func newCluster(t *testing.T, names ...string) *cluster {
	k := &cluster{t: t, names: names}
	for r, name := range names {
		k.hosts, k.caches = append(k.hosts, fmt.Sprint("node", r)), append(k.caches, t.TempDir())
		if k.truth == "" && name != absent {
			k.truth = name
		}
	}
	return k
}

// withContext carries the names of the hosts to rankstest.
type withContext struct {
	testing.TB
	ctx context.Context
}

func (w withContext) Context() context.Context { return w.ctx }

// run opens the model on each rank and does work with it. It returns their errors.
func (k *cluster) run(work func(context.Context, *ranks.Comm, *Model) error) []error {
	k.t.Helper()
	k.sent, k.notices = map[string]int64{}, nil
	errs := make([]error, len(k.names))
	ctx := override.With(k.t.Context(), override.Settings{Host: func(r int) string { return k.hosts[r] }, NoEager: k.noEager})
	rankstest.Run(withContext{k.t, ctx}, len(k.names), nil, func(ctx context.Context, c *ranks.Comm) error {
		m, err := Open(ctx, c, k.names[c.Rank()], Options{
			Quant: k.quant, Cache: k.caches[c.Rank()],
			Notice: func(text string) { k.notices = append(k.notices, text) },
			Transfer: func(host string, done, total int64) {
				if done == total {
					k.sent[host] += total
				}
			},
		})
		if err == nil {
			defer m.Close()
			err = work(ctx, c, m)
		}
		errs[c.Rank()] = err
		return collectives.Barrier(ctx, c) // no failure harms the caller's Comm
	})
	return errs
}

func (k *cluster) mustRun(work func(context.Context, *ranks.Comm, *Model) error) {
	k.t.Helper()
	for r, err := range k.run(work) {
		if err != nil {
			k.t.Fatalf("rank %d: %v", r, err)
		}
	}
}

// load fetches an even share, and compares it with the truth.
func (k *cluster) load(ctx context.Context, c *ranks.Comm, m *Model) error {
	return k.fetch(ctx, c, m, evenShare(m.Checkpoint, c.Rank(), c.Size()))
}

func (k *cluster) fetch(ctx context.Context, c *ranks.Comm, m *Model, parts []checkpoint.Part) error {
	if err := m.fetch(ctx, c, parts); err != nil {
		return err
	}
	return k.compare(m, parts)
}

func (k *cluster) compare(m *Model, parts []checkpoint.Part) error {
	truth := k.openTruth()
	file, want, err := models.Open(k.truth)
	if err != nil {
		return err
	}
	defer file.Close()
	if !reflect.DeepEqual(m.Blocks, want) || m.Checkpoint.Name != truth.Name {
		return fmt.Errorf("the model is %+v, want %+v", m.Blocks, want)
	}
	for _, part := range parts {
		got, err := readPart(m.Checkpoint, part)
		if want, _ := readPart(truth, part); err != nil || !bytes.Equal(got, want) {
			return fmt.Errorf("%+v is not what the file has (error: %w)", part, err)
		}
	}
	return nil
}

func (k *cluster) openTruth() *checkpoint.Checkpoint {
	truth, _, err := models.Open(k.truth)
	if err == nil && k.quant != dtype.F32 {
		err = truth.Quantise(k.quant)
	}
	if err != nil {
		k.t.Fatal(err)
	}
	k.t.Cleanup(func() { truth.Close() })
	return truth
}

// start loads, and checks how many bytes each rank's host was sent.
func (k *cluster) start(want ...int64) {
	k.t.Helper()
	k.mustRun(k.load)
	k.wantSent(want...)
}

func (k *cluster) wantSent(want ...int64) {
	k.t.Helper()
	for r, bytes := range want {
		if got := k.sent[k.hosts[r]]; got != bytes {
			k.t.Errorf("%s was sent %d bytes, want %d", k.hosts[r], got, bytes)
		}
	}
}

func (k *cluster) wantNotice(phrases ...string) {
	k.t.Helper()
	if len(k.notices) != min(1, len(phrases)) || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(k.notices[0], p) }) {
		k.t.Errorf("the notices are %q, want %q", k.notices, phrases)
	}
}

// fails checks that every rank is told the same cause.
func (k *cluster) fails(work func(context.Context, *ranks.Comm, *Model) error, phrases ...string) {
	k.t.Helper()
	for r, err := range k.run(work) {
		if err == nil || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
			k.t.Errorf("rank %d got %v, want %q", r, err, phrases)
		}
	}
}

// share returns the size of a rank's even share.
func (k *cluster) share(rank int) (size int64) {
	truth := k.openTruth()
	for _, part := range evenShare(truth, rank, len(k.names)) {
		size += int64(part.Rows.Len() * tensorNamed(truth, part.Tensor).Type.RowBytes(part.Cols.Len()))
	}
	return size
}

func (k *cluster) cached(rank int, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(k.caches[rank], "weights-v1", "*", pattern))
	return paths
}

// evenShare splits as tensor parallelism does: by rows, by columns, or not at all.
func evenShare(c *checkpoint.Checkpoint, rank, size int) (parts []checkpoint.Part) {
	slice := func(total, unit int) interval.Range {
		return interval.Range{Lo: total / unit * rank / size, Hi: total / unit * (rank + 1) / size}.Times(unit)
	}
	for _, t := range c.Tensors() {
		part := checkpoint.Part{Tensor: t.Name, Rows: interval.Range{Hi: t.Rows}, Cols: interval.Range{Hi: t.Cols}}
		if strings.Contains(t.Name, "attn_output") || strings.Contains(t.Name, "ffn_down") {
			part.Cols = slice(t.Cols, t.Type.BlockSize())
		} else if t.Rows > 1 {
			part.Rows = slice(t.Rows, 1)
		}
		parts = append(parts, part)
	}
	return parts
}

func tensorNamed(c *checkpoint.Checkpoint, name string) checkpoint.Tensor {
	all := c.Tensors()
	return all[slices.IndexFunc(all, func(t checkpoint.Tensor) bool { return t.Name == name })]
}

// readPart reads as the engine does: whole rows at once, and others one by one.
func readPart(c *checkpoint.Checkpoint, part checkpoint.Part) ([]byte, error) {
	t := tensorNamed(c, part.Tensor)
	stride, width := t.Type.RowBytes(t.Cols), t.Type.RowBytes(part.Cols.Len())
	data := make([]byte, part.Rows.Len()*width)
	if width == stride {
		width = len(data)
	}
	for row := 0; row*width < len(data); row++ {
		if _, err := t.Data.ReadAt(data[row*width:][:width], int64((part.Rows.Lo+row)*stride+t.Type.RowBytes(part.Cols.Lo))); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// flip changes one byte of a file, counted from its end, and hides that from
// its size and its time of modification. It returns the file's size.
func flip(t *testing.T, path string, fromEnd int) int64 {
	t.Helper()
	info, _ := os.Stat(path)
	data, err := os.ReadFile(path)
	must(t, err)
	data[len(data)-fromEnd] ^= 1
	must(t, os.WriteFile(path, data, 0o600))
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	return info.Size()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
