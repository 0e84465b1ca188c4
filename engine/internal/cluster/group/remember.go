package group

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/weights/store"
)

// Rank 0 keeps the layout of each model on each list of hosts, so that noise in
// the next survey moves no weights. One that cannot be read or written costs only
// that.

// layoutFolder names the version of the format, which is plan.Layout in JSON.
const layoutFolder = "plans-v1"

// mostLayouts are kept, of all models together, since hosts come and go in many combinations.
const mostLayouts = 256

// choose plans with the last layout in mind, and keeps the new one.
func choose(modelID string, r plan.Request) (*plan.Plan, error) {
	keep := recall(modelID, &r)
	p, err := plan.Choose(r)
	keep(p)
	return p, err
}

// improve is choose for a model that runs. It returns nil if the current layout is to stand.
func improve(modelID string, r plan.Request, current plan.Layout) *plan.Plan {
	keep := recall(modelID, &r)
	p := plan.Improve(r, current)
	keep(p)
	return p
}

// recall gives a request its last layout, and returns a function that keeps the next.
func recall(modelID string, r *plan.Request) (keep func(*plan.Plan)) {
	root, err := store.Dir()
	if err != nil || len(r.Nodes) == 1 {
		return func(*plan.Plan) {}
	}
	key := fmt.Appendln(nil, modelID, r.Split)
	for _, n := range r.Nodes {
		key = fmt.Appendln(key, n.Host)
	}
	path := filepath.Join(root, layoutFolder, fmt.Sprintf("%.16x.json", sha256.Sum256(key)))
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &r.Last) != nil {
		r.Last = nil
	}
	return func(p *plan.Plan) {
		switch {
		case p == nil:
		case reflect.DeepEqual(r.Last, &p.Layout):
			_ = os.Chtimes(path, time.Time{}, time.Now())
		case saveLayout(path, p.Layout) == nil && r.Last == nil:
			pruneLayouts(filepath.Dir(path))
		}
	}
}

// pruneLayouts removes those that have gone unused for longest.
func pruneLayouts(dir string) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= mostLayouts {
		return
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files[min(len(files), mostLayouts):] {
		_ = os.Remove(filepath.Join(dir, file.Name()))
	}
}

func saveLayout(path string, l plan.Layout) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(l), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
