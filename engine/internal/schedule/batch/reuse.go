package batch

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/engine/internal/nn/state"
)

// Finished texts keep their caches until the room is needed. Windows and recurrent
// states cannot go far back, so for those a prompt also leaves snapshots: caches of
// its beginning, where a later prompt is likely to part from it.

const (
	// leastReused tokens are worth copying a page for.
	leastReused = 8
	// mostKept bounds the search for a prefix.
	mostKept = 2048
	// A chat's next prompt repeats this one but for its last few tokens, which open the answer.
	promptSlack = 8
	// Snapshots are taken this far from the end of a prompt, and each further one
	// snapshotRatio times as far. So what is computed again is at most a few times what has changed.
	nearestSnapshot, snapshotRatio = 64, 4
	// A kept cache outlasts shorter ones that are more recent, up to this length.
	longEnough = 1024
)

// A keptCache belongs to no sequence.
type keptCache struct {
	cache
	salt     string
	snapshot bool
	worth    int64 // the least goes first
}

// keep takes over a cache, and drops those that it makes needless.
func (t *Table[T]) keep(k *keptCache) {
	t.kept = slices.DeleteFunc(t.kept, func(old *keptCache) bool {
		covered := old.salt == k.salt && old.cached <= k.cached && k.state.Earliest() <= old.state.Earliest() &&
			slices.Equal(old.tokens[:old.cached], k.tokens[:old.cached])
		if covered {
			t.release(&old.cache)
		}
		return covered
	})
	if len(t.kept) == mostKept {
		t.evictKept()
	}
	t.touch(k)
	t.kept = append(t.kept, k)
}

// touch values a cache by the tokens that it saves, above the last one evicted. So
// many short texts push out each other, and a long one only once it has gone stale.
func (t *Table[T]) touch(k *keptCache) { k.worth = t.evictedWorth + int64(min(k.cached, longEnough)) }

func (t *Table[T]) evictKept() {
	least := slices.MinFunc(t.kept, func(a, b *keptCache) int { return cmp.Compare(a.worth, b.worth) })
	t.evictedWorth = least.worth
	t.release(&least.cache)
	t.kept = slices.DeleteFunc(t.kept, func(k *keptCache) bool { return k == least })
}

// open gives a sequence a cache if it has none, from the longest prefix at which another can resume.
func (t *Table[T]) open(s *Sequence[T]) {
	if s.state != nil {
		return
	}
	var source *cache
	var from *keptCache
	text, longest, common := s.tokens[:len(s.tokens)-max(1, s.request.Outputs)], leastReused-1, 0
	consider := func(c *cache, k *keptCache) {
		n := CommonPrefix(c.tokens[:c.settled], text)
		common = max(common, n)
		// The step will change a recurrent state in place, after a fork has copied it.
		if n > longest && n >= c.state.Earliest() && (!c.fed || !t.layout.Has[state.Recurrent]) {
			source, from, longest = c, k, n
		}
	}
	for _, k := range t.kept {
		if s.sharesWith(k.salt) {
			consider(&k.cache, k)
		}
	}
	for _, other := range t.running {
		if other.Shares && s.sharesWith(other.Salt) && other.state != nil {
			consider(&other.cache, nil)
		}
	}
	t.fork(&s.cache, source, longest)
	if from != nil {
		t.touch(from)
		t.kept = append(slices.DeleteFunc(t.kept, func(k *keptCache) bool { return k == from }), from)
	}
	if !s.answered {
		s.Reused = s.cached
	}
	// Where two texts have parted, as after a system prompt, others will.
	s.lastSnapshot, s.snapshotAt = s.cached, 0
	if common >= s.cached+nearestSnapshot {
		s.snapshotAt = common
	}
}

// fork gives c the first n tokens of source, or none of a nil one.
func (t *Table[T]) fork(c, source *cache, n int) {
	t.lastID++
	c.id = t.lastID
	if source == nil {
		c.state = t.pool.NewSequence()
		return
	}
	c.state, c.cached, c.settled = source.state.Fork(n), n, n
	t.ops = append(t.ops, state.Op{Kind: state.Fork, Cache: c.id, From: source.id, Position: int32(n)})
}

func (t *Table[T]) takesSnapshots(s *Sequence[T]) bool { return s.Shares && !t.layout.Rewinds() }

// snapshot keeps what a sequence has now, if a later prompt may want it and the next
// n tokens would put it out of reach. It returns how many of those may go in one step.
func (t *Table[T]) snapshot(s *Sequence[T], n int) int {
	if !t.takesSnapshots(s) {
		return n
	}
	if s.snapshotAt > s.cached {
		n = min(n, s.snapshotAt-s.cached)
	}
	wanted := s.snapshotAt > 0 && s.snapshotAt <= s.cached
	for distance := nearestSnapshot; distance <= s.remaining() && !s.answered; distance *= snapshotRatio {
		wanted = wanted || s.remaining()-n < distance
	}
	if wanted && s.cached >= leastReused && s.cached != s.lastSnapshot {
		k := &keptCache{cache: cache{tokens: slices.Clone(s.tokens[:s.cached])}, salt: s.Salt, snapshot: true}
		t.fork(&k.cache, &s.cache, s.cached)
		t.keep(k)
		s.lastSnapshot = s.cached
	}
	if s.snapshotAt <= s.cached {
		s.snapshotAt = 0
	}
	return n
}

// firm returns the position that a sequence must be able to go back to after its request.
func (t *Table[T]) firm(s *Sequence[T]) int {
	firm := len(s.tokens) - s.request.Tentative
	if !s.answered && t.takesSnapshots(s) {
		firm -= promptSlack
	}
	return firm
}
