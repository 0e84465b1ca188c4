package control

import (
	"fmt"
	"slices"

	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// factLog is who is in the job, and the facts that a rank or a hub knows, in the
// order it learnt them.
//
// A Grow that is carried shows that every rank has heard all that any knew before
// it. So each drops the facts from before the last one, and a job can lose and
// gain ranks for ever.
type factLog struct {
	members roster.Set // those that are gone stay as long as their fact
	next    int        // every lower number has been given out

	facts   []Notice
	old     int            // how many of them came before the last Grow
	gone    map[int]Notice // by rank, why it is no longer in the job
	revoked map[uint64]bool
	aborted [steps]bool
}

func newFactLog(members []roster.Member) factLog {
	l := factLog{gone: make(map[int]Notice), revoked: make(map[uint64]bool)}
	l.add(members)
	return l
}

func (l *factLog) add(members []roster.Member) {
	l.members.Add(members)
	if len(members) > 0 {
		l.next = members[len(members)-1].Rank + 1
	}
}

func (l *factLog) isGone(rank int) bool {
	_, gone := l.gone[rank]
	return gone || rank < l.next && l.members.Find(rank) == nil
}

// whyGone returns the fact of a rank that is gone, even if the first has been dropped.
func (l *factLog) whyGone(rank int) Notice {
	if fact, known := l.gone[rank]; known {
		return fact
	}
	return lost(rank, fmt.Sprintf("rank %d was lost, and the job has gone on without it; it can return as a newcomer", rank))
}

// size returns how many ranks are in the job.
func (l *factLog) size() int { return len(l.members) - len(l.gone) }

// live returns the ranks that are in the job, in order.
func (l *factLog) live() []int {
	return slices.DeleteFunc(roster.Ranks(l.members), l.isGone)
}

func (l *factLog) name(rank int) string {
	if m := l.members.Find(rank); m != nil {
		return m.Name()
	}
	return fmt.Sprint("rank ", rank)
}

// record keeps n and reports true, if it is a fact and is news.
func (l *factLog) record(n Notice) bool {
	switch {
	case n.isDeparture() && n.Ranks[0] < l.next && !l.isGone(n.Ranks[0]):
		l.gone[n.Ranks[0]] = n
	case n.Kind == Revoked && !l.revoked[n.Group]:
		l.revoked[n.Group] = true
	case n.Kind == Aborted && !l.aborted[n.Step]:
		l.aborted[n.Step] = true
	case n.Kind == Admitted && n.Motion.Newcomers[0].Rank >= l.next:
		l.add(n.Motion.Newcomers)
	default:
		return false
	}
	l.facts = append(l.facts, n)
	return true
}

// lastAdmission returns the last Grow that let any in, unless that is long ago.
func (l *factLog) lastAdmission() *agree.Motion {
	for _, fact := range slices.Backward(l.facts) {
		if fact.Kind == Admitted {
			return fact.Motion
		}
	}
	return nil
}

// age follows a Grow that was carried.
func (l *factLog) age() {
	for _, fact := range l.facts[:l.old] {
		if fact.isDeparture() {
			delete(l.gone, fact.Ranks[0])
			l.members.Remove(fact.Ranks[0])
		} else if fact.Kind == Revoked {
			delete(l.revoked, fact.Group)
		}
	}
	l.facts = slices.Clone(l.facts[l.old:])
	l.old = len(l.facts)
}

func (n *Notice) isDeparture() bool { return n.Kind == Lost || n.Kind == Left }

func lost(rank int, text string) Notice { return Notice{Kind: Lost, Ranks: []int{rank}, Text: text} }
