package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// transfer is one end of a message, with its arguments checked and in the terms of package ranks.
type transfer struct {
	comm *object.Comm
	peer int
	tag  ranks.Tag
	view ranks.View
}

// viewOf lets an empty message have the null datatype, as MPICH does.
func viewOf(buf abi.Address, count int, datatype *object.Datatype) (ranks.View, error) {
	if count == 0 {
		return ranks.View{}, nil
	}
	return datatype.View(buf, count)
}

// outgoing fills in t for a send. It does so in place, since a copy would show in a short message's time.
func (t *transfer) outgoing(buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (err error) {
	t.comm, t.peer, t.tag = comm, dest+comm.FirstPeer, ranks.Tag(tag)
	switch {
	case dest == abi.ProcNull:
		t.peer = ranks.Nobody
	case uint(dest) >= uint(comm.Peers):
		return object.Errorf(abi.ErrRank, "dest is %d; give a rank from 0 to %d, or MPI_PROC_NULL", dest, comm.Peers-1)
	}
	if uint(tag) > object.TagLimit {
		return object.Errorf(abi.ErrTag, "the tag is %d; give one from 0 to %d", tag, object.TagLimit)
	}
	t.view, err = viewOf(buf, count, datatype)
	return err
}

// incoming fills in t for a receive.
func (t *transfer) incoming(buf abi.Address, count int, datatype *object.Datatype, source, tag int, comm *object.Comm) (err error) {
	if err = t.expect(source, tag, comm); err == nil {
		t.view, err = viewOf(buf, count, datatype)
	}
	return err
}

// expect fills in t for a probe.
func (t *transfer) expect(source, tag int, comm *object.Comm) error {
	t.comm, t.peer, t.tag = comm, source+comm.FirstPeer, ranks.Tag(tag)
	switch {
	case uint(source) < uint(comm.Peers):
	case source == abi.AnySource:
		t.peer = ranks.AnySource
	case source == abi.ProcNull:
		t.peer = ranks.Nobody
	default:
		return object.Errorf(abi.ErrRank, "source is %d; give a rank from 0 to %d, MPI_ANY_SOURCE or MPI_PROC_NULL", source, comm.Peers-1)
	}
	switch {
	case tag == abi.AnyTag:
		t.tag = ranks.AnyTag
	case uint(tag) > object.TagLimit:
		return object.Errorf(abi.ErrTag, "the tag is %d; give one from 0 to %d, or MPI_ANY_TAG", tag, object.TagLimit)
	}
	return nil
}

// trySend sends t if that takes no waiting, and reports whether it did.
func (t *transfer) trySend() bool { return ranks.TrySend(t.comm.Ranks, t.peer, t.tag, t.view) }

// sendFromCopy leaves the program's buffer free to change.
func (t *transfer) sendFromCopy(call *object.Call) error {
	if t.peer == ranks.Nobody {
		t.view = ranks.View{}
		return nil
	}
	original := t.view
	t.view = ranks.ViewOf(make([]byte, original.Len()))
	return object.Copy(call.Context(), t.view, original)
}
