package group

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// These are apart from the tags of a model's steps, of a survey and of package exchange.
const (
	orderTag ranks.Tag = 102 + iota
	noteTag
	introductionTag
)

// The kinds of order. The first three begin an arrangement, and split a Comm for it.
const (
	load    int64 = iota // open and load a new model
	reload               // share a model out again, whose steps have ended
	move                 // share it out again while its steps go on
	drop                 // free a model, if it is there, and then meet
	grow                 // take in the newcomers
	dismiss              // leave the job
	end                  // meet, and leave Follow
)

// An order is what rank 0 tells one rank.
type order struct {
	kind, model int64
	// place is the rank's in an arrangement, or -1. Those below planners may get shares.
	place, planners int64
}

func (g *Group) send(ctx context.Context, to int, o order) error {
	return ranks.Send(ctx, g.comm, to, orderTag, []int64{o.kind, o.model, o.place, o.planners})
}

// order tells all the other ranks. cast lists those that take part in an arrangement.
func (g *Group) order(ctx context.Context, o order, cast []int) error {
	if g.ended {
		return cmp.Or(g.broken, ErrGroupClosed)
	}
	for rank := 1; rank < g.comm.Size(); rank++ {
		o.place = int64(slices.Index(cast, rank))
		if err := g.send(ctx, rank, o); err != nil {
			return err
		}
	}
	return nil
}

// Follow does what rank 0 orders, until that closes the group or this rank has left. The
// function is this rank's part in the one that rank 0 passes to Load.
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
	shielded, stop := g.shield(ctx)
	defer stop()
	g.run(shielded, func(ctx context.Context) error {
		for {
			o, err := g.awaitOrder(ctx)
			if err == nil {
				err = g.obey(ctx, o, loadShare)
			}
			if err != nil || o.kind == end || o.kind == dismiss {
				return err
			}
		}
	})
	for _, m := range g.models {
		m.retire(ctx, cmp.Or(g.broken, ErrClosed))
	}
	g.departure.settle(g.broken)
	if g.hasDeparted() && !g.departure.wanted.Load() {
		return cmp.Or(context.Cause(ctx), g.broken)
	}
	return g.broken
}

// awaitOrder does not wait in a call, which would slow the steps down.
func (g *Group) awaitOrder(ctx context.Context) (order, error) {
	var words [4]int64
	request := ranks.StartRecv(g.comm, 0, orderTag, words[:])
	for waits := true; waits; {
		g.sendNote()
		select {
		case <-g.errands.wake:
		case <-request.Done():
			waits = false
		case <-ctx.Done():
			waits = false
		}
	}
	_, err := request.Wait(ctx)
	return order{words[0], words[1], words[2], words[3]}, err
}

func (g *Group) obey(ctx context.Context, o order, loadShare func(context.Context, *Model) error) error {
	switch o.kind {
	case load, reload, move:
		return g.takePart(ctx, o, loadShare)
	case drop:
		if m := g.find(o.model); m != nil {
			g.discard(ctx, m, ErrClosed)
		}
		return collectives.Barrier(ranks.Idle(ctx), g.comm)
	case grow:
		return g.grow(ctx)
	case dismiss:
		return g.depart(ctx)
	case end:
		return collectives.Barrier(ctx, g.comm)
	}
	return fmt.Errorf("rank 0 sent the unknown order %d for model %d; run the same goclust on every host", o.kind, o.model)
}

// takePart begins this rank's part in an arrangement, if it has one.
func (g *Group) takePart(ctx context.Context, o order, loadShare func(context.Context, *Model) error) error {
	c, err := g.comm.Split(ctx, int(min(0, o.place)), int(o.place))
	if c == nil {
		return err
	}
	m := g.find(o.model)
	if m == nil {
		m = &Model{group: g, id: o.model}
		g.models = withModel(g.models, m)
	}
	_ = m.rejoin() // rank 0 is through with the last one, so that ends by itself
	m.prepareAside(c, o).start(ctx, func(ctx context.Context) error {
		if o.kind == load {
			return m.loadFirst(ctx, loadShare)
		}
		return m.rearrange(ctx)
	})
	return nil
}

// discard frees a model that the group goes on without.
func (g *Group) discard(ctx context.Context, m *Model, cause error) {
	g.models = withoutModel(g.models, m)
	if err := m.free(ctx, cause); err != nil {
		g.logger.Warn(fmt.Sprint("freeing a model: ", err))
	}
	debug.FreeOSMemory() // its buffers and tokenizer, which the next model may need the room of
}
