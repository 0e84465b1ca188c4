// Package batch decides what each step of a model computes: which sequences'
// tokens go together, whose caches serve again, and whose give way when memory
// is short. It does no I/O, and is not safe for concurrent use.
package batch

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
)

const (
	// mostRunning sequences may have a cache. Later ones wait for one of those to end.
	mostRunning = 256
	// mostKept finished sequences keep theirs, for prompts that begin alike.
	mostKept = 16
	// MaxOps bounds a step: each cache is at most released, forked and fed.
	MaxOps = 4 * (mostRunning + mostKept)

	// A request for up to shortFeed tokens is decoding, and goes first.
	shortFeed = 16
	// besideDecoding is the tokens of prompts in a step that others wait for.
	besideDecoding = 32
	// A sequence that asks for nothing in so many steps for each stage has paused.
	// One that is only late, such as for its draft, misses fewer.
	pausedAfter = 4
	// leastReused tokens are worth copying a page for.
	leastReused = 8
)

// An Op is one thing that every rank does in a step.
type Op struct {
	Kind, Cache int32
	From        int32 // the cache that a fork starts from
	Position    int32 // of a feed's first token, or the length of a fork
	Count       int32 // of a feed's tokens
	Outputs     int32 // how many of the last of those get logits
	Keep        int32 // how many of the largest logits matter, or 0 for all
}

// The kinds of Op.
const (
	Feed int32 = iota
	Fork
	Release
)

// A Step is ops in order, with the tokens of its feeds.
type Step[T any] struct {
	Ops    []Op
	Tokens []int32
	Feeds  []Delivery[T] // for each feed
}

// A Delivery says where a feed's logits belong.
type Delivery[T any] struct {
	To       *Sequence[T]
	FirstRow int  // among all those asked for
	Last     bool // it completes the request
}

// A Sequence is one text.
type Sequence[T any] struct {
	Owner T
	// Shares says that it may use the caches of other sequences with its Salt,
	// and they its own.
	Shares bool
	Salt   string
	// Reused is how many tokens of its first request were cached already.
	Reused int

	tokens        []int32
	outputs, keep int
	asking        bool // has a request that is not yet answered
	issued        bool // all of that request is in steps
	answered      bool // ever
	missed        int  // steps since its answer

	id     int32
	pages  *kvcache.Sequence // nil without a cache
	cached int               // tokens
	// settled is how many of those were computed before the step being formed,
	// and fed says that the step holds more.
	settled int
	fed     bool
}

// Len returns the number of tokens.
func (s *Sequence[T]) Len() int { return len(s.tokens) }

// Ask replaces the tokens from index first on, and asks for logits after the
// last outputs of the new ones.
func (s *Sequence[T]) Ask(first int, tokens []int32, outputs, keep int) {
	s.tokens, s.cached = append(s.tokens[:first], tokens...), min(s.cached, first)
	s.outputs, s.keep, s.asking, s.issued, s.missed = outputs, keep, true, false, 0
}

// Answer records that the last feed of the request is complete, and reports
// whether the sequence is still there to be told.
func (s *Sequence[T]) Answer() bool {
	wanted := s.asking
	s.asking, s.answered = false, true
	return wanted
}

func (s *Sequence[T]) waits() bool { return s.asking && !s.issued }

// sharesWith guards every comparison of two texts. Whatever depends on one, be
// it only a time, tells the owner of each about the other.
func (s *Sequence[T]) sharesWith(other *Sequence[T]) bool {
	return s.Shares && other.Shares && s.Salt == other.Salt
}

func (s *Sequence[T]) remaining() int { return len(s.tokens) - s.cached }

// A Table is all the sequences of a model. It mirrors the ranks' caches in
// pages that hold nothing.
type Table[T any] struct {
	pool          *kvcache.Pool
	capacity      int // pages
	stages        int
	running, kept []*Sequence[T] // oldest first
	ops           []Op           // for the next step
	lastID        int32
}

