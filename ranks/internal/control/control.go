// Package control is a job's control plane: rendezvous, heartbeats, word of
// failures, the votes of Shrink and Grow, and surveys of who waits for whom.
//
// One rank runs the hub, which puts all news in one order, and every rank, that
// one too, is a Client of it. They talk on a yamux stream inside TLS, apart from
// all data. The first hub is rank 0's. When a hub's rank is lost or leaves, the
// others move to the lowest rank that they can reach, and tell it all they know.
//
// A newcomer knocks at any rank's port and is sent on to the hub (knock.go), where
// it waits until a Grow lets it in (waiting.go).
package control

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Config describes one rank's place in a job.
type Config struct {
	Rank, Size int
	Secret     string
	Addrs      []string // where rank 0 may be
	Self       roster.Member

	// Anchored says that the hub never moves, and Loopback that the job's ports are
	// on loopback alone.
	Anchored, Loopback bool

	// Compatible is link.Endpoint's.
	Compatible func(a, b link.Offer, aName, bName string) error

	// Dial opens a connection to one of Addrs. By default it is plain TCP.
	Dial func(ctx context.Context, addr string) (net.Conn, error)

	// WatchEnds, if set, returns at once, and until ctx ends may call ended once
	// with a rank that its launcher has seen end.
	WatchEnds func(ctx context.Context, ended func(rank int, text string))

	// LostAfter is how long a rank may be silent.
	LostAfter time.Duration

	// Join warns Logger after StallAfter, and gives up after StallTimeout, each
	// only if it is positive.
	StallAfter, StallTimeout time.Duration
	Logger                   *slog.Logger
}

// Kind says what a Notice is about.
type Kind string

// The facts. Every rank hears each of them once, even if the hub moves.
const (
	Revoked Kind = "revoked" // Group no longer works
	Lost    Kind = "lost"    // Ranks[0] died, froze or cannot be reached
	Left    Kind = "left"    // Ranks[0] closed without waiting for the others
	Aborted Kind = "aborted" // nothing works any more

	Admitted Kind = "admitted" // the Newcomers of Motion are in the job
)

// Stalled is a rank's word that it has waited too long. Only the rank that runs
// the hub hears it.
const Stalled Kind = "stalled"

// The notices that stay inside this package.
const (
	beat   Kind = "beat"
	missed Kind = "missed" // a beat from an end that has long heard nothing

	join      Kind = "join"      // a rank's first notice to the first hub
	impatient Kind = "impatient" // it will wait no longer for the others
	started   Kind = "started"   // with the Roster
	refused   Kind = "refused"   // the job cannot start, or not with this rank

	rejoin Kind = "rejoin" // a rank's first notice to a later hub, with its History

	elsewhere Kind = "elsewhere" // to a newcomer: the hub is at Addrs, or not known just now
	terms     Kind = "terms"     // to a newcomer: this is the hub, of a job with these settings, which is also at Addrs
	knock     Kind = "knock"     // its answer, with its Member
	queued    Kind = "queued"    // it waits for a Grow
	welcome   Kind = "welcome"   // Motion has let it in as Ranks[0], at the hub of Ranks[1]
	arrived   Kind = "arrived"   // other ranks may dial it now
	complete  Kind = "complete"  // that holds for all whom the Grow of Group let in
	waiting   Kind = "waiting"   // to the ranks: Size newcomers wait

	unreachable Kind = "unreachable" // Ranks[0] cannot reach Ranks[1], which is asked to answer
	disputed    Kind = "disputed"    // it has, so both are alive and the network is at fault

	motion Kind = "motion" // a member's vote, or the hub's ruling

	question Kind = "question" // Ranks[0] asks every rank for a Snapshot
	answer   Kind = "answer"   // for Ranks[0], from Ranks[1]

	finished Kind = "finished" // this rank needs no other any more
	end      Kind = "end"      // that holds for all, so it may hang up
)

// Notice is one message of the control plane.
type Notice struct {
	Kind     Kind
	Text     string `json:",omitempty"`
	Ranks    []int  `json:",omitempty"`
	Group    uint64 `json:",omitempty"`
	Mismatch bool   `json:",omitempty"` // is why Group was revoked
	Orderly  bool   `json:",omitempty"` // the rank that Left meant the others to go on

	// A Stalled has these: the wait that the rank allows, and what follows from it.
	Allowed time.Duration `json:",omitempty"`
	Fatal   bool          `json:",omitempty"`

	Size      int             `json:",omitempty"`
	LostAfter time.Duration   `json:",omitempty"`
	Relayed   bool            `json:",omitempty"` // the session of this join or rejoin passes through the launcher
	Anchored  bool            `json:",omitempty"`
	Loopback  bool            `json:",omitempty"`
	Addrs     []string        `json:",omitempty"`
	Member    *roster.Member  `json:",omitempty"`
	Roster    *roster.Roster  `json:",omitempty"`
	History   []Notice        `json:",omitempty"`
	Motion    *agree.Motion   `json:",omitempty"`
	Survey    uint64          `json:",omitempty"`
	Snapshot  *stall.Snapshot `json:",omitempty"`
}

// sound reports whether n has the parts that its kind needs, and names only
// numbers below size.
func (n *Notice) sound(size int) bool {
	ranks := [][]int{n.Ranks}
	if n.Motion != nil {
		ranks = append(ranks, n.Motion.Members, n.Motion.Survivors)
	}
	for _, list := range ranks {
		for _, rank := range list {
			if rank < 0 || rank >= size {
				return false
			}
		}
	}
	switch n.Kind {
	case Lost, Left, question:
		return len(n.Ranks) == 1
	case unreachable, disputed, answer:
		return len(n.Ranks) == 2
	case motion:
		return n.Motion != nil && len(n.Motion.Members) > 0 && consecutive(n.Motion.Newcomers)
	case Admitted:
		return n.Motion != nil && n.Motion.Carried() && len(n.Motion.Members) > 0 &&
			len(n.Motion.Newcomers) > 0 && consecutive(n.Motion.Newcomers)
	}
	return true
}

// maxNumber is more ranks than any job can have seen come and go.
const maxNumber = 1 << 29

func consecutive(newcomers []roster.Member) bool {
	for i, m := range newcomers {
		if m.Rank < 1 || m.Rank >= maxNumber || m.Rank != newcomers[0].Rank+i {
			return false
		}
	}
	return true
}
