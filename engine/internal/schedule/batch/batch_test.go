package batch

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A client is a sequence's owner, which knows what its cache should hold.
type client struct {
	Sequence[*client]
	text          []int32
	asking        bool
	outputs, rows int
}

// reset gives a table a plain cache of so many tokens.
func reset[T any](table *Table[T], tokens, stages int) {
	table.Reset(state.Layout{Has: [state.Kinds]bool{state.Full: true}}, state.Budget{{Unit: state.UnitBytes{state.Full: backend.PageTokens}, Bytes: float64(tokens)}}, stages)
	table.Pace = plan.Pace{Overhead: 1.5}
}

// apply plays a step on caches that hold the tokens themselves.
func apply(t *testing.T, caches map[int32][]int32, step *Step[*client]) {
	t.Helper()
	if len(step.Ops) > state.MaxOps || len(step.Tokens) > backend.MaxBatch {
		t.Fatalf("%d ops and %d tokens", len(step.Ops), len(step.Tokens))
	}
	tokens, feeds, computedTo := step.Tokens, step.Feeds, map[int32]int32{}
	for _, op := range step.Ops {
		computed, fed := computedTo[op.From]
		if _, again := computedTo[op.Cache]; again || op.Kind == state.Fork && fed && op.Position > computed {
			t.Fatalf("%+v needs what its step has yet to compute", op)
		}
		switch op.Kind {
		case state.Fork:
			caches[op.Cache] = slices.Clone(slices.Clip(caches[op.From])[:op.Position])
		case state.Release:
			delete(caches, op.Cache)
		case state.Feed:
			cache := slices.Concat(slices.Clip(caches[op.Cache])[:op.Position], tokens[:op.Count])
			d, c := feeds[0], feeds[0].To.Owner
			caches[op.Cache], computedTo[op.Cache], tokens, feeds = cache, op.Position, tokens[op.Count:], feeds[1:]
			if !slices.Equal(cache, c.text[:len(cache)]) || d.Last() != (len(cache) == len(c.text)) {
				t.Fatalf("after %+v the cache has %v of %v", op, cache, c.text)
			}
			if op.Outputs > 0 {
				if d.End != len(cache) || len(c.text)-c.outputs+c.rows != d.End-int(op.Outputs) {
					t.Fatalf("%+v follows %d rows of %d", op, c.rows, c.outputs)
				}
				c.rows += int(op.Outputs)
			}
			c.asking = !d.Last()
			d.Land()
			if c.asking != c.Asking() || !c.asking && c.rows != c.outputs {
				t.Fatalf("answered with %d rows of %d", c.rows, c.outputs)
			}
		}
	}
}

