// Package batch decides what each step of a model computes: which sequences'
// tokens go together, whose caches serve again, and whose give way when memory
// is short. It does no I/O, and is not safe for concurrent use.
package batch

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

const (
	// mostRunning sequences may have a cache. Later ones wait for one of those to end.
	mostRunning = 256
	// A request for up to shortFeed tokens is decoding, and goes first.
	shortFeed = 16
	// A sequence that asks for nothing in so many steps for each stage has paused.
	// One that is only late, such as for its draft, misses fewer.
	pausedAfter = 4
)

// In a step, each cache that there was is at most released, and each running sequence
// is forked, takes a snapshot, is fed, and loses both again.
const _ = uint(state.MaxOps - (mostKept + 8*mostRunning + 1))

// A Step is ops in order, with the tokens of its feeds.
type Step[T any] struct {
	Ops []state.Op
	nn.Text
	Feeds []Delivery[T] // for each feed
}

// Empty keeps only its memory.
func (s *Step[T]) Empty() {
	clear(s.Inlays) // which hold images
	s.Ops, s.Tokens, s.Inlays, s.Preceding, s.Feeds = s.Ops[:0], s.Tokens[:0], s.Inlays[:0], s.Preceding[:0], s.Feeds[:0]
}

// A Table is all the sequences of a model. It mirrors the ranks' caches in
// units that hold nothing.
type Table[T any] struct {
	// Shared says that another model waits for the ranks, so steps should be short.
	Shared bool
	// ForHead is the part of a prompt that the model's draft head is told of.
	ForHead float64
	// Groups is among how many steps the decoding is divided.
	Groups int
	Pace   plan.Pace
	// TellOfLack is called for a sequence that begins to lack an image.
	TellOfLack func(T)

	layout state.Layout
	budget state.Budget
	stages int
	pool   *state.Pool

	running      []*Sequence[T] // oldest first
	kept         []*keptCache   // the last used last
	evictedWorth int64
	ops          []state.Op // for the next step
	lastID       int32
}

// Reset starts afresh with empty caches. Requests that have no answer are computed
// again, from their tokens.
func (t *Table[T]) Reset(layout state.Layout, budget state.Budget, stages int) {
	t.layout, t.budget, t.stages, t.pool = layout, budget, stages, state.NewPool(layout, [state.Kinds]int{}, nil)
	t.kept, t.ops, t.Groups = nil, nil, stages
	for _, s := range t.running {
		s.state, s.cached, s.issued, s.output, s.ahead = nil, 0, false, s.due, 0
	}
}

// Resize forms the step after which the ranks hold no more than a new budget. Finished
// texts give way first, and then the youngest. No step may be under way.
func (t *Table[T]) Resize(budget state.Budget, step *Step[T]) {
	t.budget = budget
	for len(t.kept) > 0 && !budget.Holds(t.pool.Used()) {
		t.evictKept()
	}
	for _, s := range slices.Backward(t.running) {
		if !budget.Holds(t.pool.Used()) {
			t.release(&s.cache)
		}
	}
	step.Empty()
	t.ops = append(t.ops, state.Op{Kind: state.Trim})
	step.Ops, t.ops = t.ops, step.Ops[:0]
}

// Running returns the sequences between Add and Remove.
func (t *Table[T]) Running() []*Sequence[T] { return t.running }

// Load returns how many of the running sequences are decoding, and whether a prompt waits for steps.
func (t *Table[T]) Load() (decoding int, prompts bool) {
	for _, s := range t.running {
		if s.answered && s.state != nil && s.remaining() <= shortFeed && !t.paused(s) {
			decoding++
		} else if s.waits() {
			prompts = true
		}
	}
	return decoding, prompts
}

func (t *Table[T]) paused(s *Sequence[T]) bool { return s.missed >= pausedAfter*t.Groups }

// Usage returns the tokens that running and finished sequences have cached.
func (t *Table[T]) Usage() (running, kept int) {
	for _, s := range t.running {
		running += s.cached
	}
	for _, k := range t.kept {
		if !k.snapshot {
			kept += k.cached
		}
	}
	// Texts that begin alike have those pages only once.
	used := t.pool.Used()
	return running, min(kept, backend.PageTokens*max(used[state.Full], used[state.Window]))
}

// Add makes a sequence the youngest.
func (t *Table[T]) Add(s *Sequence[T]) { t.running = append(t.running, s) }

// Remove ends a sequence. Its cache may stay until the room is needed.
func (t *Table[T]) Remove(s *Sequence[T]) {
	t.running = slices.DeleteFunc(t.running, func(r *Sequence[T]) bool { return r == s })
	s.Withdraw()
	if !s.Shares || s.cached < leastReused || s.cached < s.state.Earliest() {
		t.release(&s.cache)
		return
	}
	k := &keptCache{cache: s.cache}
	k.settled, k.fed = k.cached, false
	s.state, s.cached = nil, 0
	t.keep(s, k)
	t.supersede(s)
}

func (t *Table[T]) release(c *cache) {
	if c.state != nil {
		c.state.Free()
		c.state, c.cached, c.settled = nil, 0, 0
		t.ops = append(t.ops, state.Op{Kind: state.Release, Cache: c.id})
	}
}

