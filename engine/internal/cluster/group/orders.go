package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// orderTag is apart from those of a model's steps, of a survey and of package exchange.
const orderTag ranks.Tag = 102

// An order is its kind and a model's id.
type order [2]int64

// The kinds of order.
const (
	load    int64 = iota // split a Comm for a new model, and load it beside the loop
	arrange              // split a new Comm for a model, and share it out again beside the loop
	run                  // follow a model's steps until they stop
	drop                 // free a model, if it is there, and then meet
	meet                 // enter a barrier
	end                  // leave Follow
)

// order is rank 0's call. It first takes the ranks from the model that has them.
func (g *Group) order(ctx context.Context, kind, id int64) error {
	if g.ended {
		return cmp.Or(g.broken, ErrGroupClosed)
	}
	if err := g.release(ctx); err != nil {
		return err
	}
	g.sent = order{kind, id}
	for rank := 1; rank < g.comm.Size(); rank++ {
		if err := ranks.Send(ctx, g.comm, rank, orderTag, g.sent[:]); err != nil {
			return err
		}
	}
	return nil
}

// Follow does what rank 0 orders, until that closes the group. The function is this
// rank's part in the one that rank 0 passes to Load.
func (g *Group) Follow(ctx context.Context, loadShare func(context.Context, *Model) error) error {
	if err := g.takeTurn(ctx); err != nil {
		return err
	}
	defer g.endTurn()
	switch {
	case g.closed && g.single:
		return ErrClosed
	case g.closed:
		return ErrGroupClosed
	}
	g.run(ctx, func(ctx context.Context) error {
		var o order
		for idle := ranks.Idle(ctx); ; {
			if _, err := ranks.Recv(idle, g.comm, 0, orderTag, o[:]); err != nil || o[0] == end {
				return err
			}
			if err := g.obey(ctx, o[0], o[1], loadShare); err != nil {
				return err
			}
		}
	})
	return g.broken
}

func (g *Group) obey(ctx context.Context, kind, id int64, loadShare func(context.Context, *Model) error) error {
	m := g.find(id)
	switch {
	case kind == load:
		return g.followLoad(ctx, id, loadShare)
	case kind == drop:
		if m != nil {
			g.discard(ctx, m, nil)
		}
		return collectives.Barrier(ctx, g.comm)
	case kind == meet:
		return collectives.Barrier(ctx, g.comm)
	case kind == arrange && m != nil:
		return m.beginArranging(ctx)
	case kind == run && m != nil:
		return g.followSteps(ctx, m)
	}
	return fmt.Errorf("rank 0 sent the unknown order %d for model %d; run the same goclust on every host", kind, id)
}

func (g *Group) followLoad(ctx context.Context, id int64, loadShare func(context.Context, *Model) error) error {
	own, err := g.comm.Split(ctx, 0, g.comm.Rank())
	if err != nil {
		return err
	}
	m := &Model{group: g, id: id, comm: own}
	g.add(m)
	m.goAside(ctx, func(ctx context.Context) error {
		err := loadShare(ctx, m)
		if err != nil {
			m.comm.Revoke(err)
			m.dropWorker(ctx, err) // the rest is kept until rank 0 drops the model
		}
		return err
	})
	return nil
}

var errNotHeld = errors.New("this rank does not hold its share of the model; load the model again")

func (g *Group) followSteps(ctx context.Context, m *Model) error {
	failure := m.rejoin()
	if m.worker == nil {
		return g.blame(ctx, m, cmp.Or(failure, errNotHeld))
	}
	err := m.worker.Follow(ctx)
	m.worker.Rest()
	return g.blame(ctx, m, err)
}

// discard frees a model that the group goes on without.
func (g *Group) discard(ctx context.Context, m *Model, cause error) {
	g.remove(m)
	if err := m.free(ctx, cause); err != nil {
		g.logger.Warn(fmt.Sprint("freeing a model: ", err))
	}
	debug.FreeOSMemory() // its buffers and tokenizer, which the next model may need the room of
}
