package window

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// rdmaState is the part of a remote that puts and gets by RDMA WRITE and READ.
//
// Atomic updates stay orders. A card's own are atomic only with each other, and
// not with the instructions that the owner and its neighbours use.
type rdmaState struct {
	worthAsking bool // the link is rdma, and the part has yet to be asked for
	granted     bool

	unconfirmed bool // there are WRITEs since the last READ or answer that was asked for
	ordered     bool // some of what is awaited is the answer to an order
	flushByte   [1]byte
}

// useRDMA reports whether a put or get can go by the card. An order is carried
// out after the WRITEs before it, but later ones would overtake it, and so wait.
func (r *remote) useRDMA(ctx context.Context, s spot, buf *elem.Span) (_ bool, err error) {
	if s.shape != nil || buf.Layout != nil || buf.GPU != nil {
		return false, nil // with gaps, each run would be a request to the card
	}
	if r.worthAsking {
		r.worthAsking = false
		r.granted, err = r.group.Reach(ctx, r.rank)
	}
	if err == nil && r.granted && (r.unanswered || r.ordered) {
		if err = r.confirm(ctx); err == nil {
			err = r.await(ctx)
		}
	}
	return r.granted, err
}

func (r *remote) access(put bool, at int, buf []byte) p2p.Transfer {
	return p2p.Transfer{Send: put, Member: r.rank, Buf: elem.Span{Bytes: buf}, OneSided: true, At: at}
}

func (r *remote) putByRDMA(ctx context.Context, at int, src []byte) error {
	r.unconfirmed = true
	_, err := r.group.Do(ctx, r.access(true, at, src))
	return err
}

func (r *remote) getByRDMA(at int, dst []byte) error {
	read, err := r.group.Post(r.access(false, at, dst))
	if err == nil {
		r.awaited, r.unconfirmed = append(r.awaited, read), false
	}
	return err
}

// startGet adds a get to what is awaited.
func (r *remote) startGet(ctx context.Context, from spot, dst *elem.Span) error {
	direct, err := r.useRDMA(ctx, from, dst)
	switch {
	case err != nil:
		return err
	case direct && len(dst.Bytes) == 0:
		return r.confirm(ctx)
	case direct:
		return r.getByRDMA(from.at, dst.Bytes)
	}
	o, err := r.orderAt(ctx, read, from, dst.Size())
	if err != nil {
		return err
	}
	return r.ask(ctx, &o, *dst)
}

// confirm adds to what is awaited a sign that all calls so far have taken effect.
func (r *remote) confirm(ctx context.Context) error {
	switch {
	case r.unanswered:
		return r.ask(ctx, &order{action: read}, elem.Span{})
	case r.unconfirmed:
		// A card acknowledges a WRITE before it is in memory, but answers a READ only after.
		return r.getByRDMA(0, r.flushByte[:])
	}
	return nil
}
