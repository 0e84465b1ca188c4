package plan

import (
	"math/rand/v2"
	"testing"
)

// fillsInTurn reports whether the model fits if each rank takes what whole layers it can.
func fillsInTurn(r Request) bool {
	p := newPlanner(r)
	p.context = r.Context
	whole := p.shares(Layout{Stages: [][]int{{0}}, Weights: []float64{1}})[0]
	left := float64(len(r.Shape.Layers))
	layer := (p.need(whole) - whole.WorkBytes - r.Shape.OutputBytes) / left
	for _, n := range r.Nodes {
		room := n.Free - whole.WorkBytes
		if room >= left*layer+r.Shape.OutputBytes {
			return true
		}
		left -= min(left-1, float64(int(max(0, room)/layer)))
	}
	return false
}

func TestLogitsTakeRoom(t *testing.T) {
	wide := mistral
	wide.Vocab = 256000
	work := func(s Shape) (first, second float64) {
		p, err := Choose(Request{Shape: s, Nodes: boards(2, 7<<30, gigabit), Split: Tensor, Context: 1024})
		if err != nil {
			t.Fatal(err)
		}
		return p.Shares[0].WorkBytes, p.Shares[1].WorkBytes
	}
	first, second := work(mistral)
	wideFirst, wideSecond := work(wide)
	rows := float64(4 * logitRows * (wide.Vocab - mistral.Vocab))
	if wideSecond-second != rows || wideFirst-first != 3*rows {
		t.Errorf("the ranks need %g and %g bytes more, where the logits are %g more", wideFirst-first, wideSecond-second, rows)
	}
}

func TestDraftLeavesMostOfTheMemory(t *testing.T) {
	p, err := Choose(Request{Shape: mistral, Nodes: boards(1, 24<<30, gigabit), Split: Auto, Context: 32768, Draft: true})
	if err != nil {
		t.Fatal(err)
	}
	if s := p.Shares[0]; s.TokenBytes*float64(p.CacheTokens) > s.FreeBytes/10 || p.Context < 4096 {
		t.Errorf("it may cache %d tokens, in contexts of %d", p.CacheTokens, p.Context)
	}
}

func TestWhatAPlainPipelineHoldsIsNotRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, split := range []string{Auto, Pipeline} {
		tried := 0
		for range 200 {
			r := Request{Shape: mistral, Nodes: boards(2+rng.IntN(7), 0, gigabit), Split: split, Context: 1024}
			total := 0.0
			for i := range r.Nodes {
				n := &r.Nodes[i]
				n.Free, n.Read = 0.15+rng.Float64(), n.Read*(0.3+rng.Float64())
				total += n.Free
			}
			scale := mistral.Bytes() * (1.05 + 0.3*rng.Float64()) / total
			for i := range r.Nodes {
				r.Nodes[i].Free = 200e6 + r.Nodes[i].Free*scale*0.9
			}
			if !fillsInTurn(r) {
				continue
			}
			tried++
			if _, err := Choose(r); err != nil {
				t.Errorf("%s: %v", split, err)
			}
		}
		if tried < 100 {
			t.Errorf("%s: only %d clusters had room", split, tried)
		}
	}
}
