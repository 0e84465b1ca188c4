package plan

import (
	"slices"
	"testing"
)

func TestAFurtherRankIsUsedOnlyForAGain(t *testing.T) {
	wifi, fast := Link{3e-3, 1 / 5e6}, Link{5e-6, 1 / 3e9}
	for name, c := range map[string]struct {
		split   string
		free    float64 // of the two that work
		context int
		third   func(*Node)
		used    bool
	}{
		"an equal":             {Auto, 8 * gib, 4096, func(*Node) {}, true},
		"a slow one":           {Auto, 8 * gib, 4096, func(n *Node) { n.Read, n.Multiply = n.Read/20, n.Multiply/20 }, false},
		"a distant one":        {Auto, 8 * gib, 4096, func(n *Node) { n.Link = wifi }, false},
		"a full one":           {Auto, 8 * gib, 4096, func(n *Node) { n.Free = 1 << 20 }, false},
		"room for the context": {Auto, 2.2 * gib, 4096, func(n *Node) { n.Link = wifi }, true},
		"a named split":        {Tensor, 8 * gib, 4096, func(n *Node) { n.Link = wifi }, true},
		"named, but full":      {Tensor, 8 * gib, 4096, func(n *Node) { n.Free = 1 << 20 }, false},
	} {
		r := Request{Shape: mistral, Nodes: boards(3, c.free, fast), Split: c.split, Context: c.context}
		r.Nodes[2].Optional = true
		c.third(&r.Nodes[2])
		two := r
		two.Nodes = r.Nodes[:2]
		p := Improve(r, choose(t, two).Renumber([]int{0, 1}, 3))
		if used := p != nil; used != c.used || used && !slices.Contains(p.Ranks(), 2) {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestAHostThatWorkedWorksAgain(t *testing.T) {
	slight := 0
	for speed := 0.02; speed < 1; speed *= 1.1 {
		r := Request{Shape: mistral, Nodes: boards(3, 8*gib, Link{5e-6, 1 / 3e9}), Split: Auto, Context: 4096}
		r.Nodes[2].Read *= speed
		r.Nodes[2].Multiply *= speed
		first, two := choose(t, r), r
		two.Nodes = r.Nodes[:2]
		without := choose(t, two).Renumber([]int{0, 1}, 3)
		worked := slices.Contains(first.Ranks(), 2)
		if worked && Improve(r, without) == nil {
			slight++
		}
		r.Last = &first.Layout
		if again := Improve(r, without); worked != (again != nil) || worked && !slices.Equal(again.Weights, first.Weights) {
			t.Errorf("at %.2f of the others' speed, %+v has become %+v", speed, first.Layout, again)
		}
	}
	if slight == 0 {
		t.Error("no host's gain was too slight for a stranger")
	}
}

func TestANamedSplitLeavesOutOnlyOptionalRanksThatLackRoom(t *testing.T) {
	for _, split := range []string{Tensor, Pipeline} {
		r := Request{Shape: mistral, Nodes: boards(5, 8*gib, gigabit), Split: split, Context: 4096}
		r.Nodes[1].Optional, r.Nodes[2].Optional, r.Nodes[2].Free = true, true, 1<<20
		if got := choose(t, r).Ranks(); !slices.Equal(got, []int{0, 1, 3, 4}) {
			t.Errorf("%s uses %v", split, got)
		}
		r.Nodes[2].Optional = false
		if _, err := Choose(r); err == nil {
			t.Errorf("%s does without a rank that was named", split)
		}
	}
}
