// Package control is a job's control plane: rendezvous, heartbeats, word of
// failures, the votes of Shrink and Grow, and surveys of who waits for whom.
//
// One rank runs the hub, which puts all news in one order, and every rank, that
// one too, is a Client of it. The first hub is rank 0's. When a hub's rank is lost
// or leaves, the others move to the lowest rank that they can reach, and tell it
// all they know (succession.go).
//
// A Client's session with the hub runs on a wire: a yamux stream inside TLS, apart
// from all data. One rank of each host, the relay, has a wire to the hub, and the
// others ride on that (relay.go), so the hub's connections and heartbeats follow
// the hosts. A session can move to another wire and lose nothing (sequence.go), so
// a rider whose relay fails just dials the hub (ride.go). The first relays are found
// at a socket on each host (door.go), and later ones are named by the hub (gather.go).
//
// A newcomer knocks at any rank's port and is sent on to the hub (knock.go), where
// it waits until a Grow lets it in (waiting.go).
package control

import (
	"context"
	"encoding/json"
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

	// Rank 0's Traced and DeepBuffers become terms of the job.
	Traced, DeepBuffers bool

	// Compatible is link.Endpoint's.
	Compatible func(a, b link.Offer, aName, bName string) error

	// Dial opens a connection to one of Addrs. By default it is plain TCP.
	Dial func(ctx context.Context, addr string) (net.Conn, error)

	// Detour, if set, opens a connection to rank 0 through the launcher, without delay.
	Detour func(ctx context.Context) (net.Conn, error)

	// BesideHub says that this rank is known to be on rank 0's host, and so needs no relay.
	BesideHub bool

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

// Step tells apart the facts that are Aborted. Every rank hears only the first of each.
type Step uint8

// The steps.
const (
	Halt  Step = iota // the job has stalled for too long
	Claim             // Ranks[0] has called Abort, and is to say why; all still works
	Stop              // it has said so, and the ranks are to end with Status
	steps
)

// Stalled is a rank's word that it has waited too long. Only the rank that runs
// the hub hears it.
const Stalled Kind = "stalled"

// The notices that stay inside this package.
const (
	beat   Kind = "beat"
	missed Kind = "missed" // a beat from an end that has long heard nothing

	resume    Kind = "resume"    // a Client's first notice on a wire, and the hub's on any later one, with its Place
	confirmed Kind = "confirmed" // this end has heard Size notices
	carried   Kind = "carried"   // Inner is from or for the sessions in Slots
	hungUp    Kind = "hung up"   // those in Slots are over; to a rider, the hub has ended its own

	invite Kind = "invite" // the hub asks a rank to ride with Ranks[0]
	board  Kind = "board"  // which that rank asks for, to the hub of Ranks[0]
	aboard Kind = "aboard" // it may; at the door, with where the relay found the hub
	pulse  Kind = "pulse"  // the relay runs; at the door, with why it has not found the hub
	alight Kind = "alight" // the relay is closing; Fatal if the hub has hung up on it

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

	// An Aborted has these.
	Step   Step `json:",omitempty"`
	Status int  `json:",omitempty"`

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

	Place *Place                `json:",omitempty"`
	Slots []int                 `json:",omitempty"`
	Inner json.RawMessage       `json:",omitempty"`
	Late  map[int]time.Duration `json:",omitempty"` // in a relay's heartbeat; see lateRiders

	length int // as it came
}

// Place is where one end of a session stands, as it takes to a wire.
type Place struct {
	Ticket  uint64
	Move    int  // counts the wires that the Client has taken to
	First   int  `json:",omitempty"` // see sequence
	Rank    int  `json:",omitempty"` // the Client's
	Known   bool `json:",omitempty"` // the hub has answered it before
	Relayed bool `json:",omitempty"` // this way passes through the launcher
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
	case Lost, Left, question, invite:
		return len(n.Ranks) == 1
	case Aborted:
		return n.Step == Halt || n.Step < steps && len(n.Ranks) == 1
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
