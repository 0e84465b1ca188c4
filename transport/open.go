package transport

import (
	"errors"
	"net"
	"slices"

	"github.com/goclust/goclust/internal/link"
)

// open turns a connection on which both ranks have proved themselves into a
// Conn, on the fastest link that works. It owns conn, even if it fails.
func (e *endpoint) open(p *peerState, conn net.Conn, relayed bool) (link.Conn, error) {
	lower := e.job.Rank < p.rank
	names := common(e.offer(), *p.offer)
	if relayed {
		names = []string{"mux"}
	}
	if names[0] == "shm" {
		neighbours := e.count(func(other *peerState) bool { return sharesMemory(e.offer(), *other.offer) })
		region, err := shareRings(e.ctx, conn, lower, e.ringSize(neighbours), e.patience())
		if err != nil {
			return nil, err
		}
		if region != nil {
			p.link.Store(&names[0])
			return openShm(conn, region, lower)
		}
		if names = names[1:]; len(names) == 0 {
			conn.Close()
			return nil, errors.New("the system refused to share memory between them; add tcp to GOCLUST_LINKS")
		}
	}
	if names[0] == "rdma" {
		if opened, err := e.openRDMA(p, conn); opened != nil || err != nil {
			p.link.Store(&names[0])
			return opened, err
		}
		if names = names[1:]; len(names) == 0 {
			conn.Close()
			return nil, errors.New(e.Fallback(p.rank))
		}
	}
	p.link.Store(&names[0])
	return e.openStream(p, conn, names[0])
}

// openStream opens tcp or mux, with encryption over it and compression over that.
func (e *endpoint) openStream(p *peerState, conn net.Conn, name string) (opened link.Conn, err error) {
	ours, theirs := e.offer(), *p.offer
	encrypt := encrypts(ours, theirs, name)
	var agreed ciphers
	if encrypt {
		if agreed, err = e.agreeCiphers(p, conn); err != nil {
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
	} else if opened, err = openMux(e.ctx, conn, e.job.Rank < p.rank, e.patience()); err != nil {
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
