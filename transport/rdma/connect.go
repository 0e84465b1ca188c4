//go:build linux

package rdma

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

// adapter is the ports that a rank may use.
type adapter struct {
	ports []port
	mtu   int // the user's, or 0
}

// Two ranks tell each other their ports, and then try one path after another.
// Each try has three rounds: queue pairs made, connected, and probed. After each,
// both know whether either has failed. A change here changes frame.Version.

// greeting opens the talk.
type greeting struct {
	Name  string
	Ports []port
	Ring  int
}

// round is one end's part of a round. Only the first has more than Failure.
type round struct {
	Failure string

	Number, PSN          uint32
	LID                  uint16
	Global               bool
	MTU, Reads, MaxPiece int
	Ring                 rdmalink.Place
}

// negotiation is one end of the talk.
type negotiation struct {
	rdmalink.Pair
	socket    *net.TCPConn
	other     string // its name
	ring, mtu int
}

// Connect implements rdmalink.Adapter.
func (a *adapter) Connect(ctx context.Context, socket *net.TCPConn, pair rdmalink.Pair) (rdmalink.Link, error) {
	ours := greeting{pair.Name, preferred(a.ports, pair.LocalRank), ringSize(lockLimit(), pair.Peers)}
	theirs, err := exchange(ctx, socket, pair, ours)
	if err != nil {
		return nil, err
	}
	m := negotiation{Pair: pair, socket: socket, other: theirs.Name, mtu: a.mtu}
	if m.ring = min(ours.Ring, theirs.Ring); m.ring < minRing || m.ring&(m.ring-1) != 0 {
		socket.Close()
		return nil, fmt.Errorf("%s asks for a ring of %d bytes; run one build on every host", theirs.Name, theirs.Ring)
	}
	lower, higher := inOrder(pair.Lower, ours, theirs)
	var first *rdmalink.Refusal
	for _, path := range paths(lower.Ports, higher.Ports) {
		local, remote := inOrder(pair.Lower, path[0], path[1])
		l, err := m.try(ctx, local, remote)
		if err == nil {
			return l, nil
		}
		refusal, ok := errors.AsType[*rdmalink.Refusal](err)
		if !ok {
			socket.Close()
			return nil, err
		}
		first = cmp.Or(first, refusal)
	}
	return nil, cmp.Or(first, &rdmalink.Refusal{Reason: fmt.Sprintf("%s has %v and %s has %v, which are not of one kind; "+
		"put the hosts on one fabric, or choose matching GIDs with --rdma gid=INDEX", lower.Name, lower.Ports, higher.Name, higher.Ports)})
}

func inOrder[T any](keep bool, a, b T) (T, T) {
	if keep {
		return a, b
	}
	return b, a
}

// exchange swaps two short messages. It closes socket if that fails.
func exchange[T any](ctx context.Context, socket net.Conn, pair rdmalink.Pair, ours T) (theirs T, err error) {
	err = handshake.GuardFor(ctx, socket, handshake.Patience(pair.Patience), func() error {
		text, err := json.Marshal(ours)
		if err != nil {
			return err
		}
		if _, err := socket.Write(append(binary.LittleEndian.AppendUint16(nil, uint16(len(text))), text...)); err != nil {
			return err
		}
		var length uint16
		if err := binary.Read(socket, binary.LittleEndian, &length); err != nil {
			return err
		}
		text = make([]byte, length)
		if _, err := io.ReadFull(socket, text); err != nil {
			return err
		}
		return json.Unmarshal(text, &theirs)
	})
	return theirs, err
}

// agree ends a round. If either end has failed, both return the same Refusal.
func (m *negotiation) agree(ctx context.Context, ours round, failure error) (round, error) {
	if failure != nil {
		ours.Failure = fmt.Sprint(m.Name, ": ", failure)
	}
	theirs, err := exchange(ctx, m.socket, m.Pair, ours)
	if reason := cmp.Or(inOrder(m.Lower, ours.Failure, theirs.Failure)); err == nil && reason != "" {
		err = &rdmalink.Refusal{Reason: reason}
	}
	return theirs, err
}

