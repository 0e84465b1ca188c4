package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan/plantest"
	"github.com/goclust/goclust/engine/internal/interval"
)

const gib = 1 << 30

// mistral is near enough to its Q4_K_M file.
var mistral = plantest.Llama{
	Layers: 32, Width: 4096, Heads: 32, KVHeads: 8, HeadDim: 128, FeedForward: 14336, Vocab: 32000, Block: 256, BytesPerWeight: 0.6,
}.Shape()

var gigabit = Link{60e-6, 1 / 117e6}

func boards(n int, free float64, link Link) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("rank ", i), Host: fmt.Sprint("board", i), Free: free, Read: 10e9, Multiply: 80e9, Link: link}
	}
	nodes[0].Link = Link{}
	return nodes
}

func choose(t *testing.T, r Request) *Plan {
	t.Helper()
	p, err := Choose(r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func checkTiling(t *testing.T, what string, parts []interval.Range, total, unit int) {
	t.Helper()
	owners := make([]int, total)
	for _, p := range parts {
		if p.Len() > 0 && p.Lo%unit != 0 {
			t.Fatalf("%s: %v cuts a block of %d", what, p, unit)
		}
		for i := p.Lo; i < p.Hi; i++ {
			owners[i]++
		}
	}
	if slices.Min(owners) != 1 || slices.Max(owners) != 1 {
		t.Fatalf("%s: %v do not hold each of %d once", what, parts, total)
	}
}

func checkStage(t *testing.T, s plantest.Llama, shares []Share, byExperts bool) {
	t.Helper()
	var heads, feedForward, experts []interval.Range
	for r, share := range shares {
		own, hidden := share.Portions[0], share.Portions[1]
		heads, feedForward, experts = append(heads, own.Units), append(feedForward, hidden.Units), append(experts, hidden.Held)
		if share.Layers != shares[0].Layers || share.Layers.Len() == 0 {
			t.Fatalf("a stage's ranks have layers %v and %v", shares[0].Layers, share.Layers)
		}
		if own.Units.Len() == 0 && len(shares) <= s.Heads {
			t.Fatalf("%+v: rank %d of %d has no head", s, r, len(shares))
		}
	}
	checkTiling(t, "heads", heads, s.Heads, 1)
	if byExperts {
		checkTiling(t, "experts", experts, s.Experts, 1)
	} else {
		checkTiling(t, "feed-forward", feedForward, s.FeedForward, s.Block)
	}
}

func TestPlansHoldEverythingOnceAndFit(t *testing.T) {
	rng, planned := rand.New(rand.NewPCG(1, 1)), 0
	for range 1000 {
		kv, block := 1+rng.IntN(9), []int{1, 32, 256}[rng.IntN(3)]
		llama := plantest.Llama{
			Width: 4096, Heads: kv * (1 + rng.IntN(8)), KVHeads: kv, HeadDim: 8 << rng.IntN(5), Vocab: 1 + rng.IntN(999), Block: block,
			FeedForward: block * (1 + rng.IntN(60)), Experts: rng.IntN(2) * (2 + rng.IntN(9)), Active: 2, Layers: 1 + rng.IntN(12), BytesPerWeight: 2,
		}
		s := llama.Shape()
		s.TiedLayers = rng.IntN(2) * rng.IntN(llama.Layers)
		r := Request{Shape: s, Nodes: boards(1+rng.IntN(12), 0, gigabit), Context: 1 << rng.IntN(18)}
		r.Split = []string{Auto, Tensor, Pipeline, Expert}[rng.IntN(3+min(1, llama.Experts))]
		for i := range r.Nodes {
			n := &r.Nodes[i]
			n.Host, n.Read, n.Free = fmt.Sprint(rng.IntN(9)), n.Read*(0.3+rng.Float64()), 100e6+s.Bytes()*4*rng.Float64()/float64(len(r.Nodes))
		}
		p, err := Choose(r)
		if errors.Is(err, ErrNoRoom) {
			continue
		}
		planned++
		var layers, vocab []interval.Range
		for _, stage := range p.Stages {
			var shares []Share
			for _, rank := range stage {
				shares = append(shares, p.Shares[rank])
			}
			checkStage(t, llama, shares, p.ByExperts)
			layers = append(layers, shares[0].Layers)
		}
		for rank, share := range p.Shares {
			vocab = append(vocab, share.Vocab)
			if need := share.WeightBytes + share.WorkBytes + share.StateBytes; need > r.Nodes[rank].Free {
				t.Fatalf("rank %d needs %g of %g bytes", rank, need, r.Nodes[rank].Free)
			}
			if share.Layers.Len() == 0 && r.Split != Auto {
				t.Fatalf("a %s split leaves rank %d idle", r.Split, rank)
			}
		}
		if last := layers[len(layers)-1]; last.Len() <= s.TiedLayers {
			t.Fatalf("the last stage has layers %v, and %d are tied to the one before", last, s.TiedLayers)
		}
		checkTiling(t, "layers", layers, len(s.Layers), 1)
		checkTiling(t, "vocabulary", vocab, s.Vocab, 1)
		if p.Context > r.Context || p.Context < min(r.Context, 1024) || p.CacheTokens < p.Context || !p.Budget.Holds(p.State.Least(p.Context)) {
			t.Fatalf("a context of %d in a cache of %d, for %d", p.Context, p.CacheTokens, r.Context)
		}
	}
	if planned < 800 {
		t.Errorf("only %d fit", planned)
	}
}

func TestMistralOnThreeRanks(t *testing.T) {
	want := [][3]int{{12, 3, 18 * 256}, {12, 3, 19 * 256}, {8, 2, 19 * 256}}
	for r, s := range choose(t, Request{Shape: mistral, Nodes: boards(3, 4*gib, gigabit), Split: Tensor, Context: 512}).Shares {
		if got := [3]int{s.Portions[0].Units.Len(), s.Portions[0].Groups().Len(), s.Portions[1].Units.Len()}; got != want[r] {
			t.Errorf("rank %d has heads, KV heads and feed-forward %v, want %v", r, got, want[r])
		}
	}
}

func TestAutoSuitsTheCluster(t *testing.T) {
	wifi, memory := Link{3e-3, 1 / 5e6}, Link{1e-6, 1 / 4e9}
	for name, c := range map[string]struct {
		nodes  []Node
		change func(nodes []Node)
		split  string
		shares []float64 // of the weights
	}{
		"equal boards": {boards(4, 2*gib, gigabit), nil, Tensor, []float64{.25, .25, .25, .25}},
		"noisy speeds": {boards(2, 8*gib, gigabit), func(n []Node) { n[1].Read *= 1.15 }, Tensor, []float64{.5, .5}},
		"one at half speed": {boards(2, 8*gib, gigabit), func(n []Node) { n[1].Read, n[1].Multiply = n[1].Read/2, n[1].Multiply/2 },
			Tensor, []float64{.667, .333}},
		"one short of memory":   {boards(3, 8*gib, gigabit), func(n []Node) { n[1].Free = 0.7 * gib }, Tensor, []float64{.43, .14, .43}},
		"one on a slow link":    {boards(3, 8*gib, gigabit), func(n []Node) { n[1].Link, n[1].Read = wifi, 3e9 }, Tensor, []float64{.5, 0, .5}},
		"a feeble first rank":   {boards(2, 8*gib, gigabit), func(n []Node) { n[0].Read, n[0].Multiply = 1e8, 1e9 }, Tensor, []float64{0, 1}},
		"small boards by radio": {boards(4, 2*gib, wifi), nil, Pipeline, []float64{.25, .25, .25, .25}},
		"one host's cores":      {boards(2, 8*gib, memory), func(n []Node) { n[1].Host, n[0].Cores, n[1].Cores = n[0].Host, 1, 1 }, Tensor, []float64{1, 0}},
		"two hosts by radio": {boards(4, 2*gib, wifi), func(n []Node) {
			n[1].Host, n[1].Link, n[3].Host, n[3].Link = n[0].Host, memory, n[2].Host, memory
		}, "pipeline and tensor", []float64{.25, .25, .25, .25}},
	} {
		if c.change != nil {
			c.change(c.nodes)
		}
		p := choose(t, Request{Shape: mistral, Nodes: c.nodes, Split: Auto, Context: 4096})
		for rank, want := range c.shares {
			if got := p.Shares[rank].WeightBytes / mistral.Bytes(); p.Split() != c.split || got < want-0.04 || got > want+0.04 {
				t.Errorf("%s: rank %d has %.2f of a %s split, want %.2f of a %s one", name, rank, got, p.Split(), want, c.split)
			}
		}
	}
}

func TestLastLayoutStandsUnlessClearlyWorse(t *testing.T) {
	r := Request{Shape: mistral, Nodes: boards(2, 8*gib, gigabit), Split: Auto, Context: 4096}
	first := choose(t, r)
	for name, c := range map[string]struct {
		speed, free float64
		last        Layout
		kept        bool
	}{
		"a little slower": {0.8, 8 * gib, first.Layout, true},
		"far slower":      {0.5, 8 * gib, first.Layout, false},
		"too full":        {1, 2 * gib, first.Layout, false},
		"damaged":         {1, 8 * gib, Layout{Stages: [][]int{{0, 2}}, Weights: []float64{1, 1}}, false},
		"no weights":      {1, 8 * gib, Layout{Stages: [][]int{{0, 1}}}, false},
	} {
		r.Nodes, r.Last = boards(2, 8*gib, gigabit), &c.last
		r.Nodes[1].Read, r.Nodes[1].Multiply, r.Nodes[1].Free = c.speed*r.Nodes[1].Read, c.speed*r.Nodes[1].Multiply, c.free
		if kept := reflect.DeepEqual(choose(t, r).Layout, c.last); kept != c.kept {
			t.Errorf("%s: kept is %t", name, kept)
		}
	}
}

func TestHugeContextIsCutUnlessAskedFor(t *testing.T) {
	r := Request{Shape: mistral, Nodes: boards(4, 1.5*gib, gigabit), Split: Auto, Context: 1 << 24}
	if p := choose(t, r); p.Context < 4096 || p.Context > 16384 {
		t.Errorf("a context of %d", p.Context)
	}
	r.Exact = true
	if _, err := Choose(r); !errors.Is(err, ErrNoRoom) || !strings.Contains(err.Error(), "16777216 tokens") {
		t.Errorf("got %v", err)
	}
}

func TestRefusalNamesRankNeedAndFree(t *testing.T) {
	nodes := boards(2, 8*gib, gigabit)
	nodes[1].Free = 100 << 20
	_, err := Choose(Request{Shape: mistral, Nodes: nodes, Split: Tensor, Context: 4096})
	if !errors.Is(err, ErrNoRoom) || !strings.Contains(err.Error(), "rank 1 needs") || !strings.Contains(err.Error(), "has 100 MiB free") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkChooseFor256Ranks(b *testing.B) {
	large := plantest.Llama{
		Width: 8192, Heads: 64, KVHeads: 8, HeadDim: 128, FeedForward: 2048, Vocab: 152000,
		Block: 256, Experts: 128, Active: 8, Layers: 94, BytesPerWeight: 0.6,
	}.Shape()
	for _, room := range []float64{8, 1.5, 0.9} {
		b.Run(fmt.Sprint(room, " times the memory"), func(b *testing.B) {
			rng, nodes := rand.New(rand.NewPCG(1, 1)), boards(256, 0, gigabit)
			for i := range nodes {
				n := &nodes[i]
				n.Free, n.Read, n.Link.PerByte = room*large.Bytes()/256*(0.5+rng.Float64()), n.Read*(0.3+rng.Float64()), n.Link.PerByte*(1+rng.Float64())
			}
			for b.Loop() {
				_, _ = Choose(Request{Shape: large, Nodes: nodes, Split: Auto, Context: 8192})
			}
		})
	}
}
