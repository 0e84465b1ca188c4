// Package group owns the ranks that run models: their memory, threads and
// accelerators, what each holds, and regrouping as ranks come and go.
//
// Three kinds of work run side by side, each on Comms of its own, so that a rank which
// is slow or lost holds up only the work that needs it:
//
//   - Orders reach all ranks, on the group's Comm. Rank 0 gives them in steer.go, and
//     the others obey in Follow.
//   - An arrangement plans and loads one model, among the ranks that might hold it.
//   - Steps pass among the ranks that hold a model's shares. Rank 0's loop gives them
//     to one model at a time, so models never compete for cores.
package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/ranks"
)

// ErrGroupClosed is what a group gives once it is closed.
var ErrGroupClosed = errors.New("the group is closed")

// Resources say what this rank may use. Zero values choose the defaults.
type Resources struct {
	Device  string // in lower case
	Threads int
	Memory  int64
	Cache   string // the root of its cache on disk
}

// Settings are one rank's for Form.
type Settings struct {
	Resources
	Logger *slog.Logger
	// Single is for a group of one model, which ends with it. It takes no newcomers, and
	// survives no loss before Start.
	Single bool
	// Trouble, if set, is why this rank cannot work. A newcomer then stays idle. Any other
	// rank fails them all.
	Trouble error
}

// A Group is the ranks as one of them sees them.
type Group struct {
	Resources
	logger   *slog.Logger
	leads    bool // this is rank 0
	single   bool
	newcomer bool
	trouble  error
	first    ranks.Member
	ledger   *ledger
	roster   roster
	job      atomic.Pointer[ranks.Comm] // the caller's, or what has replaced it

	// turn is held by the goroutine that gives or obeys orders, and guards the fields below it.
	turn     chan struct{}
	identity int64       // the same on all ranks
	comm     *ranks.Comm // of the job's ranks, for orders
	models   []*Model    // by rising id
	ended    bool        // orders have
	broken   error       // why, if not by Close
	closed   bool
	noted    note // the last that rank 0 was sent
	steering

	errands   *errands                // for rank 0's orders
	loop      *loop                   // on rank 0
	abort     context.CancelCauseFunc // ends rank 0's orders, once those have started
	departure *departure

	keepsRanks   atomic.Bool
	loadsWaiting atomic.Int32 // that are being planned, or wait for that

	mu      sync.Mutex // guards the following
	closing bool
	loads   map[*Model]*loading // that rank 0's callers have under way
}

// Form is a collective of the ranks of c. A newcomer's call enters the running group.
func Form(ctx context.Context, c *ranks.Comm, s Settings) (*Group, error) {
	g := &Group{
		Resources: s.Resources, logger: cmp.Or(s.Logger, slog.Default()), leads: c.Rank() == 0, first: c.Member(0),
		single: s.Single, newcomer: c.IsNewcomer() && !s.Single, trouble: s.Trouble,
		turn: make(chan struct{}, 1), errands: newErrands(), departure: newDeparture(), loads: map[*Model]*loading{},
	}
	g.ledger = newLedger(g)
	if g.leads {
		g.identity, g.loop = 1+rand.Int64N(1<<62), startLoop(ctx, g)
	}
	g.adopt(c)
	shielded, stop := g.shield(ctx)
	defer stop()
	err := g.reform(shielded)
	if !g.single {
		err = g.survive(shielded, err)
	}
	if err != nil {
		_ = g.Free(ctx, err) // it can only repeat the cause
		return nil, err
	}
	if g.trouble != nil {
		g.logger.Warn(fmt.Sprint("this rank stays idle: ", g.trouble))
	}
	return g, nil
}

// Leads reports whether this is rank 0.
func (g *Group) Leads() bool { return g.leads }

// Logger returns the one that this rank gave.
func (g *Group) Logger() *slog.Logger { return g.logger }

func (g *Group) find(id int64) *Model {
	i := slices.IndexFunc(g.models, func(m *Model) bool { return m.id == id })
	if i < 0 {
		return nil
	}
	return g.models[i]
}

// withModel adds one to a list that is in the order of ids.
func withModel(models []*Model, m *Model) []*Model {
	models = append(models, m)
	slices.SortFunc(models, func(a, b *Model) int { return cmp.Compare(a.id, b.id) })
	return models
}

func withoutModel(models []*Model, m *Model) []*Model {
	return slices.DeleteFunc(models, func(other *Model) bool { return other == m })
}

// Close frees the models and the group. Every rank calls it; rank 0's call ends the
// others' Follow. It lets the step under way finish, unless ctx ends.
func (g *Group) Close(ctx context.Context) error {
	if g.abort != nil {
		g.stop(ctx)
	}
	if err := g.takeTurn(ctx); err != nil {
		return err
	}
	defer g.endTurn()
	if !g.ended && !g.closed && !g.newcomer {
		what := "group"
		if g.single {
			what = "model"
		}
		g.broken = fmt.Errorf("%s closed the %s before rank 0 did; it should call Follow first", g.comm.Member(g.comm.Rank()), what)
	}
	return g.Free(ctx, g.broken)
}

// Free is for a group whose orders never began. It does not wait for the other
// ranks if there is a cause.
func (g *Group) Free(ctx context.Context, cause error) (err error) {
	if g.closed {
		return nil
	}
	g.closed = true
	defer g.departure.settle(cause)
	if g.newcomer && !g.ended {
		_ = g.depart(ctx) // the others go on either way
	}
	if g.hasDeparted() {
		cause = errDeparted
	}
	if cause != nil && g.comm != nil {
		g.comm.Revoke(cause)
	}
	if g.leads {
		g.loop.halt()
	}
	for _, m := range g.models {
		if !m.belongsToLoad() {
			err = cmp.Or(err, m.free(ctx, cause))
		}
	}
	g.models = nil
	if g.comm == nil {
		return err
	}
	closing := g.comm.Close(ctx)
	if g.hasDeparted() {
		return err
	}
	return cmp.Or(closing, err)
}

func (g *Group) takeTurn(ctx context.Context) error {
	select {
	case g.turn <- struct{}{}: // a free turn is taken even after cancellation, so that Close frees
		return nil
	default:
	}
	select {
	case g.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g *Group) endTurn() { <-g.turn }

// ListRanks names a few, and counts the rest.
func ListRanks(members []ranks.Member) string {
	const mostNamed = 4
	var names []string
	for _, member := range members[:min(len(members), mostNamed)] {
		names = append(names, member.String())
	}
	if len(members) > mostNamed {
		names = append(names, fmt.Sprint(len(members)-mostNamed, " more"))
	}
	return strings.Join(names, ", ")
}
