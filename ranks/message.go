package ranks

import (
	"context"
	"errors"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Tag tells messages between two ranks apart. It is 0 or more.
type Tag int32

// Wildcards for a receive. Its [Status] says what they matched.
const (
	AnySource     = -1
	AnyTag    Tag = -1
)

// Nobody stands for a rank that is not there, such as the neighbour beyond the edge
// of a grid. A send to it or a receive from it ends at once, and leaves its buffer
// alone. The Status has Nobody, [AnyTag] and a Count of 0.
const Nobody = -2

// Status describes a message.
type Status struct {
	Source int // the sender's rank
	Tag    Tag
	Count  int // of elements

	_ [0]func()
}

func statusOf(s p2p.Status) Status { return Status{Source: s.Source, Tag: Tag(s.Tag), Count: s.Count} }

// describe fills t where it lies, since a copy would wait for the stores that made it.
func describe[B Buffer](t *p2p.Transfer, send bool, member int, tag Tag, buf B) {
	t.Send, t.Member, t.Tag = send, member, int32(tag)
	t.Buf.Bytes, t.Buf.Type, t.Buf.GPU, t.Buf.Layout = elem.Parts(buf)
}

func sending[B Buffer](to int, tag Tag, buf B) (t p2p.Transfer) {
	describe(&t, true, to, tag, buf)
	return t
}

func sendingSync[B Buffer](to int, tag Tag, buf B) p2p.Transfer {
	t := sending(to, tag, buf)
	t.Sync = true
	return t
}

func receiving[B Buffer](from int, tag Tag, buf B) (t p2p.Transfer) {
	describe(&t, false, from, tag, buf)
	return t
}

// do carries out a send, a receive, or a send and a receive.
func (c *Comm) do(ctx context.Context, op string, transfers ...p2p.Transfer) (Status, error) {
	status, err := c.group.Do(ctx, transfers...)
	return statusOf(status), c.group.Explain(op, err)
}

// doTraced is do for a call that has no quicker way.
func (c *Comm) doTraced(ctx context.Context, op string, transfers ...p2p.Transfer) (Status, error) {
	t := c.group.Trace
	if t == nil {
		return c.do(ctx, op, transfers...)
	}
	call := transfers[0].Trace(t)
	defer call.End()
	status, err := c.do(ctx, op, transfers...)
	if last := &transfers[len(transfers)-1]; !last.Send && !last.Probe && err == nil {
		call.Received(status.Source, int32(status.Tag), status.Count*last.Buf.Type.Size())
	}
	return status, err
}

// Send sends buf to a rank, and returns once buf may be changed. That is at
// once for a short message, while the receiver has room to hold it, and
// otherwise when it has been received.
func Send[B Buffer](ctx context.Context, c *Comm, to int, tag Tag, buf B) error {
	bytes, typ, gpu, chosen := elem.Parts(buf)
	if t := c.group.Trace; t != nil {
		defer t.Send(to, int32(tag), chosen.SizeIn(bytes)).End()
	}
	if gpu == nil && c.group.SendShort(ctx, to, int32(tag), bytes, chosen, typ) {
		return nil
	}
	var t [1]p2p.Transfer
	describe(&t[0], true, to, tag, buf)
	_, err := c.do(ctx, "Send", t[:]...)
	return err
}

// TrySend is a [Send] that never waits. It sends a short message over shared memory, if
// there is room for it and the job is not traced. Otherwise it does nothing and reports
// false, and Send or [StartSend] must do it, or say what is wrong.
func TrySend[B Buffer](c *Comm, to int, tag Tag, buf B) bool {
	bytes, typ, gpu, chosen := elem.Parts(buf)
	return gpu == nil && c.group.Trace == nil && c.group.SendShort(context.Background(), to, int32(tag), bytes, chosen, typ)
}

// SendSync is a [Send] that returns only once a receive has matched it, however
// short it is. A [Probe] does not count. A program that works with SendSync in place
// of each Send does not depend on any message being held for it.
func SendSync[B Buffer](ctx context.Context, c *Comm, to int, tag Tag, buf B) error {
	_, err := c.doTraced(ctx, "SendSync", sendingSync(to, tag, buf))
	return err
}

// StartSendSync begins a [SendSync], and returns at once.
func StartSendSync[B Buffer](c *Comm, to int, tag Tag, buf B) *Request {
	return c.start(sendingSync(to, tag, buf))
}

// Recv receives the first message that matches from and tag into the start of
// buf. The message must have buf's element type, and may be shorter.
func Recv[B Buffer](ctx context.Context, c *Comm, from int, tag Tag, buf B) (Status, error) {
	var call *trace.Call
	if t := c.group.Trace; t != nil {
		call = t.Recv(from, int32(tag))
	}
	bytes, typ, gpu, chosen := elem.Parts(buf)
	if gpu == nil {
		if count, ok := c.group.RecvShort(ctx, from, int32(tag), bytes, chosen, typ); ok {
			if call != nil {
				call.EndReceived(from, int32(tag), count*typ.Size())
			}
			return Status{Source: from, Tag: tag, Count: count}, nil
		}
	}
	var t [1]p2p.Transfer
	describe(&t[0], false, from, tag, buf)
	status, err := c.do(ctx, "Recv", t[:]...)
	if call != nil && err == nil {
		call.EndReceived(status.Source, int32(status.Tag), status.Count*typ.Size())
	} else if call != nil {
		call.End()
	}
	return status, err
}

// RecvNew is [Recv] into a new slice of the message's length. T is any type that
// [ViewOf] takes. A message of more than limit elements gives [ErrTruncated].
func RecvNew[T any](ctx context.Context, c *Comm, from int, tag Tag, limit int) ([]T, Status, error) {
	typ, err := elem.TypeOf[T]()
	if err != nil {
		return nil, Status{}, c.group.Explain("RecvNew", err)
	}
	var values []T
	t := p2p.Transfer{Member: from, Tag: int32(tag), Buf: elem.Span{Type: typ}, Limit: limit}
	t.Grow = func(count int) []byte {
		values = make([]T, count)
		return ViewOf(values).span.Bytes
	}
	status, err := c.doTraced(ctx, "RecvNew", t)
	if err != nil {
		return nil, status, err
	}
	return values, status, nil
}

// SendRecv sends src and receives into dst at the same time, so ranks that all
// call it cannot deadlock. The buffers must not have an element in common, but may
// be Views of one array that interleave, as two columns do.
func SendRecv[B Buffer](ctx context.Context, c *Comm, to int, sendTag Tag, src B, from int, recvTag Tag, dst B) (Status, error) {
	var both [2]p2p.Transfer
	send, recv := &both[0], &both[1]
	describe(send, true, to, sendTag, src)
	describe(recv, false, from, recvTag, dst)
	if elem.Overlap(send.Buf.Bytes, recv.Buf.Bytes) && to != Nobody && from != Nobody && elem.Share(send.Buf, recv.Buf) {
		return Status{}, c.group.Explain("SendRecv", ErrOverlap)
	}
	return c.doTraced(ctx, "SendRecv", both[:]...)
}

// Probe waits for a message that matches from and tag, and describes it without
// receiving it. Count is in the sender's elements. A receive with the Source and Tag
// of that Status gets the same message, unless another goroutine takes it first.
func Probe(ctx context.Context, c *Comm, from int, tag Tag) (Status, error) {
	return c.doTraced(ctx, "Probe", p2p.Transfer{Probe: true, Member: from, Tag: int32(tag)})
}

// TryProbe is a [Probe] that returns at once, and reports whether there is such a
// message. Called again and again, it finds any that has been sent.
func TryProbe(c *Comm, from int, tag Tag) (status Status, found bool, err error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	described, found, err := c.group.TryProbe(from, int32(tag), nil)
	return statusOf(described), found, c.group.Explain("TryProbe", err)
}

// Idle returns a context under which long waits are expected, as when a server
// has no work, and so are not logged as stalls.
func Idle(ctx context.Context) context.Context { return p2p.Idle(ctx) }

// ErrOverlap means that the buffers of a [SendRecv] have an element in common. It has done nothing.
var ErrOverlap = errors.New("the two buffers overlap; receive into a separate one")
