package stall

import (
	"slices"
	"time"
)

// Overdue reports whether w is a stall, for those who allow a wait that long.
// No wait is overdue if allowed is not positive.
func (w Wait) Overdue(allowed time.Duration) bool { return allowed > 0 && !w.Idle && w.Age >= allowed }

// Stalled reports whether any wait of any rank is overdue.
func Stalled(ranks []Rank, allowed time.Duration) bool {
	return slices.ContainsFunc(ranks, func(r Rank) bool {
		return r.Snapshot != nil && slices.ContainsFunc(r.Snapshot.Waits, func(w Wait) bool { return w.Overdue(allowed) })
	})
}

// Deadlocked reports whether the report of these ranks has a cycle in which each
// is overdue. Snapshots are not taken at one instant, so short waits prove nothing.
func Deadlocked(ranks []Rank, report Report, allowed time.Duration) bool {
	return len(report.Deadlock) > 0 && !slices.ContainsFunc(report.Deadlock, func(rank int) bool { return !Stalled(ranks[rank:rank+1], allowed) })
}

// Told is the waits in the last report, so that one stall is reported once
// however many ranks run into it.
type Told struct{ waits map[subject]bool }

// subject is a collective, or else one rank's wait for a message.
type subject struct {
	group, seq uint64
	rank       int
	id         uint64
}

// News reports whether ranks hold an overdue wait that the last report did not
// cover. If so, it takes it that the caller now reports them all.
func (t *Told) News(ranks []Rank, allowed time.Duration) (news bool) {
	waits := make(map[subject]bool)
	for rank, r := range ranks {
		if r.Snapshot == nil {
			continue
		}
		for _, w := range r.Snapshot.Waits {
			s := subject{group: w.Group, seq: w.Seq}
			if w.Seq == 0 {
				s = subject{rank: rank, id: w.ID}
			}
			waits[s] = true
			news = news || w.Overdue(allowed) && !t.waits[s]
		}
	}
	if news {
		t.waits = waits
	}
	return news
}
