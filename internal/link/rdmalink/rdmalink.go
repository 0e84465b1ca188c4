// Package rdmalink is where the rest of goclust meets the rdma link. It loads no
// system library, so a program that does not import transport/rdma stays static.
package rdmalink

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/goclust/goclust/internal/link"
)

// Installed is the Driver, once transport/rdma has been imported on Linux.
var Installed Driver = absent{}

// Driver finds a host's RDMA ports.
type Driver interface {
	// Find returns the ports that a rank may use, or why there are none.
	Find(Choice) (Adapter, error)
	// Survey describes them all, for people.
	Survey(Choice) Survey
}

// ErrNoDevice matches the reasons for having no RDMA that call for no warning.
var ErrNoDevice = errors.New("no InfiniBand or RoCE device")

// Adapter connects a rank's ports to those of others.
type Adapter interface {
	// Connect is called at both ends of conn, on which the ranks have proved
	// themselves. After a *Refusal, which both get, conn is free for another link.
	// Otherwise Connect owns conn, even if it fails.
	Connect(ctx context.Context, conn *net.TCPConn, pair Pair) (Link, error)
}

// Pair is one end's view of two ranks.
type Pair struct {
	Name      string        // of this rank, for people
	Lower     bool          // than the other
	LocalRank int           // among the ranks of this host
	Peers     int           // that may connect to this rank
	Patience  time.Duration // with a path that delivers nothing
}

// Refusal is why two ranks cannot use RDMA. It may come from either, so it is text for cure.Decode.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Place is memory that a rank has opened to the other end of one Link.
type Place struct {
	Address uint64
	Key     uint32
}

// Plus returns the Place n bytes further on.
func (p Place) Plus(n int) Place { return Place{p.Address + uint64(n), p.Key} }

// Link is a link.Conn whose card also works on the callers' own memory. The
// same rules hold: nothing blocks, and nothing is safe for concurrent use.
//
// Lend, Put and Get take as many bytes as there is room for. If they return a
// ticket other than 0, the card uses those bytes until Done has reached it, or
// Abort is called. All take effect at the other end in order with Write, except
// that a Get may see what is written later.
type Link interface {
	link.Conn

	// Lend is Write, but does not copy a long piece that lies in a Region.
	Lend(bufs [][]byte) (n int, ticket uint64, err error)
	// Put writes to the other end's memory.
	Put(to Place, src []byte) (n int, ticket uint64, err error)
	// Get reads from it.
	Get(from Place, dst []byte) (n int, ticket uint64, err error)
	// Done returns the last ticket that is over. From its first call on, the Conn
	// counts as ready whenever it would return a later one.
	Done() uint64
	// Ready is Watch for a caller that will not sleep. It makes no system call.
	Ready(write bool) bool

	// Expose lets the other end write to dst, if that lies in a Region, until the
	// Region ends.
	Expose(dst []byte) (Place, bool)
	// Share lets the other end read and write memory, until Unshare.
	Share(memory []byte) (Place, bool)
	Unshare(Place)

	// Abort stops the card at once. Every later transfer fails.
	Abort()
}

// Survey is what a host has.
type Survey struct {
	Ports []Port `json:"ports,omitempty"`
	// Problem says why none can be used, with the cure.
	Problem string `json:"problem,omitempty"`
	// MaxLockedBytes bounds the memory that a process may register, unless it is 0.
	MaxLockedBytes uint64 `json:"max_locked_bytes,omitempty"`
}

// MemlockCure says how to raise Survey.MaxLockedBytes.
const MemlockCure = `set "memlock" to unlimited in /etc/security/limits.conf, or LimitMEMLOCK for the service that starts the ranks`

// Port is one socket of a card.
type Port struct {
	Name     string  `json:"name"` // such as mlx5_0:1
	Kind     string  `json:"kind"` // InfiniBand, RoCE v1 or RoCE v2
	State    string  `json:"state"`
	Gigabits float64 `json:"gigabits_per_second"`
	GID      string  `json:"gid,omitempty"`
	GIDIndex int     `json:"gid_index"`
}

type absent struct{}

func (absent) Find(Choice) (Adapter, error) { return nil, notLinked{} }
func (absent) Survey(Choice) Survey         { return Survey{Problem: notLinked{}.Error()} }

type notLinked struct{}

func (notLinked) Is(target error) bool { return target == ErrNoDevice }

func (notLinked) Error() string {
	return `its program has no rdma link; build it for Linux, importing github.com/goclust/goclust/transport/rdma, and without "-tags static"`
}
