package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/ranks"
)

// The states of a model on rank 0.
const (
	opening    = iota // its first load is under way
	running           // its plan answers
	displaced         // requests wait for a new plan
	standingBy        // they fail until there is one
	broken            // they fail for good
)

// What has failed for a reason that may pass is tried again, ever less often.
const firstRetry, slowestRetry = 10 * time.Second, 10 * time.Minute

// A standing is what rank 0's orders know of a model. Its maps are by rank in the whole job.
type standing struct {
	state        int
	displacement displacement
	refusal      error // while it stands by, or is broken
	rewrite      rewriteWatch

	passed map[int]string // why it has no use for a rank
	unfit  map[int]string // how a rank has failed it, which then takes no part
	stuck  error          // why it cannot do without the ranks that are leaving
	// needsLeavers lets them have shares in its next plan.
	needsLeavers bool

	retryAt  time.Time
	retrying bool // from then until an arrangement has come to an end
	backoff  time.Duration

	// These are from the start of the last arrangement.
	spare  map[int]bool // of each rank, whether it can do without it
	losses int
}

// A displacement is why a model's plan has ended.
type displacement struct {
	cause   error
	missing []ranks.Member // if it is the loss of ranks
	since   time.Time
}

func (m *Model) runsOn(rank int) bool { return m.state == running && m.Status().uses(rank) }

// belongsToLoad reports whether a caller of Group.Load still has the model.
func (m *Model) belongsToLoad() bool { return m.group.leads && !m.group.single && m.state == opening }

// settle records that a plan has begun to answer.
func (m *Model) settle() {
	m.state, m.refusal, m.rewrite, m.passed = running, nil, rewriteWatch{}, map[int]string{}
	m.awaitsFile.Store(false)
	if !m.needsLeavers {
		m.stuck = nil
	}
	m.needsLeavers = false
	m.amend(func(s *Status) { s.dropIdle(m.group.job.Load()) })
	m.pass(m.Status().Members)
}

// pass records why a plan leaves some ranks idle.
func (m *Model) pass(members []Member) {
	for _, member := range members {
		if member.Share < 0 {
			m.passed[member.Rank] = member.Why
		}
	}
	m.retrying = false
	if len(m.unfit) == 0 {
		m.retryAt, m.backoff = time.Time{}, 0
	} else {
		m.retryLater()
	}
}

// retryLater leaves a time that is already set.
func (m *Model) retryLater() {
	if m.retryAt.IsZero() {
		m.backoff = min(slowestRetry, max(firstRetry, 2*m.backoff))
		m.retryAt = time.Now().Add(m.backoff)
	}
}

// pardon lets the ranks that have failed take part again.
func (m *Model) pardon() {
	maps.Copy(m.passed, m.unfit)
	clear(m.unfit)
}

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
	case errors.Is(err, transfer.ErrChanged):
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

// reload is for when rank 0 can no longer read the embedding, or may be able to again.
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

// conclude acts on an arrangement that has ended.
func (g *Group) conclude(ctx context.Context, m *Model) {
	a := m.aside
	failure := m.rejoin()
	g.arranging = nil
	switch {
	case failure == nil && a.unused != nil:
		m.pass(a.unused)
		m.amend(func(s *Status) {
			s.addIdle(a.unused)
			s.dropIdle(g.job.Load())
		})
	case failure == nil:
		g.tellOfPlan(m, a)
		m.settle()
	case m.state == running && a.phase.Load() == switching:
		g.displace(ctx, m, displacement{cause: failure, since: a.paused})
		if !g.wasDisturbed(ctx, m, failure) {
			g.logger.Warn(fmt.Sprintf("%sloading again, after this: %v", m.label(), failure))
			g.excludeCulprit(m, failure)
		}
	case a.phase.Load() == abandoned || g.wasDisturbed(ctx, m, failure) || g.excludeCulprit(m, failure):
		// It is wanted again.
	case a.purpose == recovering && a.planners < a.size && errors.Is(failure, plan.ErrNoRoom) && m.Leader.Longest() > 0:
		m.needsLeavers, m.stuck = true, failure
	default:
		g.giveUp(m, a, failure)
	}
}

// wasDisturbed reports whether the loss of a rank may be behind a failed arrangement.
func (g *Group) wasDisturbed(ctx context.Context, m *Model, failure error) bool {
	return m.losses != g.losses || errors.Is(failure, ranks.ErrRankLost) || g.health(ctx) != nil
}

