package transport

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/goclust/goclust/internal/handshake"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/wire"
	"github.com/goclust/goclust/transport/internal/pieces"
)

// A sealed record is a lead that gives its length, the data under AES-256-GCM,
// and a tag that covers both. Lead and tag together make one block.
const (
	tagSize   = 16
	leadSize  = wire.Block - tagSize
	maxSealed = 64 << 10

	// recordsPerKey keeps each key well within the limits of GCM.
	recordsPerKey = 1 << 20
)

type key = [32]byte

// agreeKeys runs a TLS 1.3 handshake on conn for the sake of fresh keys, one for
// each direction. The data does not use TLS's own records, since crypto/tls
// blocks and allocates.
func agreeKeys(ctx context.Context, conn net.Conn, secret string, lower bool) (out, in key, err error) {
	config, err := handshake.TLS(secret)
	if err != nil {
		conn.Close()
		return out, in, err
	}
	session := tls.Server(conn, config)
	if lower {
		session = tls.Client(conn, config)
	}
	err = handshake.Guard(ctx, conn, func() error {
		if err := session.HandshakeContext(ctx); err != nil {
			return err
		}
		state := session.ConnectionState()
		keys, err := state.ExportKeyingMaterial("EXPORTER-goclust-data", nil, len(out)+len(in))
		if err != nil {
			return err
		}
		// TLS reads ahead, so the client is silent until the server has finished.
		if out, in = key(keys), key(keys[len(out):]); lower {
			_, err = io.ReadFull(conn, make([]byte, 1))
		} else {
			out, in = in, out
			_, err = conn.Write([]byte{keep})
		}
		return err
	})
	return out, in, err
}

// cipherState is one direction's place in its stream. The nonce counts records,
// so one that is dropped, repeated or moved does not open.
type cipherState struct {
	key     key
	aead    cipher.AEAD
	records uint64
	nonce   [12]byte
}

// next moves on to another record, and now and then to another key.
func (s *cipherState) next() error {
	if s.records%recordsPerKey == 0 {
		if s.records > 0 {
			s.key = sha256.Sum256(s.key[:])
		}
		block, err := aes.NewCipher(s.key[:])
		if err != nil {
			return err
		}
		if s.aead, err = cipher.NewGCM(block); err != nil {
			return err
		}
	}
	binary.LittleEndian.PutUint64(s.nonce[:], s.records)
	s.records++
	return nil
}

var errForged = errors.New("encrypted data was changed on its way")

// sealedConn encrypts and authenticates the Conn below.
type sealedConn struct {
	link.Conn
	sealer, opener cipherState

	out      outRecord
	outgoing []byte
	incoming []byte // as much of a record as has arrived
	opened   []byte // what is left of the last one, in incoming's memory
}

func newSealedConn(below link.Conn, out, in key) link.Conn {
	return &sealedConn{Conn: below, sealer: cipherState{key: out}, opener: cipherState{key: in}}
}

// Write takes at most one record, so that the caller also gets to read.
func (c *sealedConn) Write(bufs [][]byte) (int, error) {
	if c.out.plain == 0 {
		n := min(pieces.Len(bufs), maxSealed)
		if n == 0 {
			return 0, nil
		}
		if err := c.sealer.next(); err != nil {
			return 0, err
		}
		c.outgoing = sized(c.outgoing, wire.Block+n)
		lead, data := c.outgoing[:leadSize], c.outgoing[leadSize:][:n]
		binary.LittleEndian.PutUint32(lead, uint32(n))
		pieces.Gather(data, bufs, 0)
		c.sealer.aead.Seal(data[:0], c.sealer.nonce[:], data, lead)
		c.out = outRecord{[1][]byte{c.outgoing}, n}
	}
	return c.out.flush(c.Conn)
}

func (c *sealedConn) Peek(int) ([]byte, error) {
	if len(c.opened) > 0 {
		return c.opened, nil
	}
	lead := c.incoming
	if len(lead) == 0 {
		var err error
		if lead, err = c.Conn.Peek(wire.Block); len(lead) == 0 {
			return nil, err
		}
	}
	n := binary.LittleEndian.Uint32(lead)
	if n == 0 || n > maxSealed || n%wire.Block != 0 {
		return nil, errForged
	}
	if whole, err := fill(&c.incoming, wire.Block+int(n), c.Conn); !whole {
		return nil, err
	}
	if err := c.opener.next(); err != nil {
		return nil, err
	}
	lead, data := c.incoming[:leadSize], c.incoming[leadSize:]
	opened, err := c.opener.aead.Open(data[:0], c.opener.nonce[:], data, lead)
	if err != nil {
		return nil, errForged
	}
	c.incoming, c.opened = c.incoming[:0], opened
	return opened, nil
}

func (c *sealedConn) Discard(n int) { c.opened = c.opened[n:] }

func (c *sealedConn) Read(p []byte) (int, error) { return readByPeek(c, p) }

func (c *sealedConn) Watch(write bool) (fd int, events int16, ready bool) {
	fd, events, ready = c.Conn.Watch(write)
	return fd, events, ready || len(c.opened) > 0
}