// Reset starts afresh with empty caches for so many tokens. Requests that have
// no answer are computed again, from their tokens.
func (t *Table[T]) Reset(cacheTokens, stages int) {
	t.pool, t.capacity, t.stages = kvcache.NewPool(kvcache.Shape{}), cacheTokens/kvcache.PageTokens, stages
	t.kept, t.ops = nil, nil
	for _, s := range t.running {
		s.pages, s.cached, s.issued = nil, 0, false
	}
}

// Running returns the sequences between Add and Remove.
func (t *Table[T]) Running() []*Sequence[T] { return t.running }

// Active returns how many of the running sequences have not paused.
func (t *Table[T]) Active() (n int) {
	for _, s := range t.running {
		if !t.paused(s) {
			n++
		}
	}
	return n
}

func (t *Table[T]) paused(s *Sequence[T]) bool { return s.missed >= pausedAfter*t.stages }

// Usage returns the tokens that running and finished sequences have cached.
func (t *Table[T]) Usage() (running, kept int) {
	for _, s := range t.running {
		running += s.cached
	}
	for _, s := range t.kept {
		kept += s.cached
	}
	return running, kept
}

// Add makes a sequence the youngest.
func (t *Table[T]) Add(s *Sequence[T]) { t.running = append(t.running, s) }

// Remove ends a sequence. Its cache may stay until the room is needed.
func (t *Table[T]) Remove(s *Sequence[T]) {
	t.running = slices.DeleteFunc(t.running, func(r *Sequence[T]) bool { return r == s })
	s.asking = false
	if !s.Shares || s.cached < leastReused {
		t.release(s)
		return
	}
	t.kept = slices.DeleteFunc(t.kept, func(old *Sequence[T]) bool {
		covered := s.sharesWith(old) && CommonPrefix(old.tokens[:old.cached], s.tokens[:s.cached]) == old.cached
		if covered {
			t.release(old)
		}
		return covered
	})
	t.kept = append(t.kept, s)
	if len(t.kept) > mostKept {
		t.dropOldestKept()
	}
}

func (t *Table[T]) dropOldestKept() {
	t.release(t.kept[0])
	t.kept = slices.Delete(t.kept, 0, 1)
}

func (t *Table[T]) release(s *Sequence[T]) {
	if s.pages != nil {
		s.pages.Free()
		s.pages, s.cached, s.settled = nil, 0, 0
		t.ops = append(t.ops, Op{Kind: Release, Cache: s.id})
	}
}

// Waiting reports whether some request is not yet all in steps.
func (t *Table[T]) Waiting() bool { return slices.ContainsFunc(t.running, (*Sequence[T]).waits) }

// EvictAbsent takes the caches of the sequences that ask for nothing, for when
// Next has found no room for those that do. It reports whether there were any.
func (t *Table[T]) EvictAbsent() (evicted bool) {
	for _, s := range t.running {
		if !s.asking && s.pages != nil {
			t.release(s)
			evicted = true
		}
	}
	return evicted
}

