package group

import (
	"cmp"
	"context"
	"errors"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
)

// Only makes a group that of one model, which every rank then opens by itself. It is a
// collective. A draft's memory is counted with that of the model for which it guesses.
func (g *Group) Only(ctx context.Context, draftOf *Model) (*Model, error) {
	own, err := g.comm.Split(ctx, 0, g.comm.Rank())
	if err != nil {
		return nil, err
	}
	m := &Model{group: g, comm: own, isDraft: draftOf != nil}
	g.single, g.models = true, []*Model{m}
	if m.isDraft {
		g.ledger = draftOf.group.ledger
	}
	return m, nil
}

// A loading is one try at a load, on rank 0.
type loading struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

var errRanksChanged = errors.New("the ranks changed while the model was loading")

// Load adds a model, which loadShare opens and arranges on the caller's goroutine while
// the loop goes on. If the ranks change meanwhile it begins again. It is for rank 0.
func (g *Group) Load(ctx context.Context, loadShare func(context.Context, *Model) error) error {
	for {
		err := g.tryLoad(ctx, loadShare)
		if !errors.Is(err, errRanksChanged) {
			return err
		}
	}
}

func (g *Group) tryLoad(ctx context.Context, loadShare func(context.Context, *Model) error) error {
	m := &Model{group: g}
	ctx, finish, err := g.beginLoad(ctx, m)
	if err != nil {
		return err
	}
	defer finish()
	if err = g.admit(ctx, m); err == nil {
		watched, stop := stage.Watch(ctx, m.comm)
		err = loadShare(watched, m)
		stop()
		if err != nil {
			m.comm.Revoke(err)
		}
	}
	if err == nil {
		err = g.do(ctx, m.enlist)
	}
	if err == nil && m.enlisted {
		return nil
	}
	// Only the loop can tell a load that has failed from one that has lost a rank.
	var fatal error
	var changed bool
	trouble := g.do(ctx, func(ctx context.Context) error {
		changed = m.epoch != g.epoch
		if g.ended {
			fatal = cmp.Or(g.broken, ErrGroupClosed)
		}
		return g.drop(ctx, m, cmp.Or(err, errRanksChanged))
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case fatal != nil:
		return fatal
	case trouble != nil || changed:
		return errRanksChanged
	}
	return err
}

// beginLoad returns a context that Close also ends.
func (g *Group) beginLoad(ctx context.Context, m *Model) (_ context.Context, finish func(), _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing {
		return nil, nil, ErrGroupClosed
	}
	l := &loading{done: make(chan struct{})}
	ctx, l.cancel = context.WithCancelCause(ctx)
	g.loads[m] = l
	return ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.loads, m)
		l.cancel(nil)
		close(l.done)
	}, nil
}

func (g *Group) endLoads(ctx context.Context) {
	var underWay []*loading
	g.mu.Lock()
	g.closing = true
	for _, l := range g.loads {
		l.cancel(ErrGroupClosed)
		underWay = append(underWay, l)
	}
	g.mu.Unlock()
	for _, l := range underWay {
		select {
		case <-l.done:
		case <-ctx.Done():
		}
	}
}

// admit has the other ranks begin a load, once the models that are there have their room.
func (g *Group) admit(ctx context.Context, m *Model) error {
	for {
		var settled chan struct{}
		err := g.do(ctx, func(ctx context.Context) (err error) {
			m.epoch, settled = g.epoch, g.settled
			if settled != nil {
				return nil
			}
			g.lastID++
			m.id = g.lastID
			if err = g.order(ctx, load, m.id); err == nil {
				m.comm, err = g.comm.Split(ctx, 0, g.comm.Rank())
			}
			return err
		})
		if err != nil || settled == nil {
			return err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// enlist is the errand that ends a load, unless the other ranks have dropped it in regrouping.
func (m *Model) enlist(ctx context.Context) error {
	g := m.group
	if g.ended || m.epoch != g.epoch {
		return nil
	}
	g.add(m)
	m.enlisted = true
	return g.divideMemory(ctx)
}

// Close frees the model on every rank. It is for rank 0, or for all if it is the group's only one.
func (m *Model) Close(ctx context.Context) error {
	g := m.group
	if g.single {
		return g.Close(ctx)
	}
	_ = g.do(ctx, func(ctx context.Context) error { return g.drop(ctx, m, nil) }) // regrouping frees it too
	return context.Cause(ctx)
}

// drop is the errand that frees a model on every rank. With a cause, they may not be in step.
func (g *Group) drop(ctx context.Context, m *Model, cause error) error {
	if m.closed || m.comm == nil {
		return nil
	}
	if m.displacement != nil {
		g.undisplace(m)
		cause = ErrClosed
	}
	err := g.order(ctx, drop, m.id)
	if m.Leader != nil {
		m.Leader.Refuse(ErrClosed)
	}
	g.discard(ctx, m, cmp.Or(cause, err))
	if err != nil {
		return err
	}
	if err := collectives.Barrier(ctx, g.comm); err != nil {
		return err
	}
	return g.divideMemory(ctx)
}
