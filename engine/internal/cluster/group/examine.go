package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// examine acts on what has befallen a model. Its error is the whole group's.
func (g *Group) examine(ctx context.Context, m *Model) error {
	if m.state == standingBy && g.arranging != m && g.isRewritten(m) {
		g.reload(ctx, m, fmt.Errorf("the model's file %w", transfer.ErrChanged))
	}
	if g.arranging != m && g.hasCome(m.retryAt) {
		m.retryAt, m.retrying = time.Time{}, true
		m.pardon()
	}
	if m.state != running {
		return nil
	}
	d, failure := g.lossOf(m), m.failure.Load()
	if d.missing == nil && failure == nil {
		if g.arranging != m {
			g.review(m)
		}
		return nil
	}
	if g.arranging == m {
		if !m.aside.abandon() {
			return nil // that plan has been replaced
		}
		m.cutShort(errOvertaken)
		g.conclude(ctx, m)
	}
	if d.missing != nil {
		g.displace(ctx, m, d)
		return nil
	}
	// Within a stage, a loss elsewhere shows only as a revocation.
	if err := g.health(ctx); err != nil {
		return err
	}
	switch err := *failure; {
	case transfer.IsChange(err):
		g.reload(ctx, m, err)
	case errors.Is(err, ranks.ErrRankLost):
		g.displace(ctx, m, displacement{cause: err, since: time.Now()})
	case g.single:
		return err
	default:
		m.dropShare(ctx, err)
		m.forGood.Store(true)
		g.refuse(m, broken, err)
		g.logger.Error(fmt.Sprint(m.label(), "cannot carry on: ", err))
	}
	return nil
}

// lossOf names the ranks of a model's last plan that are gone.
func (g *Group) lossOf(m *Model) (d displacement) {
	for _, member := range m.Status().Members {
		if member.Share >= 0 && g.member(member.Rank) == nil {
			d.missing = append(d.missing, member.Member)
		}
	}
	if d.missing != nil {
		last := g.roster.lastWord(d.missing[0])
		d.cause, d.since = errors.New(last.Why), last.Since
	}
	return d
}

// reload is for when a rank can no longer read the embedding or its experts, or may be able to again.
func (g *Group) reload(ctx context.Context, m *Model, change error) {
	g.logger.Warn(fmt.Sprintf("%s%v; looking for the right weights", m.label(), change))
	g.displace(ctx, m, displacement{cause: change, since: time.Now()})
}

func (g *Group) displace(ctx context.Context, m *Model, d displacement) {
	m.dropShare(ctx, d.cause)
	g.ledger.remove(m)
	m.state, m.displacement = displaced, d
	m.pardon()
	if g.settled == nil {
		g.settled = make(chan struct{})
	}
	for _, other := range g.models {
		if other.state == opening && other.losses != g.losses {
			other.comm.Revoke(errRanksChanged) // or its plan would come first
		}
	}
}

func (g *Group) refuse(m *Model, state int, refusal error) {
	m.state, m.refusal = state, refusal
	g.ledger.remove(m)
	m.Leader.Refuse(refusal)
	g.loop.do(g.loop.divideMemory)
}