// Next forms a step, and reports whether there is anything in it.
func (t *Table[T]) Next(step *Step[T]) bool {
	step.Tokens, step.Feeds = step.Tokens[:0], step.Feeds[:0]
	running, decoding := t.running[:min(len(t.running), mostRunning)], 0
	for _, s := range t.kept {
		s.settled, s.fed = s.cached, false
	}
	for _, s := range running {
		s.settled, s.fed = s.cached, false
		if s.answered && s.pages != nil && s.remaining() <= shortFeed && !t.paused(s) {
			decoding++
		}
	}
	// In a pipeline each stage should have some of the decoding to work on. The
	// end of a prompt takes none of those places, which older sequences would fill.
	places := (decoding + t.stages - 1) / t.stages
	for i, s := range running {
		if !s.waits() || s.pages == nil || s.remaining() > shortFeed || s.answered && places == 0 {
			continue
		}
		// No one overtakes a sequence that waits for memory, here or below: it
		// would take their pages back in every step, and the steps would never cease.
		if !t.makeRoom(s) {
			running = running[:i]
			break
		}
		t.feed(step, s, plan.MaxBatch-len(step.Tokens))
		if s.answered {
			places--
		}
	}
	room := plan.MaxBatch - len(step.Tokens)
	if decoding > 0 {
		room = min(room, besideDecoding)
	}
	for _, s := range running {
		if !s.waits() || s.fed || s.pages != nil && s.remaining() <= shortFeed || room <= 0 {
			continue
		}
		t.open(s)
		if !t.makeRoom(s) {
			break
		}
		room = min(room, plan.MicroBatch(len(s.tokens)-s.Reused, t.stages))
		room -= t.feed(step, s, room)
	}
	for _, s := range t.running {
		if !s.asking && len(step.Feeds) > 0 {
			s.missed++
		}
	}
	step.Ops, t.ops = t.ops, step.Ops[:0]
	return len(step.Ops) > 0
}

// open gives a sequence a cache if it has none, from the longest common prefix.
func (t *Table[T]) open(s *Sequence[T]) {
	if s.pages != nil {
		return
	}
	t.lastID++
	s.id, s.pages = t.lastID, t.pool.NewSequence()
	var source *Sequence[T]
	longest := leastReused - 1
	for _, other := range slices.Concat(t.kept, t.running) {
		if !s.sharesWith(other) || other.pages == nil {
			continue
		}
		if n := CommonPrefix(other.tokens[:other.settled], s.tokens[:len(s.tokens)-max(1, s.outputs)]); n > longest {
			source, longest = other, n
		}
	}
	if source == nil {
		return
	}
	s.pages, s.cached, s.settled = source.pages.Fork(longest), longest, longest
	t.ops = append(t.ops, Op{Kind: Fork, Cache: s.id, From: source.id, Position: int32(longest)})
	if !s.answered {
		s.Reused = longest
	}
	if i := slices.Index(t.kept, source); i >= 0 {
		t.kept = append(slices.Delete(t.kept, i, i+1), source)
	}
}

// makeRoom frees pages for the rest of a request: those of finished sequences,
// then of younger ones. So the oldest always gets on.
func (t *Table[T]) makeRoom(s *Sequence[T]) bool {
	youngest := min(len(t.running), mostRunning) - 1
	for t.pool.Used()+s.pages.Cost(s.cached, s.remaining()) > t.capacity {
		if len(t.kept) > 0 {
			t.dropOldestKept()
			continue
		}
		victim := t.running[youngest]
		if victim == s {
			return false
		}
		youngest--
		if !victim.fed {
			t.release(victim)
		}
	}
	return true
}

// feed adds up to most tokens of a request to a step, and returns how many.
func (t *Table[T]) feed(step *Step[T], s *Sequence[T], most int) int {
	n := min(most, s.remaining())
	if n == 0 {
		return 0
	}
	_ = s.pages.Prepare(s.cached, n) // empty pages take no memory
	end, firstOutput := s.cached+n, len(s.tokens)-s.outputs
	outputs := max(0, end-max(s.cached, firstOutput))
	t.ops = append(t.ops, Op{Kind: Feed, Cache: s.id, Position: int32(s.cached), Count: int32(n), Outputs: int32(outputs), Keep: int32(s.keep)})
	step.Tokens = append(step.Tokens, s.tokens[s.cached:end]...)
	s.cached, s.fed, s.issued = end, true, end == len(s.tokens)
	step.Feeds = append(step.Feeds, Delivery[T]{s, max(0, end-outputs-firstOutput), s.issued})
	return n
}

// CommonPrefix returns how many tokens two texts begin with alike.
func CommonPrefix(a, b []int32) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}
