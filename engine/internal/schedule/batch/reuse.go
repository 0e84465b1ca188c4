package batch

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/nn/state"
)

// Finished texts keep their caches until the room is needed. Windows and recurrent
// states cannot go far back, so for those a prompt also leaves snapshots: caches of
// its beginning, where a later prompt is likely to part from it.

const (
	// leastReused tokens are worth copying a page for.
	leastReused = 8
	// A chat's next prompt repeats this one but for its last few tokens, which open the answer.
	promptSlack = 8
	// Snapshots are taken this far from the end of a prompt, and each further one
	// snapshotRatio times as far. So what is computed again is at most a few times what has changed.
	nearestSnapshot, snapshotRatio = 64, 4
)

// A match is the cache from which a sequence can start furthest on.
type match struct {
	source *cache
	kept   *keptCache // if it is one
	length int
	common int // the most tokens that any cache shares with it, even one that cannot go back there
}

func (t *Table[T]) findMatch(s *Sequence[T]) match {
	m := match{length: leastReused - 1}
	if !s.Shares {
		return m
	}
	consider := func(c *cache, k *keptCache, common int) {
		common = s.resumable(common)
		m.common = max(m.common, common)
		// The step will change a recurrent state in place, after a fork has copied it.
		changing := c.fed && t.layout.Has[state.Recurrent]
		if common > m.length && common >= c.state.Earliest() && !changing {
			m.source, m.kept, m.length = c, k, common
		}
	}
	tokens := s.tokens[:min(len(s.tokens)-1, s.output)]
	own := newText(s.Salt, tokens)
	for _, k := range t.kept {
		if s.sharesWith(k.salt) {
			consider(&k.cache, k, own.common(k.text))
		}
	}
	for _, other := range t.running {
		if other.Shares && s.sharesWith(other.Salt) && other.state != nil {
			consider(&other.cache, nil, CommonPrefix(other.tokens[:other.settled], tokens))
		}
	}
	return m
}

// Reusable returns about how many of a prompt's tokens are cached.
func (t *Table[T]) Reusable(tokens []int32, salt string) int {
	if m := t.findMatch(&Sequence[T]{Shares: true, Salt: salt, tokens: tokens, output: len(tokens)}); m.source != nil {
		return m.length
	}
	return 0
}

// open gives a sequence a cache if it has none.
func (t *Table[T]) open(s *Sequence[T]) {
	if s.state != nil {
		return
	}
	m := t.findMatch(s)
	t.fork(&s.cache, m.source, m.length)
	if !s.answered {
		s.Reused = s.cached
	}
	s.turn = turn{conversation: s.id, number: s.id}
	if k := m.kept; k != nil {
		t.resume(s, k)
	}
	// Where two texts have parted, as after a system prompt, others will.
	s.lastSnapshot, s.snapshotAt = s.cached, 0
	s.parting = m.common >= s.cached+nearestSnapshot
	if s.parting {
		s.snapshotAt = m.common
	}
}

// resume notes that a sequence has started from a kept cache.
func (t *Table[T]) resume(s *Sequence[T], k *keptCache) {
	switch {
	case t.layout.Rewinds(): // then a conversation leaves little that it does not share
	case k.parting:
		k.turn, s.since = turn{}, s.cached
	default:
		s.conversation, s.since = k.conversation, min(k.since, s.cached)
	}
	t.touch(k)
	t.kept = append(slices.DeleteFunc(t.kept, func(other *keptCache) bool { return other == k }), k)
}

// fork gives c the first n tokens of source, or none of a nil one.
func (t *Table[T]) fork(c, source *cache, n int) {
	t.lastID++
	c.id = t.lastID
	if source == nil {
		c.state, c.headFrom = t.pool.NewSequence(), 0
		return
	}
	c.state, c.cached, c.settled = source.state.Fork(n), n, n
	c.headFrom = source.headFrom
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
	if wanted && s.cached >= leastReused && s.cached != s.lastSnapshot && s.ahead == 0 {
		k := &keptCache{snapshot: true, parting: s.parting && s.snapshotAt == s.cached}
		t.fork(&k.cache, &s.cache, s.cached)
		t.keep(s, k)
		s.lastSnapshot = s.cached
	}
	if s.snapshotAt <= s.cached {
		s.snapshotAt, s.parting = 0, false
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
