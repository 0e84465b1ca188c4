package plan

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan/plantest"
)

// kimi has about the experts of Kimi K2, in 580 GB.
var kimi = plantest.Llama{
	Layers: 61, Width: 7168, Heads: 64, KVHeads: 8, HeadDim: 128, FeedForward: 2048, Vocab: 163840, Block: 256,
	Experts: 384, Active: 8, BytesPerWeight: 0.5625,
}.Shape()

func chooseForKimi(t *testing.T, split string, change func([]Node), gib ...float64) *Plan {
	t.Helper()
	nodes := boards(len(gib), 0, gigabit)
	for i := range nodes {
		nodes[i].Free = gib[i] * (1 << 30)
	}
	if change != nil {
		change(nodes)
	}
	p, err := Choose(Request{Shape: kimi, Nodes: nodes, Split: split, Context: 32768})
	if err != nil {
		t.Fatal(err)
	}
	for rank, s := range p.Shares {
		if used := s.WeightBytes + s.WorkBytes + s.StateBytes; used > nodes[rank].Free {
			t.Errorf("%s: rank %d uses %g bytes of %g", split, rank, used, nodes[rank].Free)
		}
	}
	return p
}

func TestExpertsThatDoNotFitStayOnDisk(t *testing.T) {
	for _, split := range []string{Auto, Tensor, Pipeline, Expert} {
		p := chooseForKimi(t, split, nil, 128, 64, 64)
		inMemory := kimi.Bytes() - p.Paging.Bytes
		if part := float64(p.Paging.OnDisk) / float64(p.Paging.Experts); inMemory < 0.85*(256<<30) || math.Abs(part-0.58) > 0.03 || p.Paging.Experts != 61*384 || p.Context < UsualContext {
			t.Errorf("%s: got %+v and a context of %d", split, p.Paging, p.Context)
		}
		if p := chooseForKimi(t, split, nil, 300, 150, 150); p.Paging != (Paging{}) {
			t.Errorf("%s: with room for all, got %+v", split, p.Paging)
		}
	}
}

func TestTheDiskSetsTheSpeed(t *testing.T) {
	assumed := chooseForKimi(t, Auto, nil, 64)
	measured := chooseForKimi(t, Auto, func(n []Node) { n[0].Disk = 1e8 }, 64)
	bound := 1e8 / (measured.Paging.Bytes * 8 / 384)
	if assumed.Paging.Measured || !measured.Paging.Measured || measured.Decode > bound || measured.Decode < 0.9*bound || assumed.Decode < 5*bound {
		t.Errorf("got %g with %+v, and %g with %+v", assumed.Decode, assumed.Paging, measured.Decode, measured.Paging)
	}
}

func TestASlowDiskPutsMoreOfAPromptBesideDecoding(t *testing.T) {
	beside := func(disk, gib float64) int {
		return chooseForKimi(t, Auto, func(n []Node) { n[0].Disk = disk }, gib).Pace.Beside()
	}
	if held, fast, slow := beside(1e8, 700), beside(1e11, 64), beside(1e8, 64); held != usualBeside || fast <= held || slow <= fast {
		t.Errorf("got %d tokens in memory, %d with a fast disk and %d with a slow one", held, fast, slow)
	}
}

func TestOnlyTheCPUPages(t *testing.T) {
	p := chooseForKimi(t, Pipeline, func(n []Node) { n[1].GPU = true }, 64, 64)
	if p.Shares[0].ExpertRoom == 0 || p.Shares[1].ExpertRoom > 0 {
		t.Errorf("got %+v", p.Shares)
	}
	for want, node := range map[string]Node{"--device cpu": {Free: 64 << 30, GPU: true}, "even with": {Free: 4 << 30}} {
		if _, err := Choose(Request{Shape: kimi, Nodes: []Node{node}, Split: Auto, Context: 4096}); !errors.Is(err, ErrNoRoom) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
