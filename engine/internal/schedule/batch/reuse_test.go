package batch

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

var (
	full      = state.Layout{Has: [state.Kinds]bool{state.Full: true}}
	windowed  = state.Layout{Has: [state.Kinds]bool{state.Full: true, state.Window: true}, Window: 200}
	recurrent = state.Layout{Has: [state.Kinds]bool{state.Full: true, state.Recurrent: true}}
)

// units is a budget in which every kind's unit has the same size.
func units(n int) state.Budget {
	return state.Budget{{Unit: state.UnitBytes{1, 1, 1}, Bytes: float64(n)}}
}

func randomText(seed uint64, n int) []int32 {
	rng, tokens := rand.New(rand.NewPCG(seed, 0)), make([]int32, n)
	for i := range tokens {
		tokens[i] = rng.Int32()
	}
	return tokens
}

// converse computes a prompt and so many tokens of an answer, and returns how many it reused.
func converse(table *Table[int], prompt []int32, answer int) int {
	s := &Sequence[int]{Shares: true}
	table.Add(s)
	defer table.Remove(s)
	for tokens := prompt; s.Len() < len(prompt)+answer; tokens = []int32{-1} {
		s.Ask(Request{First: s.Len(), Tokens: tokens, Outputs: 1})
		for table.Next(new(Step[int])) {
		}
		s.Answer()
	}
	return s.Reused
}

func TestAChangedEndCostsLittleMoreThanItself(t *testing.T) {
	long := randomText(1, 20000)
	for _, layout := range []state.Layout{full, windowed, recurrent} {
		for _, changed := range []int{1, promptSlack, 9, 100, 700, 3000} {
			var table Table[int]
			table.Reset(layout, units(1000), 1)
			converse(&table, long, 600)
			same := len(long) - changed
			most := snapshotRatio*max(changed, nearestSnapshot) + backend.MaxBatch
			if changed <= promptSlack || layout.Rewinds() {
				most = 0
			}
			if again := same - converse(&table, slices.Concat(long[:same], randomText(2, 50)), 1); again < 0 || again > most {
				t.Errorf("%+v: with the last %d changed, %d are computed again", layout, changed, again)
			}
			// Now there is a snapshot just where they part.
			if again := same - converse(&table, slices.Concat(long[:same], randomText(3, 50)), 1); again >= nearestSnapshot {
				t.Errorf("%+v: the second time that the last %d are changed, %d are computed again", layout, changed, again)
			}
		}
	}
}

func TestShortTextsDoNotEvictALongOne(t *testing.T) {
	long := randomText(1, 3000)
	for _, layout := range []state.Layout{full, windowed, recurrent} {
		// The first has room for all, and the second for a quarter of the short ones.
		for _, room := range []int{1 << 20, 200} {
			var table Table[int]
			table.Reset(layout, units(room), 1)
			converse(&table, long, 1)
			for i := range uint64(700) {
				converse(&table, randomText(2+i, 20), 2)
			}
			if reused := converse(&table, long, 1); reused != len(long)-1 {
				t.Errorf("%+v with room for %d: %d tokens are reused", layout, room, reused)
			}
			if reused := converse(&table, randomText(2, 20), 1); (reused > 0) != (room > 200) {
				t.Errorf("%+v with room for %d: %d tokens of the first short text are reused", layout, room, reused)
			}
		}
	}
}

func TestAStaleLongTextGoesInTheEnd(t *testing.T) {
	var table Table[int]
	table.Reset(full, units(30), 1)
	converse(&table, randomText(1, 3000), 1)
	for i := range uint64(1000) {
		converse(&table, randomText(2+i, 20), 1)
	}
	if _, kept := table.Usage(); kept > 30*21 {
		t.Errorf("%d tokens are kept", kept)
	}
}

func TestAWindowHoldsOnlyItsWindow(t *testing.T) {
	var table Table[int]
	var s Sequence[int]
	table.Reset(windowed, units(1000), 1)
	table.Add(&s)
	for _, n := range []int{5000, 1, 1} {
		s.Ask(Request{First: s.Len(), Tokens: randomText(1, n), Outputs: 1})
		for table.Next(new(Step[int])) {
		}
		s.Answer()
	}
	if got, want := table.pool.Used(), (state.Amount{state.Full: 40, state.Window: 3}); got != want {
		t.Errorf("it holds %v, want %v", got, want)
	}
}

func TestOneConversationsSnapshotsDoNotEvictAnother(t *testing.T) {
	var table Table[int]
	// As for Qwen3.5-9B in 3 GiB.
	table.Reset(recurrent, state.Budget{{Unit: state.UnitBytes{state.Full: 4, state.Recurrent: 70}, Bytes: 3 << 10}}, 1)
	other, chat := randomText(1, 8000), randomText(2, 2000)
	converse(&table, other, 5)
	for turn := range uint64(100) {
		if reused := converse(&table, chat, 30); turn > 0 && len(chat)-reused > 300+4 {
			t.Fatalf("turn %d reuses %d tokens of %d", turn, reused, len(chat))
		}
		// The template rewrites the start of the answer.
		chat = slices.Concat(chat[:len(chat)-4], randomText(3+turn, 300))
	}
	if reused := converse(&table, other, 1); reused != len(other)-1 {
		t.Errorf("%d tokens of the other chat are reused", reused)
	}
	if reused := converse(&table, slices.Concat(chat[:len(chat)-3000], other[:9]), 1); len(chat)-reused > 8*3000 {
		t.Errorf("with ten turns taken back, %d tokens of %d are reused", reused, len(chat))
	}
}

func TestTextsHaveTheirCommonPrefix(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		a, b := make([]int32, rng.IntN(400)), make([]int32, 1+rng.IntN(400))
		b[rng.IntN(len(b))] = rng.Int32N(2)
		if got, want := newText("", a).common(newText("", b)), CommonPrefix(a, b); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
}