func (m *negotiation) try(ctx context.Context, local, remote port) (_ *link, err error) {
	var ours round
	l, failure := newLink(local, m.ring, m.socket)
	if failure == nil {
		defer func() {
			if err != nil {
				l.release()
			}
		}()
		ours, failure = m.describe(l)
	}
	theirs, err := m.agree(ctx, ours, failure)
	if err != nil {
		return nil, err
	}
	route := m.route(local, remote, ours, theirs)
	l.stream.remote, l.accesses.maxPiece = theirs.Ring, min(ours.MaxPiece, theirs.MaxPiece)
	dead := func(cause error) error {
		if cause == nil {
			return nil
		}
		return fmt.Errorf("the path from %v to %v of %s is dead (%w); check that the two can reach each other, with UDP port 4791 open for RoCE "+
			"and switches that pass an MTU of %d, or choose another device, gid= or mtu= with --rdma", local, remote, m.other, cause, route.MTU)
	}
	if _, err = m.agree(ctx, round{}, dead(l.queue.Connect(route))); err != nil {
		return nil, err
	}
	if _, err = m.agree(ctx, round{}, dead(l.probe(ctx, min(max(3*route.Resend, 2*time.Second), handshake.Timeout/2)))); err != nil {
		return nil, err
	}
	return l, l.use()
}

// longestResend keeps a very patient job from stalling for minutes on one lost packet.
const longestResend = 5 * time.Second

func (m *negotiation) route(local, remote port, ours, theirs round) verbs.Route {
	return verbs.Route{
		Port: local.Name.Number, GIDIndex: local.GIDIndex,
		Number: theirs.Number, LID: theirs.LID, GID: remote.GID.As16(),
		Global:  local.Kind != infiniBand || local.Subnet != remote.Subnet || ours.Global || theirs.Global,
		SendPSN: ours.PSN, ReceivePSN: theirs.PSN, MTU: min(ours.MTU, theirs.MTU), Reads: min(ours.Reads, theirs.Reads),
		Resend: min(m.Patience/verbs.Retries, longestResend), // the last try comes after any shorter outage
	}
}

func (m *negotiation) describe(l *link) (round, error) {
	const mostReads, longestPiece = 16, 1 << 20
	attrs, err := l.device.Port(l.port.Name.Number)
	return round{
		Number: l.queue.Number(), PSN: rand.Uint32N(1 << 24), LID: attrs.LID, Global: attrs.Global,
		MTU: min(attrs.MTU, cmp.Or(m.mtu, attrs.MTU)), Reads: min(l.device.Reads, mostReads), MaxPiece: min(attrs.MaxMessage, longestPiece),
		Ring: rdmalink.Place{Address: rdmalink.Address(l.stream.in.bytes), Key: l.stream.in.RemoteKey},
	}, err
}

// probe sends a pattern and awaits the other end's, since queue pairs connect
// without sending a packet. It fills the largest MTU, which a switch may not pass.
func (l *link) probe(ctx context.Context, patience time.Duration) error {
	pattern := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pattern)
	if _, err := l.Write([][]byte{pattern}); err != nil {
		return err
	}
	got := make([]byte, len(pattern))
	for deadline := time.Now().Add(patience); ; {
		late := time.Now().After(deadline)
		switch n, err := l.Read(got); {
		case err != nil:
			return err
		case n > 0 && !bytes.Equal(got, pattern):
			return errors.New("a probe arrived damaged")
		case n > 0:
			return nil
		case late || ctx.Err() != nil:
			return fmt.Errorf("no probe arrived in %v", patience.Round(time.Second))
		}
		if fd, events, ready := l.Watch(false); !ready {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, 50) // the loop looks again
		}
	}
}