func TestEveryRequestIsAnsweredWithinMemory(t *testing.T) {
	const context = 600
	var finished, reusing [2]int // texts, by the seed's last bit
	for seed := range uint64(300) {
		rng, caches := rand.New(rand.NewPCG(seed, 0)), map[int32][]int32{}
		var table Table[*client]
		var step Step[*client]
		pages := backend.Pages(context) + 1 + rng.IntN(1+30*int(seed%2)) // every other seed has the least that a plan gives
		reset(&table, pages*backend.PageTokens, 1+rng.IntN(4))
		clients, reused := make([]*client, 1+rng.IntN(12)), 0
		for round := 0; round < 300 || table.Waiting(); round++ {
			for i, c := range clients {
				switch {
				case round >= 300 || rng.IntN(4) == 0:
				case c != nil && (rng.IntN(30) == 0 || len(c.text) > context-5):
					table.Remove(&c.Sequence)
					clients[i], reused = nil, reused+c.Reused
					finished[seed%2]++
					reusing[seed%2] += min(1, c.Reused)
				case c == nil:
					c = &client{text: make([]int32, 1+rng.IntN(context-10)), asking: true}
					c.text[rng.IntN(len(c.text))], c.outputs = 1, rng.IntN(min(len(c.text), 70)+1)
					c.Owner, c.Shares, clients[i] = c, rng.IntN(5) > 0, c
					table.Add(&c.Sequence)
					c.Ask(Request{Tokens: c.text, Outputs: c.outputs})
				case !c.asking:
					first, more := max(0, len(c.text)-rng.IntN(3)), []int32{rng.Int32N(2), 2, 3}[:1+rng.IntN(3)]
					c.text, c.asking, c.outputs, c.rows = append(c.text[:first], more...), true, len(more), 0
					c.Ask(Request{First: first, Tokens: more, Outputs: len(more)})
				}
			}
			if round < 300 && rng.IntN(100) == 0 {
				reset(&table, pages*backend.PageTokens, 1+rng.IntN(4))
				clear(caches)
			}
			if !table.Next(&step) {
				table.EvictAbsent()
			}
			apply(t, caches, &step)
			if table.pool.Used()[state.Full] > pages || round > 2000 {
				t.Fatalf("seed %d: %d pages of %d in round %d", seed, table.pool.Used()[state.Full], pages, round)
			}
		}
		// With the least memory it takes luck, so those seeds are judged together.
		if len(clients) > 3 && reused == 0 && seed%2 == 1 {
			t.Errorf("seed %d: nothing was reused", seed)
		}
		for len(table.running) > 0 {
			table.Remove(table.running[0])
		}
		for len(table.kept) > 0 {
			table.evictKept()
		}
		table.Next(&step)
		apply(t, caches, &step)
		if len(caches) != 0 || table.pool.Used()[state.Full] != 0 {
			t.Fatalf("seed %d: %d caches and %d pages are left", seed, len(caches), table.pool.Used()[state.Full])
		}
	}
	if reusing[0]*100 < finished[0]*19 || reusing[1]*100 < finished[1]*37 {
		t.Errorf("with the least memory and with more, %v of %v texts reused a prefix", reusing, finished)
	}
}

const besideDecoding = 32

func TestLongPromptDoesNotStallDecoding(t *testing.T) {
	var table Table[int]
	var step Step[int]
	var decoding, long Sequence[int]
	reset(&table, 1<<14, 1)
	table.Add(&long)
	table.Add(&decoding)
	decoding.Ask(Request{Tokens: []int32{1}, Outputs: 1})
	table.Next(&step)
	long.Ask(Request{Tokens: make([]int32, 1000), Outputs: 1})
	for n := 1; n < 10; n++ {
		decoding.Answer()
		decoding.Ask(Request{First: n, Tokens: []int32{1}, Outputs: 1})
		table.Next(&step)
		if len(step.Tokens) != 1+besideDecoding || step.Feeds[0].To != &decoding {
			t.Fatalf("step %d is %+v", n, step.Ops)
		}
	}
}

func TestDecodingDoesNotStallTheEndOfAPrompt(t *testing.T) {
	for stages := 1; stages <= 3; stages++ {
		for length := 1; length <= 100; length++ {
			var table Table[int]
			var step Step[int]
			var decoding, prompt Sequence[int]
			reset(&table, 1<<14, stages)
			table.Add(&decoding)
			table.Add(&prompt)
			decoding.Ask(Request{Tokens: []int32{1}, Outputs: 1})
			table.Next(&step)
			prompt.Ask(Request{Tokens: make([]int32, length), Outputs: 1})
			for n := 1; n <= 1+length/shortFeed; n++ {
				decoding.Answer()
				decoding.Ask(Request{First: n, Tokens: []int32{1}, Outputs: 1})
				table.Next(&step)
			}
			if table.Waiting() {
				t.Fatalf("%d stages: %d tokens of %d are still waiting", stages, prompt.remaining(), length)
			}
		}
	}
}

// The leader sleeps when there is nothing to evict, and would otherwise spin.
func TestEvictAbsentSaysWhetherItDid(t *testing.T) {
	var table Table[int]
	var absent Sequence[int]
	reset(&table, 1<<14, 1)
	table.Add(&absent)
	absent.Ask(Request{Tokens: []int32{1}, Outputs: 1})
	table.Next(new(Step[int]))
	asking := table.EvictAbsent()
	absent.Answer()
	if got := []bool{asking, table.EvictAbsent(), table.EvictAbsent()}; !slices.Equal(got, []bool{false, true, false}) {
		t.Errorf("got %v", got)
	}
}

