package engine

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/store"
)

// A CachedModel is what this host's cache holds of one model: the weights that
// it was sent, and checksums of its own copy. The cache is in GOCLUST_CACHE, or
// else under the user's cache directory.
type CachedModel struct {
	ID    string    `json:"id"`
	Name  string    `json:"name"`
	Path  string    `json:"path"` // of its folder
	Bytes int64     `json:"bytes"`
	Used  time.Time `json:"used"`
	Busy  bool      `json:"busy"` // a job has it open

	_ [0]func()
}

// CachedModels lists this host's cache, the last used first.
func CachedModels(ctx context.Context) ([]CachedModel, error) {
	root, err := cacheRoot(ctx)
	if err != nil {
		return nil, err
	}
	models, err := store.List(root)
	all := make([]CachedModel, len(models))
	for i, m := range models {
		all[i] = CachedModel{ID: m.ID, Name: m.Name, Path: m.Path, Bytes: m.Bytes, Used: m.Used, Busy: m.Busy}
	}
	return all, err
}

// PruneCache removes from this host's cache the files of a model that have gone
// unused for a time, or all of them if that is 0. It removes nothing while a job
// has the model open, and reports that as busy.
func PruneCache(ctx context.Context, id string, unused time.Duration) (freed int64, busy bool, err error) {
	root, err := cacheRoot(ctx)
	if err != nil {
		return 0, false, err
	}
	return store.Prune(root, id, unused)
}

// cacheRoot is the one look at ctx: work on a folder is short, and waits for no lock.
func cacheRoot(ctx context.Context) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return store.Dir()
}
