// Package stall explains a job that waits. From a Snapshot of each rank,
// [Diagnose] works out who waits for whom, who never entered a collective, and
// whether they wait in a cycle. Nothing here does I/O or reads a clock.
package stall

import (
	"encoding/json"
	"math"
	"time"
)

const (
	// AnyPeer is the Peer of a receive that any member of its group may serve.
	AnyPeer = -1

	// ShrinkSeq is the Seq of Shrink and the other votes, which come after any collective.
	ShrinkSeq = math.MaxUint64
)

// Wait is a call in which a goroutine sleeps. Ranks are those of the whole job.
type Wait struct {
	ID      uint64 // among the waits of its rank
	Call    string // such as "Recv (tag 7)"
	Site    string // the caller's file and line
	Group   uint64
	Seq     uint64        // the number of a collective in Group, or 0 for a message
	Peer    int           // the other end of the transfer, or AnyPeer
	Matched bool          // the other end has made its call, so only the link is awaited
	Idle    bool          // the caller expects to wait
	Age     time.Duration // since anything moved

	// OtherTag is that of a message from Peer that no receive has taken, if any.
	OtherTag string `json:",omitempty"`
	// Lock is what it waits for, if it waits for one.
	Lock *Lock `json:",omitempty"`
}

// Snapshot is what one rank says that it is doing.
type Snapshot struct {
	Waits   []Wait
	Entered map[uint64]uint64 // for each group that it is in, the last collective that it began
	Recent  []string          // its last calls, oldest first

	// Callers rewords its last collectives in groups that have failed, as a binding's program made them.
	Callers map[string]string `json:",omitempty"`

	// Locks are those that it holds.
	Locks []Lock `json:",omitempty"`

	// Overdue is the ranks whose heartbeats it has long missed, which a survey need not wait for.
	Overdue []int `json:",omitempty"`
	// Account is what its program has published for "goclust status".
	Account json.RawMessage `json:",omitempty"`
}

// Rank is all that is known of one rank.
type Rank struct {
	Host     string
	Gone     string    // why it is no longer in the job
	Snapshot *Snapshot // nil if it is gone, or did not answer
	LongGone bool      // so long that a report leaves it out
	Unasked  bool      // the rank that passes questions on is silent
}
