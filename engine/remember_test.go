package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
)

func TestLayoutIsRemembered(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("GOCLUST_CACHE", cache)
	shape := plan.Shape{
		Width: 4096, Heads: 32, KVHeads: 32, HeadDim: 128, FeedForward: 8192, Vocab: 32000, AttentionBlock: 32, FeedForwardBlock: 32,
		Layers: []plan.LayerBytes{{Query: 1e9, FeedForward: 3e9}}, Quantised: true,
	}
	// second returns the share of a rank with this speed and link.
	second := func(model, host string, speed, bytesASecond float64) plan.Share {
		p, err := choose(model, plan.Request{Shape: shape, Split: plan.Auto, Context: 8, Nodes: []plan.Node{
			{Host: "a", Free: 1e10, Read: 1e10, Multiply: 1e10},
			{Host: host, Free: 1e10, Read: speed * 1e10, Multiply: speed * 1e10, Link: plan.Link{PerByte: 1 / bytesASecond}},
		}})
		if err != nil {
			t.Fatal(err)
		}
		return p.Shares[1]
	}
	first := second("m", "b", 1, 350e6)
	if again := second("m", "b", 0.8, 450e6); again != first || !first.Narrow {
		t.Errorf("noise turns %+v into %+v", first, again)
	}
	if second("other", "b", 0.8, 450e6) == first || second("m", "c", 0.8, 450e6) == first {
		t.Error("another model or host has the same layout")
	}
	if changed := second("m", "b", 0.4, 1e9); changed.Heads == first.Heads || changed.Narrow {
		t.Errorf("a real change gives %+v", changed)
	}
	files, _ := filepath.Glob(filepath.Join(cache, layoutFolder, "*"))
	for _, damage := range []string{"", "null", `{"stages": [[0, 1]], "weights": "x"}`, `{"stages": [[1], [7]], "weights": [1, 1]}`} {
		for _, file := range files {
			if err := os.WriteFile(file, []byte(damage), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := second("m", "b", 1, 100e6); len(files) != 3 || got != first {
			t.Errorf("with %q in %d files: %+v", damage, len(files), got)
		}
	}
}