// excludeCulprit reports whether a failure is that of one rank, which the model can do without.
func (g *Group) excludeCulprit(m *Model, failure error) bool {
	var culprit ranks.Member
	if own, ok := errors.AsType[*exchange.RankError](failure); ok {
		culprit, failure = own.Member, own.Err
	} else if op, ok := errors.AsType[*ranks.OpError](failure); ok && len(op.Peers) == 1 {
		culprit = op.Peers[0]
	} else {
		return false
	}
	if !m.spare[culprit.Rank] || m.unfit[culprit.Rank] != "" {
		return false
	}
	if m.passed[culprit.Rank] == "" || !m.retrying {
		g.logger.Warn(fmt.Sprintf("%s%s stays idle: %v", m.label(), culprit, failure))
	}
	m.unfit[culprit.Rank] = failure.Error()
	m.retryLater()
	return true
}

// giveUp is for ranks that are sound, but could not share the model out.
func (g *Group) giveUp(m *Model, a *arrangement, failure error) {
	problem, _ := cure.Of(failure)
	for _, rank := range a.candidates {
		if !m.runsOn(rank) {
			m.passed[rank] = problem
		}
	}
	m.retrying = false
	m.retryLater()
	switch a.purpose {
	case growing:
		g.logger.Warn(fmt.Sprintf("%skeeping to the ranks that it has: %v", m.label(), failure))
	case handingOver:
		m.stuck = failure
		g.logger.Warn(fmt.Sprintf("%sthe ranks that are leaving stay while texts are open, since without them %s", m.label(), problem))
	default:
		g.standBy(m, a, failure)
	}
}

// standBy leaves rank 0 to refuse requests.
func (g *Group) standBy(m *Model, a *arrangement, failure error) {
	noRoom := errors.Is(failure, plan.ErrNoRoom)
	if g.single || !noRoom {
		m.retryAt = time.Time{}
	}
	// The file may have been caught halfway through being copied.
	m.needsLeavers, m.rewrite = false, rewriteWatch{}
	if !noRoom && !m.isDraft {
		m.rewrite = rewriteWatch{tried: a.fileState, seen: a.fileState}
	}
	m.awaitsFile.Store(m.rewrite.tried != "")
	if advised, ok := errors.AsType[*cure.Error](failure); ok && noRoom && g.single {
		failure = cure.Add(advised.Err, "start again with more hosts or memory, or a smaller quantisation or context")
	} else if ok && noRoom {
		failure = cure.Add(advised.Err, "it is loaded again once a rank joins, or memory comes free")
	}
	refusal := failure
	if d := g.lossOf(m); d.missing != nil {
		refusal = fmt.Errorf("%v, and without it %w", d.cause, failure) //nolint:errorlint // the Comm has recovered from the loss
	}
	g.refuse(m, standingBy, refusal)
	switch {
	case a.purpose == reviving:
	case m.isDraft:
		g.logger.Warn(fmt.Sprint("carrying on without the draft model: ", failure))
	default:
		g.logger.Error(fmt.Sprint(m.label(), "cannot carry on: ", failure))
	}
}

// tellOfPlan logs one that has replaced another.
func (g *Group) tellOfPlan(m *Model, a *arrangement) {
	now, d := m.Status(), m.displacement
	differing := func(a, b *Status) (members []ranks.Member) {
		for _, member := range a.Members {
			if member.Share >= 0 && !b.uses(member.Rank) {
				members = append(members, member.Member)
			}
		}
		return members
	}
	came, went := differing(now, a.before), differing(a.before, now)
	missing := slices.DeleteFunc(slices.Clone(went), func(who ranks.Member) bool { return g.member(who.Rank) != nil })
	switch {
	case a.purpose == recovering && len(missing) > 0:
		g.logger.Warn(fmt.Sprintf("%scarrying on with %d of the ranks after %.1f s, without %s",
			m.label(), len(now.Members), time.Since(d.since).Seconds(), ListRanks(missing)))
	case a.purpose == recovering && errors.Is(d.cause, transfer.ErrChanged):
		g.logger.Warn(m.label() + "carrying on with the weights that the job began with")
	case a.purpose == recovering:
		g.logger.Warn(fmt.Sprintf("%scarrying on with %d of the ranks after %.1f s", m.label(), len(now.Members), time.Since(d.since).Seconds()))
	case a.purpose == reviving:
		g.logger.Warn(fmt.Sprintf("%sanswering again, on %d of the ranks", m.label(), len(now.Plan.Shares)))
	default:
		text := fmt.Sprintf("%snow on %d of the ranks after a pause of %.1f s", m.label(), len(now.Plan.Shares), time.Since(a.paused).Seconds())
		if came != nil {
			text += ", with " + ListRanks(came)
		}
		if went != nil {
			text += ", without " + ListRanks(went)
		}
		g.logger.Info(text)
	}
}

// label begins a line of the log, if there are models to tell apart.
func (m *Model) label() string {
	if m.state == opening || len(m.group.enlisted()) < 2 {
		return ""
	}
	return m.name + ": "
}
