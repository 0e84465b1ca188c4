// Package group owns the ranks that run models: their memory, threads and
// accelerators, what each holds, and regrouping when one is lost.
//
// Each rank has one loop. Rank 0's decides, and sends the others orders on the group's
// Comm. It gives the ranks to one model at a time, whose steps then pass on that model's
// own Comm. So models never compete for cores, and an idle one has no goroutine. Loading
// takes long, and runs beside the loop.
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

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// ErrGroupClosed is what a group gives once it is closed.
var ErrGroupClosed = errors.New("the group is closed")

// Resources say what this rank may use. Zero values choose the defaults.
type Resources struct {
	Device  string // in lower case
	Threads int
	Memory  int64
}

// A Group is the ranks as one of them sees them.
type Group struct {
	Resources
	logger   *slog.Logger
	leads    bool // this is rank 0
	first    ranks.Member
	identity int64 // the same on all ranks
	single   bool  // it has one model, and ends with it
	ledger   *ledger
	roster   roster

	// turn is held by the loop, and guards the fields below it, and the models.
	turn   chan struct{}
	job    *ranks.Comm // the caller's, or what has replaced it
	comm   *ranks.Comm // of the same ranks, for orders
	lost   []ranks.Member
	models []*Model // by rising id
	ended  bool     // the loop has
	broken error    // why, if not by Close
	closed bool
	leading

	errands errands
	wake    chan struct{}
	abort   context.CancelCauseFunc // ends rank 0's loop, once that has started
	done    chan struct{}           // closed when it has ended

	mu      sync.Mutex // guards the following
	closing bool
	loads   map[*Model]*loading // that rank 0's callers have under way
}

// Form is a collective of the ranks of c.
func Form(ctx context.Context, c *ranks.Comm, r Resources, logger *slog.Logger) (*Group, error) {
	// A Comm of its own keeps the group's messages apart from the caller's.
	own, err := c.Split(ctx, 0, c.Rank())
	if err != nil {
		return nil, err
	}
	identity := []int64{rand.Int64()}
	if err := collectives.Broadcast(ctx, own, identity, 0); err != nil {
		_ = own.Close(ctx) // it has failed
		return nil, err
	}
	g := &Group{
		Resources: r, logger: cmp.Or(logger, slog.Default()), leads: c.Rank() == 0, first: c.Member(0), identity: identity[0],
		turn: make(chan struct{}, 1), job: c, comm: own, wake: make(chan struct{}, 1), loads: map[*Model]*loading{},
	}
	g.ledger = newLedger(g)
	return g, nil
}

// Comm returns the ranks of a group whose loop has not begun.
func (g *Group) Comm() *ranks.Comm { return g.comm }

// Leads reports whether this is rank 0.
func (g *Group) Leads() bool { return g.leads }

// Logger returns the one that this rank gave.
func (g *Group) Logger() *slog.Logger { return g.logger }

// log is silent on all ranks but 0.
func (g *Group) log() *slog.Logger {
	if !g.leads {
		return slog.New(slog.DiscardHandler)
	}
	return g.logger
}

func (g *Group) find(id int64) *Model {
	i := slices.IndexFunc(g.models, func(m *Model) bool { return m.id == id })
	if i < 0 {
		return nil
	}
	return g.models[i]
}

func (g *Group) add(m *Model) {
	g.models = append(g.models, m)
	slices.SortFunc(g.models, func(a, b *Model) int { return cmp.Compare(a.id, b.id) })
}

func (g *Group) remove(m *Model) {
	g.models = slices.DeleteFunc(g.models, func(other *Model) bool { return other == m })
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
	if !g.ended && !g.closed {
		what := "group"
		if g.single {
			what = "model"
		}
		g.broken = fmt.Errorf("%s closed the %s before rank 0 did; it should call Follow first", g.comm.Member(g.comm.Rank()), what)
	}
	return g.Free(ctx, g.broken)
}

// Free is for a group whose loop never began. It does not wait for the other
// ranks if there is a cause.
func (g *Group) Free(ctx context.Context, cause error) (err error) {
	if g.closed {
		return nil
	}
	g.closed = true
	if cause != nil {
		g.comm.Revoke(cause)
	}
	for _, m := range g.models {
		err = cmp.Or(err, m.free(ctx, cause))
	}
	g.models = nil
	return cmp.Or(g.comm.Close(ctx), err)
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