// Waiting reports whether some request is not yet all in steps.
func (t *Table[T]) Waiting() bool { return slices.ContainsFunc(t.running, (*Sequence[T]).waits) }

// EvictAbsent takes the caches of the sequences that ask for nothing, for when
// Next has found no room for those that do. It reports whether there were any.
func (t *Table[T]) EvictAbsent() (evicted bool) {
	for _, s := range t.running {
		if !s.asking && s.state != nil {
			t.release(&s.cache)
			evicted = true
		}
	}
	return evicted
}

// begin starts on a step, and returns the sequences that may be in it.
func (t *Table[T]) begin(step *Step[T]) []*Sequence[T] {
	step.Empty()
	running := t.running[:min(len(t.running), mostRunning)]
	for _, s := range running {
		if s.state != nil && s.cached < s.state.Earliest() {
			t.release(&s.cache)
		}
		s.settled, s.fed = s.solid(), false
	}
	return running
}

// finish reports whether there is anything in it.
func (t *Table[T]) finish(step *Step[T]) bool {
	for _, s := range t.running {
		if !s.asking && len(step.Feeds) > 0 {
			s.missed++
		}
	}
	step.Ops, t.ops = t.ops, step.Ops[:0]
	return len(step.Ops) > 0
}

// Next forms a step, and reports whether there is anything in it.
func (t *Table[T]) Next(step *Step[T]) bool {
	running := t.begin(step)
	if t.feedMutual(step, running) {
		return t.finish(step)
	}
	decoding, _ := t.Load()
	// In a pipeline each stage should have some of the decoding to work on. The
	// end of a prompt takes none of those places, which older sequences would fill.
	places := (decoding + t.Groups - 1) / t.Groups
	for i, s := range running {
		if !s.waits() || s.state == nil || s.remaining() > shortFeed || s.runsAhead() || s.answered && places == 0 {
			continue
		}
		// No one overtakes a sequence that waits for memory, here or below: it
		// would take their pages back in every step, and the steps would never cease.
		if _, ok := t.feed(step, s, backend.MaxBatch-len(step.Tokens)); !ok {
			running = running[:i]
			break
		}
		if s.answered {
			places--
		}
	}
	// A prompt waits for the step's other tokens as it does for the weights.
	pace := t.Pace
	pace.Overhead += float64(len(step.Tokens))
	room := backend.MaxBatch - len(step.Tokens)
	if decoding > 0 || t.Shared {
		room = min(room, pace.Beside())
	}
	for _, s := range running {
		if !s.waits() || s.fed || s.runsAhead() || s.state != nil && s.remaining() <= shortFeed || room <= 0 {
			continue
		}
		t.open(s)
		room = min(room, pace.MicroBatch(promptTokens(running), t.stages))
		if len(step.Tokens) == 0 {
			room = max(room, s.atOnce())
		}
		n, ok := t.feed(step, s, room)
		if !ok {
			break
		}
		room -= n
	}
	return t.finish(step)
}

// promptTokens returns the length of all the prompts that are being fed or wait for that.
// A pipeline fills and drains once for them together.
func promptTokens[T any](running []*Sequence[T]) (n int) {
	for _, s := range running {
		if s.waits() {
			n += s.toCompute()
		}
	}
	return n
}

// makeRoom frees memory for the rest of a request: that of finished sequences,
// then of younger ones. So the oldest always gets on.
func (t *Table[T]) makeRoom(s *Sequence[T]) bool {
	youngest := min(len(t.running), mostRunning) - 1
	for !t.budget.Holds(t.pool.Used().Plus(s.need())) {
		if len(t.kept) > 0 {
			t.evictKept()
			continue
		}
		victim := t.running[youngest]
		if victim == s {
			return false
		}
		youngest--
		if !victim.fed {
			t.release(&victim.cache)
		}
	}
	return true
}

// feed adds up to most tokens of a request to a step, and returns how many, and
// whether there is memory for the request.
func (t *Table[T]) feed(step *Step[T], s *Sequence[T], most int) (n int, ok bool) {
	n = t.snapshot(s, t.feedable(s, min(most, s.remaining())))
	if !t.makeRoom(s) {
		return 0, false
	}
	if n == 0 {
		return 0, true
	}
	firm := t.firm(s)
	_ = s.state.Prepare(s.cached, n, firm) // empty units take no memory
	end := s.cached + n
	outputs := max(0, end-s.output)
	t.ops = append(t.ops, state.Op{
		Kind: state.Feed, Cache: s.id, Position: int32(s.cached), Count: int32(n), Firm: int32(firm), Outputs: int32(outputs), Keep: int32(s.request.Keep),
		Seen: int32(t.tellHead(s, n, outputs)),
	})
	step.Tokens, step.Preceding = append(step.Tokens, s.tokens[s.cached:end]...), append(step.Preceding, s.preceding())
	s.inlay(step, interval.Range{Lo: s.cached, Hi: end})
	s.cached, s.output, s.fed, s.issued = end, max(s.output, end), true, end == len(s.tokens)
	if s.issued && !s.answered {
		s.snapshotAt, s.parting = len(s.tokens)-s.request.Tentative, false // the end of the prompt
	}
	step.Feeds = append(step.Feeds, Delivery[T]{s, end, s.epoch})
	return n, true
}
