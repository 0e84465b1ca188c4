package transfer

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// The first release wrote testdata/stored: a model, and the cache of a rank 0 that
// was sent half of it. Never write it again: a new format gets a new sample beside it.
const storedModel, storedCache = "testdata/stored/model.gguf", "testdata/stored/cache"

func filesUnder(t *testing.T, root string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[path] = info
		}
		return err
	}))
	return files
}

func TestStoredCacheStillServes(t *testing.T) {
	k := newCluster(t, absent, storedModel)
	must(t, os.CopyFS(k.caches[0], os.DirFS(storedCache)))
	before := filesUnder(t, k.caches[0])
	k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		if err := k.load(ctx, c, m); err != nil {
			return err
		}
		_, err := m.Checkpoint.Tokenizer()
		return err
	})
	k.wantSent(0, 0)
	k.wantNotice()
	if after := filesUnder(t, k.caches[0]); !maps.EqualFunc(before, after, os.SameFile) {
		t.Errorf("files were written again: %v became %v", before, after)
	}
	models, err := store.List(k.caches[0])
	if err != nil || len(models) != 1 || models[0].Name != k.openTruth().Name || models[0].Bytes < k.share(0) {
		t.Errorf("the list is %+v, with error %v", models, err)
	}
}

// A real stamp depends on the host, so the sample has the stamp 1.
func TestStoredSumsAreStillKnown(t *testing.T) {
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS(storedCache)))
	models, err := store.List(root)
	if err != nil || len(models) != 1 {
		t.Fatalf("the list is %+v, with error %v", models, err)
	}
	folder, err := store.Open(t.Context(), root, models[0].ID, models[0].Name)
	must(t, err)
	defer folder.Close()
	sums := folder.Sums(1)
	defer sums.Close()
	for tensor, want := range []uint64{0x0123456789abcdef, 0xfedcba9876543210} {
		if got, _ := sums.Get(store.Range{Tensor: tensor, Rows: interval.Range{Lo: 16, Hi: 32}, Cols: interval.Range{Hi: 64}}, dtype.Q8_0); got != want {
			t.Errorf("tensor %d has the checksum %x, want %x", tensor, got, want)
		}
	}
}
