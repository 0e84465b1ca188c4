package ranks

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// Member is a process of the job.
type Member struct {
	Rank int    // in the whole job, whichever Comm it came from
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

	whole       bool // it came from Join, or from Shrink of one that did
	shrinkState atomic.Pointer[shrinkState]
}

// groupID names a group by how it came from its parent, which all members know.
func groupID(parent uint64, how ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendln(nil, parent, how))
	return binary.LittleEndian.Uint64(sum[:])
}

func (j *job) newComm(id uint64, members []int) *Comm {
	host := j.members[members[0]].Host
	shape := p2p.Shape{Size: len(members), Crowded: j.roster.PerCore[host] > 1, SharedMemory: true}
	for _, rank := range members {
		offer := &j.roster.Members[rank].Offer
		shape.Crowded = shape.Crowded && offer.Host == host
		shape.SharedMemory = shape.SharedMemory && slices.Contains(offer.Links, "shm")
	}
	if j.control != nil {
		j.control.Enrol(id)
	}
	g := j.engine.NewGroup(id, members, shape)
	return &Comm{handle: g.Handle(), group: g, job: j}
}

// Rank returns this process's number in c, from 0 to Size-1.
func (c *Comm) Rank() int { return c.group.Rank() }

// Size returns the number of ranks in c.
func (c *Comm) Size() int { return c.group.Shape().Size }

// Member returns the process that has a rank in c. It panics if none has.
func (c *Comm) Member(rank int) Member { return c.job.members[c.group.Members()[rank]] }

// Link returns the name of the link that carries data to a rank of c: "shm",
// "rdma", "tcp" or "mux", or "self" for this process. It panics if there is no
// such rank.
func (c *Comm) Link(rank int) string {
	if rank == c.Rank() {
		return "self"
	}
	return c.job.endpoint.Link(c.Member(rank).Rank)
}

// Revoke makes every call on c, under way or to come, fail on every member with
// an error that matches [ErrRevoked] and quotes cause. A rank that cannot go on
// calls it, and then Close. It does nothing if c has failed already.
func (c *Comm) Revoke(cause error) {
	if cause == nil {
		cause = errors.New("no cause was given")
	}
	c.current().group.Revoke(cause)
}

// current returns c, or the last Comm that Shrink has made from it.
func (c *Comm) current() *Comm {
	if next := c.successor(); next != nil {
		return next.current()
	}
	return c
}

// Close waits for every member to call it, and releases c. Requests that are
// still under way fail with [ErrClosed]. Closing the Comm from [Join], or its
// replacement from [Comm.Shrink], leaves the job and closes every other Comm.
//
// If c has failed, or ctx ends, Close returns that error without waiting for
// the others, and releases c all the same. A deferred Close that runs during a
// panic revokes c first, so that the panic is not hidden behind the wait. Before
// any other early end, call [Comm.Revoke].
func (c *Comm) Close(ctx context.Context) error {
	c = c.current()
	if cause := unwinding(); cause != nil {
		c.Revoke(cause)
	}
	err := c.group.Meet(ctx, frame.Close)
	if errors.Is(err, ErrBusy) {
		c.Revoke(errors.New("it called Close during another collective"))
	}
	if c.whole {
		err = c.job.leave(ctx, c, err)
	} else {
		c.release()
	}
	return c.group.Explain("Close", err)
}

// release ends this rank's use of c, and its part in any later Shrink of it.
func (c *Comm) release() {
	c.group.Release()
	if c.job.control != nil {
		c.job.control.Resign(c.group.ID())
	}
}
