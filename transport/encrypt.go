package transport

import (
	"crypto/tls"
	"io"
	"net"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/transport/internal/tlsrecord"
)

// hasAES says whether this processor has the instructions that make AES-GCM fast.
var hasAES = cpu.X86.HasAES && cpu.X86.HasPCLMULQDQ || cpu.ARM64.HasAES && cpu.ARM64.HasPMULL

// encrypts reports whether two ranks encrypt their data on the named link. Offers
// travel under TLS, so no one on the path can talk them out of it.
func encrypts(a, b link.Offer, name string) bool {
	switch {
	case name == "shm":
		return false
	case a.Encrypt || b.Encrypt:
		return true
	case a.Plaintext && b.Plaintext:
		return false
	}
	// Two cards of one host may talk through a switch.
	return name == "rdma" || !staysOnHost(a, b)
}

// staysOnHost reports whether a socket between two ranks cannot reach the network.
// A name is no proof, as every new Raspberry Pi has the same one. But with the same
// addresses too, each rank dials only its own.
func staysOnHost(a, b link.Offer) bool { return a.Host == b.Host && slices.Equal(a.Addrs, b.Addrs) }

func suiteFor(a, b link.Offer) tlsrecord.Suite {
	if a.NoAES || b.NoAES {
		return tlsrecord.ChaCha20Poly1305
	}
	return tlsrecord.AES128GCM
}

// ciphers are one end's, of the two directions of a link.
type ciphers struct{ out, in *tlsrecord.Cipher }

// agreeCiphers runs a TLS 1.3 handshake on conn, and exports a fresh traffic secret
// for each direction. It closes conn if it fails.
func (e *endpoint) agreeCiphers(p *peerState, conn net.Conn) (agreed ciphers, err error) {
	lower, suite := e.job.Rank < p.rank, suiteFor(e.offer(), *p.offer)
	err = handshake.GuardFor(e.ctx, conn, e.patience(), func() error {
		config, err := e.tlsConfig()
		if err != nil {
			return err
		}
		session := tls.Server(conn, config)
		if lower {
			session = tls.Client(conn, config)
		}
		if err := session.HandshakeContext(e.ctx); err != nil {
			return err
		}
		state := session.ConnectionState()
		const size = len(tlsrecord.Secret{})
		secrets, err := state.ExportKeyingMaterial("EXPORTER-goclust-data", nil, 2*size)
		if err != nil {
			return err
		}
		out, in := tlsrecord.Secret(secrets), tlsrecord.Secret(secrets[size:])
		// TLS reads ahead, so the client is silent until the server has finished.
		if lower {
			_, err = io.ReadFull(conn, make([]byte, 1))
		} else {
			out, in = in, out
			_, err = conn.Write([]byte{keep})
		}
		if err == nil {
			agreed, err = newCiphers(suite, out, in)
		}
		return err
	})
	return agreed, err
}

func newCiphers(suite tlsrecord.Suite, out, in tlsrecord.Secret) (c ciphers, err error) {
	if c.out, err = tlsrecord.New(suite, out); err == nil {
		c.in, err = tlsrecord.New(suite, in)
	}
	return c, err
}
