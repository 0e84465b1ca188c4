package communicators

import (
	"cmp"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// exchange is a neighbourhood collective whose arguments have been checked. It is made of
// messages with a tag of its own, so persistent ones may be started in any order.
type exchange struct {
	comm      *object.Comm
	tag       ranks.Tag
	transfers []transfer       // the receives, and then the sends
	receives  int              // how many
	requests  []*ranks.Request // at least one for each transfer
}

type transfer struct {
	peer  int
	block ranks.View
}

var spareExchanges = sync.Pool{New: func() any { return new(exchange) }}

func newExchange(comm *object.Comm, src, dst *blocks) (*exchange, error) {
	t := comm.Topology
	if t == nil {
		return nil, object.Errorf(abi.ErrTopology, "comm has no topology; give one from a call such as MPI_Cart_create")
	}
	if err := cmp.Or(src.check("send", len(t.Destinations)), dst.check("receive", len(t.Sources))); err != nil {
		return nil, err
	}
	x := spareExchanges.Get().(*exchange)
	for i := range t.Sources {
		// Two ranks' messages pair up in order. On a grid, what leaves downwards arrives from
		// above, even where one rank is the neighbour on both sides.
		if t.Kind == abi.Cart {
			i ^= 1
		}
		if err := x.add(t.Sources[i], dst, i); err != nil {
			return nil, err
		}
	}
	x.receives = len(x.transfers)
	for i, peer := range t.Destinations {
		if err := x.add(peer, src, i); err != nil {
			return nil, err
		}
	}
	x.comm, x.tag = comm, comm.NextTag()
	return x, nil
}

func (x *exchange) add(peer int, from *blocks, i int) error {
	if peer == abi.ProcNull {
		return nil
	}
	block, err := from.view(i)
	x.transfers = append(x.transfers, transfer{peer, block})
	if len(x.requests) < len(x.transfers) {
		x.requests = append(x.requests, new(ranks.Request))
	}
	return err
}

func (x *exchange) start() []*ranks.Request {
	private := x.comm.Private()
	for i := range x.transfers {
		if t := &x.transfers[i]; i < x.receives {
			x.requests[i].StartRecv(private, t.peer, x.tag, t.block)
		} else {
			x.requests[i].StartSend(private, t.peer, x.tag, t.block)
		}
	}
	return x.requests[:len(x.transfers)]
}

// Free follows the last use of x.
func (x *exchange) Free() error {
	clear(x.transfers)
	x.comm, x.transfers = nil, x.transfers[:0]
	spareExchanges.Put(x)
	return nil
}

func exchangeNow(call *object.Call, comm *object.Comm, src, dst *blocks) error {
	x, err := newExchange(comm, src, dst)
	if err != nil {
		return err
	}
	return cmp.Or(ranks.WaitAll(call.Context(), x.start()...), x.Free())
}

func startExchange(comm *object.Comm, src, dst *blocks) (*object.Request, error) {
	x, err := newExchange(comm, src, dst)
	if err != nil {
		return nil, err
	}
	request := object.NewRequestOfAll(comm, x.start(), nil)
	request.Extension = x
	return request, nil
}

// keepExchange never uses its exchange again, since the program may free it while it is active.
func keepExchange(comm *object.Comm, src, dst *blocks) (*object.Request, error) {
	x, err := newExchange(comm, src, dst)
	if err != nil {
		return nil, err
	}
	return object.NewPersistent(comm, func(*object.Call) (*object.Request, error) {
		return object.NewRequestOfAll(comm, x.start(), nil), nil
	}), nil
}
