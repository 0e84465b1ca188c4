package transport

import (
	"errors"
	"net"
	"slices"

	"github.com/goclust/goclust/internal/link"
)

// open turns a connection on which both ranks have proved themselves into a
// Conn, on the fastest link that works. It owns conn, even if it fails.
func (e *endpoint) open(peer int, conn net.Conn, relayed bool) (link.Conn, error) {
	lower := e.job.Rank < peer
	names := common(e.offer(), e.job.Offers[peer])
	if relayed {
		names = []string{"mux"}
	}
	if names[0] == "shm" {
		region, err := shareRings(e.ctx, conn, lower, ringSize(e.neighbours), e.patience())
		if err != nil {
			return nil, err
		}
		if region != nil {
			e.peers[peer].link.Store(&names[0])
			return openShm(conn, region, lower)
		}
		if names = names[1:]; len(names) == 0 {
			conn.Close()
			return nil, errors.New("the system refused to share memory between them; add tcp to GOCLUST_LINKS")
		}
	}
	if names[0] == "rdma" {
		if opened, err := e.openRDMA(peer, conn); opened != nil || err != nil {
			e.peers[peer].link.Store(&names[0])
			return opened, err
		}
		if names = names[1:]; len(names) == 0 {
			conn.Close()
			return nil, errors.New(e.Fallback(peer))
		}
	}
	e.peers[peer].link.Store(&names[0])
	return e.openStream(peer, conn, names[0])
}

// openStream opens tcp or mux, with encryption over it and compression over that.
func (e *endpoint) openStream(peer int, conn net.Conn, name string) (opened link.Conn, err error) {
	ours, theirs := e.offer(), e.job.Offers[peer]
	encrypt := encrypts(ours, theirs, name)
	var agreed ciphers
	if encrypt {
		if agreed, err = e.agreeCiphers(peer, conn); err != nil {
			return nil, err
		}
	}
	var policy compressionPolicy
	if name == "tcp" {
		s, err := openTCP(conn)
		if err != nil {
			return nil, err
		}
		opened, policy.gauge = s, s.speed
	} else if opened, err = openMux(e.ctx, conn, e.job.Rank < peer, e.patience()); err != nil {
		return nil, err
	}
	if encrypt {
		opened = newSealedConn(opened, agreed)
	}
	// Only tcp can measure its speed.
	mayPay := name == "tcp" && !staysOnHost(ours, theirs) && (!onLoopback(ours) || !onLoopback(theirs))
	wishes := []string{ours.Compress, theirs.Compress}
	policy.always = slices.Contains(wishes, "on")
	if (policy.always || mayPay) && !slices.Contains(wishes, "off") {
		opened = &compressedConn{Conn: opened, policy: policy, padded: encrypt, dictionary: policy.always || !encrypt}
	}
	if name == "mux" {
		opened = pumpedConn{opened, conn}
	}
	return opened, nil
}
