package messages

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// A partitioned message goes in one piece once all its partitions are ready, as in MPICH.
//
// Its two requests pair up in the order in which they were made, whatever the order of
// their starts. So a receive, when it is made, tells its sender a tag of its own for the
// data. Both go by the private Comm, with tags above those of collectives.
const (
	firstDataTag    = 1 << 29
	firstPairingTag = 1 << 30
)

var dataTags atomic.Uint32

// partitions is what the two ends have in common.
type partitions struct {
	transfer
	count   int
	dataTag [1]int32
	pairing *ranks.Request // carries dataTag
}

// total returns the elements of all partitions.
func total(partitions, count int) (int, error) {
	switch {
	case partitions < 0:
		return 0, object.Errorf(abi.ErrArg, "partitions is %d; give 0 or more", partitions)
	case count < 0 || partitions > 0 && count > math.MaxInt/partitions:
		return 0, object.Errorf(abi.ErrCount, "count is %d, for each of %d partitions; give what the buffer holds", count, partitions)
	}
	return partitions * count, nil
}

// Free leaves the pairing to go on, since later requests pair up after it.
func (p *partitions) Free() error { return nil }

func (p *partitions) check(partition int) error {
	if uint(partition) >= uint(p.count) {
		return object.Errorf(abi.ErrOther, "the partition is %d; the request has those from 0 to %d", partition, p.count-1)
	}
	return nil
}

type partitionedSend struct {
	partitions

	mu      sync.Mutex
	ready   []bool // by partition
	missing int
	end     func(error) // of the active request
}

func mpiPsendInit(_ *object.Call, buf abi.Address, partitions, count int, datatype *object.Datatype, dest, tag int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	p := new(partitionedSend)
	count, err := total(partitions, count)
	if err = cmp.Or(err, p.outgoing(buf, count, datatype, dest, tag, comm)); err != nil {
		return nil, err
	}
	p.count, p.ready = partitions, make([]bool, partitions)
	p.pairing = ranks.StartRecv(comm.Private(), p.peer, firstPairingTag+p.tag, p.dataTag[:])
	r := object.NewPersistent(comm, p.start)
	r.Extension = p
	return r, nil
}

func (p *partitionedSend) start(call *object.Call) (*object.Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var started *ranks.Request
	started, p.end = ranks.NewRequest(p.comm.Ranks)
	clear(p.ready)
	p.missing = p.count
	if p.missing == 0 {
		go p.send(call.Context(), p.end)
	}
	return object.NewRequest(p.comm, started, nil), nil
}

func (p *partitionedSend) send(ctx context.Context, end func(error)) {
	_, err := p.pairing.Wait(ctx)
	if err == nil {
		err = ranks.Send(ctx, p.comm.Private(), p.peer, ranks.Tag(p.dataTag[0]), p.view)
	}
	end(err)
}

func (p *partitionedSend) mark(call *object.Call, partition int) error {
	if err := p.check(partition); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ready[partition] {
		return object.Errorf(abi.ErrOther, "partition %d is ready already; mark each once for each MPI_Start", partition)
	}
	p.ready[partition] = true
	p.missing--
	if p.missing == 0 {
		go p.send(call.Context(), p.end)
	}
	return nil
}

// markReady marks count partitions, which it has from partition.
func markReady(call *object.Call, request abi.Handle, count int, partition func(int) int) error {
	r, err := required(request)
	if err != nil {
		return err
	}
	p, ok := r.Extension.(*partitionedSend)
	switch {
	case !ok || r.Active() == nil:
		err = object.Errorf(abi.ErrRequest, "request %#x is no active partitioned send; call MPI_Psend_init and MPI_Start first", request)
	case count < 0:
		err = object.Errorf(abi.ErrArg, "the arguments name %d partitions; name 0 or more", count)
	}
	for i := 0; i < count && err == nil; i++ {
		err = p.mark(call, partition(i))
	}
	return r.Blame(err)
}

func mpiPready(call *object.Call, partition int, request abi.Handle) error {
	return mpiPreadyRange(call, partition, partition, request)
}

func mpiPreadyRange(call *object.Call, low, high int, request abi.Handle) error {
	return markReady(call, request, high-low+1, func(i int) int { return low + i })
}

func mpiPreadyList(call *object.Call, length int, list abi.Ints, request abi.Handle) error {
	if length > 0 && list.Address == 0 {
		return object.Null("the array of partitions")
	}
	return markReady(call, request, length, list.At)
}

type partitionedReceive struct{ partitions }

func mpiPrecvInit(_ *object.Call, buf abi.Address, partitions, count int, datatype *object.Datatype, source, tag int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	switch {
	case source == abi.AnySource:
		return nil, object.Errorf(abi.ErrRank, "source is MPI_ANY_SOURCE; a partitioned receive must name its sender")
	case tag == abi.AnyTag:
		return nil, object.Errorf(abi.ErrTag, "the tag is MPI_ANY_TAG; a partitioned receive must name it")
	}
	p := new(partitionedReceive)
	count, err := total(partitions, count)
	if err = cmp.Or(err, p.incoming(buf, count, datatype, source, tag, comm)); err != nil {
		return nil, err
	}
	p.count, p.dataTag[0] = partitions, int32(firstDataTag+dataTags.Add(1)%firstDataTag)
	p.pairing = ranks.StartSend(comm.Private(), p.peer, firstPairingTag+p.tag, p.dataTag[:])
	r := object.NewPersistent(comm, p.start)
	r.Extension = p
	return r, nil
}

func (p *partitionedReceive) start(*object.Call) (*object.Request, error) {
	r, part := object.NewReceive(p.comm, p.pairing)
	part.StartRecv(p.comm.Private(), p.peer, ranks.Tag(p.dataTag[0]), p.view)
	r.Extension = p
	return r, nil
}

// Report puts the program's tag in place of the data's.
func (p *partitionedReceive) Report(status *abi.Status) error {
	if status != nil && status.Tag != abi.AnyTag {
		status.Tag = int32(p.tag)
	}
	return nil
}

func mpiParrived(_ *object.Call, request abi.Handle, partition int) (bool, error) {
	r, err := find(request)
	if r == nil {
		return true, err
	}
	p, ok := r.Extension.(*partitionedReceive)
	if !ok {
		return false, r.Blame(object.Errorf(abi.ErrRequest, "request %#x is no partitioned receive; make one with MPI_Precv_init", request))
	}
	if err := p.check(partition); err != nil {
		return false, r.Blame(err)
	}
	active := r.Active()
	return active == nil || active.Test(), nil
}
