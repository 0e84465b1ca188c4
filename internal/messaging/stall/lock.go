package stall

import (
	"fmt"
	"slices"
	"strings"
)

// Lock is that of one rank's part of a window.
type Lock struct {
	Group uint64
	Owner int
}

// holders returns the ranks that have a lock, which may be nil.
func (j job) holders(lock *Lock) (ranks []int) {
	for rank := 0; lock != nil && rank < len(j); rank++ {
		if s := j[rank].Snapshot; s != nil && slices.Contains(s.Locks, *lock) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// lockWords are in the name of a wait for a lock, whatever a binding calls that.
const lockWords = "(the part of rank "

// Call returns the name of a wait for l.
func (l Lock) Call() string { return fmt.Sprint("Lock ", lockWords, l.Owner, ")") }

const lockAdvice = "take locks in one order on every rank, and unlock before waiting for a rank that needs the lock"

func (r Report) deadlockedOnLock() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return strings.Contains(f.Call, lockWords) && slices.ContainsFunc(f.Ranks, func(rank int) bool { return slices.Contains(r.Deadlock, rank) })
	})
}
