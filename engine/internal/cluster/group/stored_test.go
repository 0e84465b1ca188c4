package group

import (
	"os"
	"reflect"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
)

// The first release wrote testdata/stored. Never write it again: a new format gets
// a new sample beside it.
func TestStoredLayoutIsStillFound(t *testing.T) {
	cache := t.TempDir()
	if err := os.CopyFS(cache, os.DirFS("testdata/stored")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCLUST_CACHE", cache)
	// By itself, this survey would give the second rank less.
	p, err := choose("712cb5d1eee282d4", plan.Request{
		Split: plan.Auto, Context: 8,
		Shape: shape,
		Nodes: []plan.Node{
			{Host: "a", Free: 1e10, Read: 1e10, Multiply: 1e10},
			{Host: "b", Free: 1e10, Read: 0.8e10, Multiply: 0.8e10, Link: plan.Link{PerByte: 1 / 450e6}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := (plan.Layout{Stages: [][]int{{0, 1}}, Weights: []float64{1, 1}, SlowLink: true}); !reflect.DeepEqual(p.Layout, want) {
		t.Errorf("got %+v, want %+v", p.Layout, want)
	}
}
