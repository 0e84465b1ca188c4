package ranks

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Message is one that [Claim] has set aside. No receive or probe sees it any more, but
// for [Request.StartRecvClaimed], once.
type Message struct {
	comm  *Comm
	claim p2p.Claim
}

// Claim is a [Probe] that sets its message aside, so that no other goroutine can take it
// while the caller makes room for it.
func Claim(ctx context.Context, c *Comm, from int, tag Tag) (*Message, error) {
	m := &Message{comm: c}
	status, err := c.doTraced(ctx, "Claim", p2p.Transfer{Probe: true, Member: from, Tag: int32(tag), Claim: &m.claim})
	if err != nil {
		return nil, err
	}
	m.claim.Status = p2p.Status{Source: status.Source, Tag: int32(status.Tag), Count: status.Count}
	return m, nil
}

// TryClaim is a [Claim] that returns at once, with nil if there is no such message.
func TryClaim(c *Comm, from int, tag Tag) (*Message, error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	var claim p2p.Claim
	status, found, err := c.group.TryProbe(from, int32(tag), &claim)
	if !found || err != nil {
		return nil, c.group.Explain("TryClaim", err)
	}
	claim.Status = status
	return &Message{comm: c, claim: claim}, nil
}

// Status describes m. Count is in the sender's elements.
func (m *Message) Status() Status { return statusOf(m.claim.Status) }

// StartRecvClaimed begins to receive m into buf. It panics if r is not over.
func (r *Request) StartRecvClaimed(m *Message, buf View) {
	t := receiving(m.claim.Status.Source, Tag(m.claim.Status.Tag), buf)
	t.Claim = &m.claim
	r.start(m.comm, &t)
}
