package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiProbe(call *object.Call, source, tag int, comm *object.Comm, status *abi.Status) error {
	var t transfer
	if err := t.expect(source, tag, comm); err != nil {
		return err
	}
	got, err := ranks.Probe(call.Context(), comm.Ranks, t.peer, t.tag)
	comm.Received(status, got, err)
	return err
}

func mpiIprobe(_ *object.Call, source, tag int, comm *object.Comm, status *abi.Status) (bool, error) {
	var t transfer
	if err := t.expect(source, tag, comm); err != nil {
		return false, err
	}
	got, found, err := ranks.TryProbe(comm.Ranks, t.peer, t.tag)
	if found {
		comm.Received(status, got, err)
	}
	return found, err
}

func mpiMprobe(call *object.Call, source, tag int, comm *object.Comm, status *abi.Status) (*object.Message, error) {
	var t transfer
	if err := t.expect(source, tag, comm); err != nil {
		return nil, err
	}
	claimed, err := ranks.Claim(call.Context(), comm.Ranks, t.peer, t.tag)
	if err != nil {
		return nil, err
	}
	return newMessage(comm, claimed, status), nil
}

func mpiImprobe(_ *object.Call, source, tag int, comm *object.Comm, status *abi.Status) (bool, *object.Message, error) {
	var t transfer
	if err := t.expect(source, tag, comm); err != nil {
		return false, nil, err
	}
	claimed, err := ranks.TryClaim(comm.Ranks, t.peer, t.tag)
	if claimed == nil {
		return false, nil, err
	}
	return true, newMessage(comm, claimed, status), nil
}

func newMessage(comm *object.Comm, claimed *ranks.Message, status *abi.Status) *object.Message {
	comm.Received(status, claimed.Status(), nil)
	if claimed.Status().Source == ranks.Nobody {
		return object.NoMessage
	}
	comm.Hold()
	m := &object.Message{Comm: comm, Claimed: claimed}
	m.Handle = object.Messages.Add(m)
	return m
}

// mpiImrecv takes the message's handle as it is, since that is null even after a truncation.
func mpiImrecv(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, message *abi.Handle) (*object.Request, error) {
	if message == nil {
		return nil, object.Null("message")
	}
	m := object.Messages.Find(*message)
	if m == nil {
		return nil, object.Messages.Invalid("message", *message)
	}
	view, err := viewOf(buf, count, datatype)
	switch {
	case err != nil && m == object.NoMessage:
		return nil, err
	case err != nil:
		return nil, object.Of(m.Comm, err)
	}
	*message = abi.MessageNull
	if m == object.NoMessage {
		return (&transfer{comm: object.Self, peer: ranks.Nobody}).startReceive(), nil
	}
	r, part := object.NewReceive(m.Comm)
	part.StartRecvClaimed(m.Claimed, view)
	object.Messages.Remove(m.Handle)
	m.Comm.Release()
	return r, nil
}

func mpiMrecv(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, message *abi.Handle, status *abi.Status) error {
	r, err := mpiImrecv(call, buf, count, datatype, message)
	if err != nil {
		return err
	}
	handle := r.Handle
	return complete(call, r, &handle, status)
}
