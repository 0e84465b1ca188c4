package object

import (
	"context"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Comm is a communicator.
type Comm struct {
	Handle abi.Handle

	// Ranks carries the program's messages and collectives. That of an intercommunicator
	// holds both groups, one after the other.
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
}

// World and Self are the predefined communicators, from MPI_Init on.
var World, Self *Comm

func (c *Comm) errorHandling() (abi.Handle, *Errhandler) { return c.Handle, c.Errhandler.Load() }

// OpenComms makes World and Self.
func OpenComms(ctx context.Context, job *ranks.Comm) error {
	alone, err := job.Subset(ctx, []int{job.Rank()})
	if err != nil {
		return err
	}
	World = &Comm{Handle: abi.CommWorld, Ranks: job, Rank: job.Rank(), Size: job.Size(), Peers: job.Size()}
	Self = &Comm{Handle: abi.CommSelf, Ranks: alone, Size: 1, Peers: 1}
	Comms.Predefine(World.Handle, World)
	Comms.Predefine(Self.Handle, Self)
	return nil
}

// CloseComms leaves the job.
func CloseComms(ctx context.Context) error { return World.Ranks.Close(ctx) }