// The leader evicts absent sequences only once steps cease. So a younger sequence
// must not keep them coming, by taking a cache that the waiting one takes back.
func TestStepsCeaseWhileDecodingWaitsForMemory(t *testing.T) {
	var table Table[int]
	var step Step[int]
	var absent Sequence[int]
	decoding, younger := Sequence[int]{Shares: true}, Sequence[int]{Shares: true}
	reset(&table, 2*backend.PageTokens, 1)
	for _, s := range []*Sequence[int]{&absent, &decoding} {
		table.Add(s)
		s.Ask(Request{Tokens: make([]int32, backend.PageTokens), Outputs: 1})
		for table.Next(&step) {
		}
		s.Answer()
	}
	decoding.Ask(Request{First: backend.PageTokens, Tokens: []int32{1}, Outputs: 1})
	table.Add(&younger)
	younger.Ask(Request{Tokens: make([]int32, 200), Outputs: 1})
	if table.Next(&step) {
		t.Fatalf("with no page free, the step is %+v", step.Ops)
	}
	if !table.EvictAbsent() || !table.Next(&step) || step.Feeds[0].To != &decoding {
		t.Errorf("after the eviction, the step is %+v", step.Ops)
	}
}

func TestTextsWithOtherSaltsAreNeverCompared(t *testing.T) {
	var table Table[int]
	var step Step[int]
	reset(&table, 1<<14, 1)
	compute := func(salt string, length int) *Sequence[int] {
		s := &Sequence[int]{Shares: true, Salt: salt}
		table.Add(s)
		s.Ask(Request{Tokens: make([]int32, length), Outputs: 1})
		for table.Next(&step) {
		}
		s.Answer()
		return s
	}
	ann := compute("ann", 100)
	whileRunning := compute("bob", 110)
	table.Remove(ann)
	table.Remove(whileRunning) // which covers all of the other
	got := []int{whileRunning.Reused, compute("", 120).Reused, compute("ann", 120).Reused}
	if want := []int{0, 0, 100}; !slices.Equal(got, want) {
		t.Errorf("reused %v, want %v", got, want)
	}
}

func TestPausedSequenceDoesNotSlowPrompts(t *testing.T) {
	for stages := 1; stages <= 3; stages++ {
		var table Table[int]
		var step Step[int]
		var paused, long Sequence[int]
		reset(&table, 1<<16, stages)
		table.Add(&paused)
		paused.Ask(Request{Tokens: []int32{1}, Outputs: 1})
		table.Next(&step)
		paused.Answer()
		table.Add(&long)
		long.Ask(Request{Tokens: make([]int32, 20000), Outputs: 1})
		table.Next(&step)
		if len(step.Tokens) != besideDecoding {
			t.Errorf("%d stages: one that is a step late must wait for %d tokens", stages, len(step.Tokens))
		}
		for range 20 {
			table.Next(&step)
		}
		if want := table.Pace.MicroBatch(long.Len(), stages); len(step.Tokens) != want {
			t.Errorf("%d stages: beside a paused sequence a step has %d tokens, want %d", stages, len(step.Tokens), want)
		}
		paused.Ask(Request{First: 1, Tokens: []int32{1}, Outputs: 1})
		table.Next(&step)
		if len(step.Tokens) != 1+besideDecoding {
			t.Errorf("%d stages: once it resumes, a step has %d tokens", stages, len(step.Tokens))
		}
	}
}

func TestPromptsThatWaitTogetherGoInLargerSteps(t *testing.T) {
	for prompts, want := range map[int]int{1: 16, 8: 56} {
		var table Table[int]
		var step Step[int]
		reset(&table, 1<<16, 2)
		for range prompts {
			s := new(Sequence[int])
			table.Add(s)
			s.Ask(Request{Tokens: make([]int32, 256), Outputs: 1})
		}
		table.Next(&step)
		if len(step.Tokens) != want {
			t.Errorf("%d prompts begin with a step of %d tokens, want %d", prompts, len(step.Tokens), want)
		}
	}
}
