package group

import (
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// An introduction is what a rank would have learnt in a model's first load.
type introduction struct {
	Name      string
	CacheType dtype.Type
	Weights   transfer.Introduction
}

// introduce is a collective after which every rank has the model's headers and its device.
func (m *Model) introduce(ctx context.Context) error {
	c := m.comm
	late, err := exchange.AllGather(ranks.Idle(ctx), c, m.Weights == nil)
	if err != nil || !slices.Contains(late, true) {
		return err
	}
	isLate, besideLate := late[c.Rank()], false
	for rank := range late {
		besideLate = besideLate || late[rank] && c.Member(rank).Host == c.Member(c.Rank()).Host
		if late[rank] && c.Rank() == 0 && err == nil {
			err = exchange.Send(ctx, c, rank, introductionTag, introduction{m.name, m.cacheType, m.Weights.Introduction()})
		}
	}
	if err != nil {
		return err
	}
	if isLate {
		err = m.openLate(ctx)
	}
	if err = exchange.Error(ctx, c, err); err == nil {
		err = m.openAccelerator(ctx, isLate, besideLate)
	}
	if err != nil && isLate {
		_ = m.forget() // err says more
	}
	return err
}

func (m *Model) openLate(ctx context.Context) error {
	in, _, err := exchange.Recv[introduction](ctx, m.comm, 0, introductionTag)
	if err != nil {
		return err
	}
	m.name = in.Name
	m.Weights, err = transfer.OpenLate(ctx, in.Name, in.Weights, transfer.Options{Cache: m.group.Cache, Notice: m.notice})
	if err == nil {
		m.setCacheType(in.CacheType)
	}
	return err
}
