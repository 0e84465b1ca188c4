package batch

import (
	"cmp"
	"slices"
)

const (
	// mostKept bounds the search for a prefix.
	mostKept = 2048
	// A kept cache outlasts shorter ones that are more recent, up to this length.
	longEnough = 1024
)

// A keptCache belongs to no sequence.
type keptCache struct {
	cache
	turn
	text     text
	salt     string
	snapshot bool
	parting  bool  // it was taken where two texts have parted
	worth    int64 // the least goes first
}

// A turn places a sequence, and the caches that it leaves, in a conversation.
type turn struct {
	conversation, number int32
	since                int // the tokens that it has in common with other conversations
}

// keep takes over a cache of a sequence, and drops those that it makes needless.
func (t *Table[T]) keep(s *Sequence[T], k *keptCache) {
	k.turn, k.salt, k.text = s.turn, s.Salt, newText(s.Salt, s.tokens[:k.cached])
	t.kept = slices.DeleteFunc(t.kept, func(old *keptCache) bool {
		covered := old.salt == k.salt && k.state.Earliest() <= old.state.Earliest() && k.text.common(old.text) == old.cached
		if covered {
			k.since = min(k.since, old.since)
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
func (t *Table[T]) touch(k *keptCache) {
	k.worth = t.evictedWorth + int64(min(k.cached-k.since, longEnough))
}

// supersede makes what a conversation's earlier turns have left the first to go, but
// for the snapshots that keep the distances from its end within snapshotRatio of each
// other. Else one long conversation would push out all others.
func (t *Table[T]) supersede(s *Sequence[T]) {
	var snapshots []*keptCache
	for _, k := range t.kept {
		switch {
		case k.conversation != s.conversation || k.worth <= t.evictedWorth:
		case k.snapshot:
			snapshots = append(snapshots, k)
		case k.number != s.number:
			k.worth = t.evictedWorth
		}
	}
	slices.SortFunc(snapshots, func(a, b *keptCache) int { return a.cached - b.cached })
	spared := s.since
	for i, k := range snapshots {
		last := i == len(snapshots)-1
		if last || k.number == s.number || s.Len()-spared > snapshotRatio*(s.Len()-snapshots[i+1].cached) {
			spared = k.cached
		} else {
			k.worth = t.evictedWorth
		}
	}
}

func (t *Table[T]) evictKept() {
	least := slices.MinFunc(t.kept, func(a, b *keptCache) int { return cmp.Compare(a.worth, b.worth) })
	t.evictedWorth = least.worth
	t.release(&least.cache)
	t.kept = slices.DeleteFunc(t.kept, func(k *keptCache) bool { return k == least })
}
