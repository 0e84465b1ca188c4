package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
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
	work := func(answers, extraRows int) (first, second float64) {
		p, err := Choose(Request{Shape: mistral, Nodes: boards(2, 7<<30, gigabit), Split: Tensor, Context: 1024, Answers: answers, ExtraRows: extraRows})
		if err != nil || p.Answers != answers {
			t.Fatalf("got %+v, %v", p, err)
		}
		return p.Shares[0].WorkBytes, p.Shares[1].WorkBytes
	}
	first, second := work(16, 0)
	moreFirst, moreSecond := work(116, 0)
	// Each rank has half of a row twice. Rank 0 also has it as received, as kept,
	// and seven times that to sample from.
	rows := float64(100 * 4 * mistral.Vocab)
	if moreSecond-second != rows || moreFirst-first != 10*rows {
		t.Errorf("the ranks need %g and %g bytes more, where the logits are %g more", moreFirst-first, moreSecond-second, rows)
	}
	if guessing, _ := work(100, 3); guessing-3*rows != moreFirst-0.16*10*rows {
		t.Errorf("with guesses, rank 0 needs %g bytes", guessing)
	}
}

func TestSpareMemoryAllowsMoreAnswers(t *testing.T) {
	last := 0
	for _, spare := range []float64{300e6, 1e9, 8e9} {
		r := Request{Shape: mistral, Nodes: boards(1, mistral.Bytes()+spare, gigabit), Split: Auto, Context: 1024}
		p, err := Choose(r)
		if err != nil || p.Answers <= last || p.Answers < usualAnswers {
			t.Fatalf("with %g bytes to spare: %+v, %v", spare, p, err)
		}
		s, planner := p.Shares[0], newPlanner(r)
		more := planner.logitBytes(&s, p.Answers) - planner.logitBytes(&s, usualAnswers)
		if all := s.WeightBytes + s.WorkBytes + more + s.StateBytes; all > s.FreeBytes {
			t.Errorf("%d answers make it %g bytes of %g", p.Answers, all, s.FreeBytes)
		}
		last = p.Answers
	}
	if last != MaxAnswers {
		t.Errorf("ample memory allows %d answers", last)
	}
}

func TestDraftLeavesMostOfTheMemory(t *testing.T) {
	p, err := Choose(Request{Shape: mistral, Nodes: boards(1, 24<<30, gigabit), Split: Auto, Context: 32768, Draft: true})
	if err != nil {
		t.Fatal(err)
	}
	if s := p.Shares[0]; s.StateBytes > s.FreeBytes/10 || p.Context < 4096 {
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

func TestAContextThatIsCutLeavesRoomForSnapshots(t *testing.T) {
	hybrid := mistral
	hybrid.State.Has[state.Recurrent] = true
	hybrid.Layers = slices.Repeat([]nn.LayerShape{{Cost: nn.Cost{State: state.UnitBytes{state.Recurrent: 2 << 20}}}}, len(mistral.Layers))
	p := choose(t, Request{Shape: hybrid, Nodes: boards(1, 8*gib, gigabit), Split: Auto, Context: 1 << 20})
	need := p.State.Least(p.Context)
	if !p.Budget.Holds(need.Plus(state.Amount{state.Recurrent: 3})) || p.Budget.Holds(need.Plus(state.Amount{state.Recurrent: 5})) {
		t.Errorf("a context of %d in %+v", p.Context, p.Budget)
	}
}
