package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// A displacement is why a model must be arranged again.
type displacement struct {
	cause error
	lost  bool // it is the loss of a rank, and not a change to a file
	since time.Time
}

func (g *Group) displace(m *Model, d *displacement) {
	m.Leader.Pause()
	m.displacement, g.displaced = d, append(g.displaced, m)
	if g.settled == nil {
		g.settled = make(chan struct{})
	}
}

// displaceAll puts the models with open texts first: they are soonest back, and surest of room.
func (g *Group) displaceAll(d *displacement) {
	g.ledger.vacate()
	g.displaced = nil
	var idle []*Model
	for _, m := range g.models {
		switch {
		case m.broken:
		case m.Leader.Longest() > 0:
			g.displace(m, d)
		default:
			idle = append(idle, m)
		}
	}
	for _, m := range idle {
		g.displace(m, d)
	}
}

func (g *Group) undisplace(m *Model) {
	m.displacement = nil
	g.displaced = slices.DeleteFunc(g.displaced, func(other *Model) bool { return other == m })
	if len(g.displaced) == 0 {
		g.noneDisplaced()
	}
}

func (g *Group) noneDisplaced() {
	if g.settled != nil {
		close(g.settled)
		g.settled = nil
	}
}

// reload is for when rank 0 has found, before it began a step, that it can no
// longer read the embedding. The ranks are still in step.
func (g *Group) reload(m *Model, change error) {
	g.log().Warn(fmt.Sprintf("%s%v; looking for the right weights", m.label(), change))
	g.displace(m, &displacement{cause: change})
}

// mayResettle reports whether the first displaced model is yet to begin, or has finished.
func (g *Group) mayResettle() bool {
	if len(g.displaced) == 0 {
		return false
	}
	done := g.displaced[0].aside
	select {
	case <-done:
		return true
	default:
		return done == nil
	}
}

func (g *Group) resettle(ctx context.Context) error {
	m := g.displaced[0]
	if m.aside == nil {
		if err := g.order(ctx, arrange, m.id); err != nil {
			return err
		}
		return m.beginArranging(ctx)
	}
	failure, d := m.rejoin(), m.displacement
	if failure != nil && (errors.Is(failure, ranks.ErrRankLost) || ctx.Err() != nil || stage.Health(ctx, g.comm) != nil) {
		return failure
	}
	g.undisplace(m)
	switch {
	case failure != nil:
		m.standBy(failure, d)
	case d.lost:
		g.log().Warn(fmt.Sprintf("%scarrying on with %d of the ranks after %.1f s, without %s", m.label(), g.comm.Size(), time.Since(d.since).Seconds(), ListRanks(g.lost)))
	default:
		g.log().Warn(m.label() + "carrying on with the weights that the job began with")
	}
	m.Wake()
	return g.divideMemory(ctx)
}

// beginArranging is a collective that leaves the old shares, and loads new ones beside the loop.
func (m *Model) beginArranging(ctx context.Context) error {
	g := m.group
	own, err := g.comm.Split(ctx, 0, g.comm.Rank())
	if err != nil {
		return err
	}
	// By now no rank is in one of its steps.
	m.revoke(errLoadingAgain)
	_ = m.rejoin()
	m.dropWorker(ctx, errLoadingAgain)
	_ = m.comm.Close(ctx) // it has been revoked
	m.comm = own
	m.goAside(ctx, m.arrangeAgain)
	return nil
}

// arrangeAgain is Arrange, after which rank 0 tries once more if it failed and the
// file then changes: it may have been caught halfway through being copied.
func (m *Model) arrangeAgain(ctx context.Context) error {
	tried := m.Weights.CopyState()
	err := m.Arrange(ctx)
	m.rewrite = rewriteWatch{}
	if err != nil && !errors.Is(err, plan.ErrNoRoom) && !m.isDraft {
		m.rewrite = rewriteWatch{tried: tried, seen: tried}
	}
	m.awaitsFile.Store(m.rewrite.tried != "")
	return err
}

// standBy is for ranks that are sound but could not load the model. Rank 0 lives to refuse requests.
func (m *Model) standBy(failure error, d *displacement) {
	refusal := failure
	if d.lost {
		refusal = fmt.Errorf("%v, and without it %w", d.cause, failure) //nolint:errorlint // the Comm has recovered from the loss
	}
	m.Leader.Refuse(refusal)
	if m.isDraft {
		m.group.log().Warn(fmt.Sprint("carrying on without the draft model: ", failure))
	} else {
		m.group.log().Error(fmt.Sprint(m.label(), "cannot carry on: ", failure))
	}
}

// label begins a line of the log, if there are models to tell apart.
func (m *Model) label() string {
	if len(m.group.models) < 2 {
		return ""
	}
	return m.name + ": "
}

// lookForRewrite returns a reason to arrange a model that stands by, if there is one.
func (m *Model) lookForRewrite() error {
	if m.rewrite.tried == "" {
		return nil
	}
	if m.rewrite.rewritten(m.Weights.CopyState()) {
		return fmt.Errorf("the model's file %w", transfer.ErrChanged)
	}
	m.WakeAfter(settledAfter / 2)
	return nil
}

// A rewriteWatch follows a model's file that could not be loaded. Its zero value follows none.
type rewriteWatch struct {
	tried, seen string // states of the file
	since       time.Time
}

// settledAfter is how long a file must rest before it counts as written.
const settledAfter = time.Second

// rewritten reports whether the file is not the one that was tried, and has come to rest.
func (w *rewriteWatch) rewritten(state string) bool {
	if state != w.seen {
		w.seen, w.since = state, time.Now()
	}
	return state != w.tried && time.Since(w.since) >= settledAfter
}
