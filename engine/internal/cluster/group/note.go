package group

import (
	"context"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// A note is what a rank tells rank 0 of itself, at a roll call and whenever it changes.
type note struct {
	Leaving  bool
	Resident int64 // bytes; a rank without shares has no other way to report them
}

func (g *Group) ownNote() note {
	return note{Leaving: g.departure.wanted.Load(), Resident: machine.Resident()}
}

// sendNote leaves out small changes of memory. It must not wait: rank 0 may be in a
// collective that needs this rank.
func (g *Group) sendNote() {
	n, last := g.ownNote(), g.noted
	if n.Leaving == last.Leaving && max(n.Resident-last.Resident, last.Resident-n.Resident) <= last.Resident/16 {
		return
	}
	words := []int64{0, n.Resident}
	if n.Leaving {
		words[0] = 1
	}
	g.noted = n
	ranks.StartSend(g.comm, 0, noteTag, words) // if the Comm has failed, the next roll call says it
}

// A noteReceiver waits on rank 0 for the next note of any rank.
type noteReceiver struct {
	*ranks.Request
	words [2]int64
}

func (g *Group) expectNote() *noteReceiver {
	r := &noteReceiver{}
	r.Request = ranks.StartRecv(g.comm, ranks.AnySource, noteTag, r.words[:])
	return r
}

func (g *Group) takeNote(ctx context.Context, r *noteReceiver) error {
	status, err := r.Wait(ctx)
	if err == nil {
		g.members[status.Source].take(note{Leaving: r.words[0] == 1, Resident: r.words[1]})
	}
	return err
}

func (mb *member) take(n note) {
	mb.resident = n.Resident
	if n.Leaving && mb.leaving.IsZero() {
		mb.leaving = time.Now()
	}
}
