package ranks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// Member is a process of the job.
type Member struct {
	Rank int    // in the whole job, whichever Comm it came from; never given to another
	Host string // as the user named it

	_ [0]func()
}

// String returns a name such as "rank 2 (node3)".
func (m Member) String() string { return stall.Name(m.Rank, m.Host) }

// handle lets package collectives reach a Comm's group.
type handle = p2p.Handle

// Comm is a group of ranks that can exchange messages. Messages and collectives
// on one Comm never meet those on another. It is safe for concurrent use.
type Comm struct {
	_ [0]func()
	handle
	group *p2p.Group
	job   *job

	members  []*roster.Member // by rank
	perCore  map[string]int   // ranks of the job on each core, by host, as all members count them
	lineage  *lineage
	newcomer bool
	subsets  subsets
	ballot   atomic.Uint64 // names its next Shrink, Survivors or Agree

	// The lineage's mutex guards these.
	voting     bool // in Grow, Survivors or Agree
	lastBallot uint64
	spent      error // why it can be replaced no more
}

// groupID names a group by how it came from its parent, which all members know.
func groupID(parent uint64, how ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendln(nil, parent, how))
	return binary.LittleEndian.Uint64(sum[:])
}

func (j *job) newComm(id uint64, members []*roster.Member, perCore map[string]int, line *lineage) *Comm {
	host := members[0].Offer.Host
	shape := p2p.Shape{Size: len(members), Crowded: perCore[host] > 1, SharedMemory: true}
	for _, m := range members {
		shape.Crowded = shape.Crowded && m.Offer.Host == host
		shape.SharedMemory = shape.SharedMemory && slices.Contains(m.Offer.Links, "shm")
	}
	if j.control != nil {
		j.control.Enrol(id)
	}
	g := j.engine.NewGroup(id, roster.Ranks(members), shape)
	c := &Comm{handle: g.Handle(), group: g, job: j, members: members, perCore: perCore, lineage: line}
	c.ballot.Store(id)
	return c
}

// Rank returns this process's number in c, from 0 to Size-1.
func (c *Comm) Rank() int { return c.group.Rank() }

// Size returns the number of ranks in c.
func (c *Comm) Size() int { return c.group.Shape().Size }

// Member returns the process that has a rank in c. It panics if none has.
func (c *Comm) Member(rank int) Member {
	m := c.members[rank]
	return Member{Rank: m.Rank, Host: m.Offer.Host}
}

// Link returns the name of the link that carries data to a rank of c: "shm",
// "rdma", "tcp" or "mux", or "self" for this process. It is "" for a member that
// the job has gone on without, and panics if there is no such rank.
func (c *Comm) Link(rank int) string {
	if rank == c.Rank() {
		return "self"
	}
	return c.job.endpoint.Link(c.Member(rank).Rank)
}

// Silence returns how long a rank of c has been silent, once its heartbeat is
// clearly overdue, and else 0. It returns at once, even if c has failed. Only the
// lowest rank that is left in the job hears them all; the others hear only that
// one. It panics if there is no such rank.
func (c *Comm) Silence(rank int) time.Duration {
	m := c.members[rank]
	if c.job.control == nil {
		return 0
	}
	return c.job.control.Silence(m.Rank)
}

// Revoke makes every call on c, under way or to come, fail on every member with
// an error that matches [ErrRevoked] and quotes cause. A rank that cannot go on
// calls it, and then Close. It does nothing if c has failed already.
func (c *Comm) Revoke(cause error) {
	if cause == nil {
		cause = errors.New("no cause was given")
	}
	c.lineage.revoke(cause)
}

// Close waits for every member to call it, and releases c. Requests that are
// still under way fail with [ErrClosed]. Closing the Comm from [Join], or its
// replacement from [Comm.Shrink] or [Comm.Grow], leaves the job and closes every
// other Comm.
//
// If c has failed, or ctx ends, Close returns that error without waiting for
// the others, and releases c all the same. A deferred Close that runs during a
// panic revokes c first, so that the panic is not hidden behind the wait. Before
// any other early end, call [Comm.Revoke].
func (c *Comm) Close(ctx context.Context) error {
	c = c.lineage.latest()
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	if c.lineage.whole {
		c.job.stopPulse()
	}
	if cause := unwinding(); cause != nil {
		c.Revoke(cause)
	}
	err := c.group.Meet(ctx, frame.Close)
	if errors.Is(err, ErrBusy) {
		c.Revoke(errors.New("it called Close during another collective"))
	}
	if c.job.left.Load() {
		c.job.stop(control.ErrOrderly) // waits for a Leave that is under way
		return nil
	}
	if c.lineage.whole {
		err = c.job.leave(ctx, c, err)
	} else {
		c.release()
	}
	return c.group.Explain("Close", err)
}

// Release ends this rank's use of c, without waiting for the other members or for its
// own calls. Those that are under way go on to their end, and no new one may follow.
// Messages that it has not asked for by then are dropped, and a Shrink does not wait
// for it. The other members must call Release too, and not Close.
//
// It does nothing to the Comm from [Join] or its replacement, which only Close ends.
func (c *Comm) Release() {
	if !c.lineage.whole {
		c = c.lineage.latest()
		c.group.Retire()
		c.resign()
	}
}

// release ends this rank's use of c, and its part in any later Shrink of it.
func (c *Comm) release() {
	c.group.Release()
	c.resign()
}

func (c *Comm) resign() {
	if c.job.control != nil {
		c.job.control.Resign(c.ballot.Load())
	}
}
