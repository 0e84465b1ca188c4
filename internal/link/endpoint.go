package link

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// NewEndpoint checks config, which is a transport.Config. It opens nothing yet.
// Package transport sets it, so whoever has a Config can call it.
var NewEndpoint func(config any) (Endpoint, error)

// Endpoint makes and admits the connections of one rank. Call Listen, hand its
// Offer to the other ranks, and call Serve with theirs.
type Endpoint interface {
	// Listen opens a port that is not among reserved, where the Config allows or on
	// loopback alone. Ranks that give the same host try shared memory and loopback
	// first.
	Listen(ctx context.Context, host string, loopbackOnly bool, reserved ...int) (Offer, error)

	// Serve starts to admit the ranks of job. From other goroutines it calls
	// deliver with at most one Conn for each peer, whichever of the two asked for
	// it, and with an error for each Connect that fails. The caller closes the
	// Conns.
	Serve(job Job, deliver func(peer int, conn Conn, err error)) error

	// Add makes a rank known that came after Serve. It does nothing if it is known.
	Add(peer int, offer Offer)

	// Remove forgets a rank that is out of the job. Links from it are then refused.
	Remove(peer int)

	// Compatible returns why two processes could have no link, with the cure, or nil.
	// It takes their names for people, and may be called before Serve.
	Compatible(a, b Offer, aName, bName string) error

	// Connect starts to open the connection to peer, and returns at once.
	Connect(peer int)

	// DialControl opens a connection to the Control of peer's [Job], by the same ways
	// as Connect. Both ends have proved themselves, but it is not encrypted.
	DialControl(ctx context.Context, peer int) (net.Conn, error)

	// Link returns the name of the link to peer. Until that is open, it is the one
	// that both ranks expect. It is "" for a rank that is not known.
	Link(peer int) string

	// Fallback returns why data to peer does not take the rdma link, with the cure
	// as cure.Decode reads it. It is "" if it does, if shared memory is better, if a
	// Config rules RDMA out, or if neither host has a device.
	Fallback(peer int) string

	// EncryptsRDMA reports whether some pair of the job expects to use the rdma
	// link, and encrypts it only because that is the default.
	EncryptsRDMA() bool

	// Close stops listening and connecting. After it, deliver is not called again.
	Close() error
}

// Offer tells the other ranks how to reach one. A change here changes frame.Version.
type Offer struct {
	Host  string
	Addrs []netip.Addr

	// Memory is the same, and not empty, for ranks that can share memory.
	Memory string

	// RDMA is set if the rank has a working port. If not, NoRDMA may say why.
	NoRDMA string `json:",omitempty"`
	RDMA   bool   `json:",omitempty"`

	Port  uint16
	Bound bool // it listens only at its one address

	// NoAES is set if its processor lacks instructions for AES-GCM.
	NoAES bool `json:",omitempty"`

	// These come from the rank's Config.
	Plaintext, Encrypt bool `json:",omitempty"`
	Links              []string
	Compress           string
}

// Endpoints returns each host:port at which other machines may find the rank.
func (o Offer) Endpoints() []string {
	addrs := o.Addrs
	if len(addrs) == 0 { // it has no network
		addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	endpoints := make([]string, len(addrs))
	for i, addr := range addrs {
		endpoints[i] = netip.AddrPortFrom(addr, o.Port).String()
	}
	return endpoints
}

// Job is what a rank knows of the others once all have met.
type Job struct {
	ID     uint64
	Secret string
	Rank   int
	Offers []*Offer // one for each rank
	Ranks  []int    // whose they are, in order; nil if those count from 0

	// LostAfter, if set, is the outage that a dial, or an RDMA path, must outlast.
	LostAfter time.Duration

	// Relay, if set, returns a stream to addr as dialled on the host of peer. It
	// carries the mux link to a rank that cannot be reached directly. ctx bounds
	// only the opening.
	Relay func(ctx context.Context, peer int, addr string) (net.Conn, error)

	// Control, if set, takes and closes each connection from another rank's
	// [Endpoint.DialControl]. It may block, and [Endpoint.Close] waits for it.
	Control func(net.Conn)

	// Newcomer, if set, does the same for each connection that opens with TLS, as
	// that of a process does which has yet to join. It has proved nothing.
	Newcomer func(net.Conn)
}
