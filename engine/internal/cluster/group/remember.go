package group

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/weights/store"
)

// Rank 0 keeps the layout of each model on each list of hosts, so that noise in
// the next survey moves no weights. One that cannot be read or written costs only
// that.

// layoutFolder names the version of the format, which is plan.Layout in JSON.
const layoutFolder = "plans-v1"

// choose plans with the last layout in mind, and keeps the new one.
func choose(modelID string, r plan.Request) (*plan.Plan, error) {
	root, err := store.Dir()
	if err != nil || len(r.Nodes) == 1 {
		return plan.Choose(r)
	}
	key := fmt.Appendln(nil, modelID, r.Split)
	for _, n := range r.Nodes {
		key = fmt.Appendln(key, n.Host)
	}
	path := filepath.Join(root, layoutFolder, fmt.Sprintf("%.16x.json", sha256.Sum256(key)))
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &r.Last) != nil {
		r.Last = nil
	}
	p, err := plan.Choose(r)
	if err == nil && !reflect.DeepEqual(r.Last, &p.Layout) {
		_ = saveLayout(path, p.Layout)
	}
	return p, err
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
