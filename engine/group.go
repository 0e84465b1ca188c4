package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// A Group is ranks on which models come and go. The models share the ranks' memory,
// take turns at their cores, and follow the ranks as those are lost, leave and come. Its
// methods are safe to call from many goroutines.
type Group struct {
	_    [0]func()
	held *group.Group
}

// NewGroup returns a group with no models yet. Every rank of c calls it, and of its own
// opts uses Device, Threads, Memory and Logger. A nil opts means the defaults.
//
// If a rank other than 0 is lost, during this call or later, the group calls
// [ranks.Comm.Shrink] on c, shares its models out among the survivors and carries on. If
// a newcomer waits, it calls [ranks.Comm.Grow]. After either, c is good only for Close.
//
// A newcomer calls NewGroup with the Comm from its Join, and then Follow. It gets a share
// of each model that gains by it. If it cannot work it stays idle, and [Group.Ranks] says
// why. If its ctx ends, here or in Follow, it leaves the job and the others go on.
func NewGroup(ctx context.Context, c *ranks.Comm, opts *Options) (*Group, error) {
	opts = cmp.Or(opts, &Options{})
	resources := Options{Device: opts.Device, Threads: opts.Threads, Memory: opts.Memory}
	s := opts.groupSettings()
	s.Trouble = resources.check()
	g, err := group.Form(ctx, c, s)
	if err != nil {
		return nil, err
	}
	if g.Leads() {
		g.Start(ctx)
	}
	return &Group{held: g}, nil
}

func (o *Options) groupSettings() group.Settings {
	return group.Settings{
		Resources: group.Resources{Device: strings.ToLower(o.Device), Threads: o.Threads, Memory: o.Memory, Cache: o.cache},
		Logger:    o.Logger,
	}
}

// Load adds a model, named as for [Load], while the others go on answering. It is for
// rank 0, whose opts count for all ranks, but for those that NewGroup took.
//
// A load that fails or is cancelled leaves the group as it was, and one that loses a rank
// begins again on the rest. The other models' caches and contexts shrink to make room,
// and grow again once [Model.Close] has freed this one.
func (g *Group) Load(ctx context.Context, name string, opts *Options) (*Model, error) {
	if !g.held.Leads() {
		return nil, errors.New("only rank 0 loads a group's models; the other ranks call Follow")
	}
	own := *cmp.Or(opts, &Options{})
	own.Device, own.Threads, own.Memory, own.Logger = g.held.Device, g.held.Threads, g.held.Memory, g.held.Logger()
	if err := own.check(); err != nil {
		return nil, err
	}
	var m *Model
	err := g.held.Load(ctx, func(ctx context.Context, held *group.Model) error {
		m = &Model{held: held}
		return m.loadInGroup(ctx, name, &own)
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// loadInGroup is a collective, in which only rank 0 knows what to load.
func (m *Model) loadInGroup(ctx context.Context, name string, opts *Options) error {
	type wanted struct{ Name, Quant, KVType string }
	w, err := exchange.Broadcast(ctx, m.held.Comm(), wanted{name, opts.Quant, opts.KVType}, 0)
	if err != nil {
		return err
	}
	opts.Quant, opts.KVType = w.Quant, w.KVType
	if err := m.open(ctx, w.Name, opts); err != nil {
		return err
	}
	return m.held.Arrange(ctx)
}

// Follow does this rank's part in all loads and steps, and returns nil once rank 0 has
// closed the group or this rank has left it. It is for all ranks but 0.
func (g *Group) Follow(ctx context.Context) error {
	if g.held.Leads() {
		return errors.New("rank 0 leads the group; only the other ranks call Follow")
	}
	return g.held.Follow(ctx, func(ctx context.Context, held *group.Model) error {
		m := &Model{held: held}
		return m.loadInGroup(ctx, "", &Options{})
	})
}

// Close cancels the loads under way, and frees the models that are left. Every rank
// calls it; rank 0's call makes the others' Follow return.
func (g *Group) Close(ctx context.Context) error { return g.held.Close(ctx) }
