package object

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Comm is a communicator.
type Comm struct {
	Handle abi.Handle

	// Ranks carries the program's messages and collectives. That of an intercommunicator
	// holds both groups, one after the other, in the same order on both sides.
	Ranks *ranks.Comm

	// Rank and Size are within the local group.
	Rank, Size int

	// The program's messages go to and come from Peers ranks, of which the first has the
	// rank FirstPeer in Ranks. They are the remote group, or else all.
	FirstPeer, Peers int

	// Local holds an intercommunicator's local group alone, and is nil for any other.
	Local *ranks.Comm

	Errhandler atomic.Pointer[Errhandler]
	Attributes Attributes
	Name       atomic.Pointer[string]
	Hints      Info
	Topology   *Topology // nil if it has none
	Failures   Failures

	private *ranks.Comm
	parent  *Comm // of a fork

	holds atomic.Int32 // of operations, less one once the program has freed it
	freed atomic.Bool
	tags  atomic.Uint32
	group atomic.Pointer[Group]
}

// Topology says which ranks are neighbours. It never changes.
type Topology struct {
	Kind int // such as abi.Cart

	// These are this rank's, in the order of a collective's blocks. A grid's edge has abi.ProcNull.
	Sources, Destinations []int

	Dims     []int // of a grid
	Periodic []bool

	Index, Edges []int // of a graph

	Weighted                          bool // of a distributed graph
	SourceWeights, DestinationWeights []int
}

// Failures is what the program has been told of a communicator's lost members.
type Failures struct {
	sync.Mutex
	Known        []int // by their ranks in the job, in the order in which it was told
	Acknowledged int   // how many of them
}

// The predefined communicators, from MPI_Init on.
var (
	World *Comm
	Self  *Comm
)

func (c *Comm) errorHandling() (abi.Handle, *Errhandler) {
	if c == nil { // in a call that takes the null communicator
		return handlerOf(nil)
	}
	return c.Handle, c.Errhandler.Load()
}

func newComm(all *ranks.Comm) *Comm {
	return &Comm{Ranks: all, private: all.Fork(), Rank: all.Rank(), Size: all.Size(), Peers: all.Size()}
}

func newInter(all, local *ranks.Comm) *Comm {
	c := newComm(all)
	c.Local, c.Rank, c.Size, c.Peers = local, local.Rank(), local.Size(), all.Size()-local.Size()
	if all.Rank() == local.Rank() {
		c.FirstPeer = local.Size()
	}
	return c
}

// Derive returns a new intracommunicator, with a handle and the error handler of c. It
// takes over all. Without that it returns nil.
func (c *Comm) Derive(all *ranks.Comm) *Comm {
	if all == nil {
		return nil
	}
	return c.publish(newComm(all))
}

// DeriveInter is Derive for an intercommunicator. local is the start or the end of all.
func (c *Comm) DeriveInter(all, local *ranks.Comm) *Comm {
	return c.publish(newInter(all, local))
}

// Fork returns a duplicate of c for the library's own use, with no communication. All
// members must fork in the same order. It fails with c and holds it, until its one
// Release. It has no handle, so errors belong to c.
func (c *Comm) Fork() *Comm {
	var fork *Comm
	if c.Local == nil {
		fork = newComm(c.Ranks.Fork())
	} else {
		fork = newInter(c.Ranks.Fork(), c.Local.Fork())
	}
	c.Hold()
	fork.parent, fork.Topology = c, c.Topology
	return fork
}

func (c *Comm) publish(child *Comm) *Comm {
	child.Errhandler.Store(c.Errhandler.Load())
	child.Handle = Comms.Add(child)
	return child
}

// Hold keeps c and its handle good until Release, even if the program frees it.
func (c *Comm) Hold() { c.holds.Add(1) }

// Release undoes a Hold.
func (c *Comm) Release() {
	if c.holds.Add(-1) >= 0 {
		return
	}
	c.private.Release()
	c.Ranks.Release()
	if c.Local != nil {
		c.Local.Release()
	}
	if c.parent != nil {
		c.parent.Release()
	} else {
		Comms.Remove(c.Handle)
	}
}

// Free ends the program's hold on c, and reports whether it had one. It waits for nothing.
func (c *Comm) Free() bool {
	if c.freed.Swap(true) {
		return false
	}
	c.Release()
	return true
}

// Private returns a Comm with the members of Ranks, for the library's own messages.
func (c *Comm) Private() *ranks.Comm { return c.private }

// NextTag returns a tag for one collective's messages on Private. Every member must call
// it for that collective, from the program's call. Higher tags are for partitioned messages.
func (c *Comm) NextTag() ranks.Tag { return ranks.Tag(c.tags.Add(1) % (1 << 29)) }

// FirstLocal returns the rank in Ranks of the local group's first member.
func (c *Comm) FirstLocal() int { return c.Ranks.Rank() - c.Rank }

// Group returns the local group. It has no handle; NewGroup makes one for the program.
func (c *Comm) Group() *Group {
	if c.group.Load() == nil {
		c.group.Store(GroupOf(c.Ranks, c.FirstLocal(), c.Size))
	}
	return c.group.Load()
}

// PeerGroup is Group for the ranks that the program's messages go to.
func (c *Comm) PeerGroup() *Group { return GroupOf(c.Ranks, c.FirstPeer, c.Peers) }

// OpenComms makes World and Self.
func OpenComms(ctx context.Context, job *ranks.Comm) error {
	alone, err := job.Subset(ctx, []int{job.Rank()})
	if err != nil {
		return err
	}
	World = predefineComm(abi.CommWorld, "MPI_COMM_WORLD", job)
	Self = predefineComm(abi.CommSelf, "MPI_COMM_SELF", alone)
	return nil
}

func predefineComm(handle abi.Handle, name string, all *ranks.Comm) *Comm {
	c := newComm(all)
	c.Handle = handle
	c.Name.Store(&name)
	Comms.Predefine(handle, c)
	return c
}

// Recovering is set once the program has shown that it deals with failed communicators.
var Recovering atomic.Bool

// CloseComms leaves the job, which ends every communicator.
func CloseComms(ctx context.Context) error {
	if Recovering.Load() || !World.Errhandler.Load().fatal() {
		return World.Ranks.Finish(ctx)
	}
	return World.Ranks.Close(ctx)
}
