// Package tlsrecord protects records as TLS 1.3 does (RFC 8446, sections 5.2 to
// 5.5, 7.2 and 7.3). It stands in for the record layer of crypto/tls, which
// blocks and allocates.
package tlsrecord

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

// A record is a header, and then its content, a type and zeros under one tag.
const (
	HeaderSize = 5
	// Overhead is the least by which a record is longer than its content.
	Overhead = HeaderSize + 1 + tagSize
	// MaxSize bounds a record, padding included.
	MaxSize = 1<<14 + Overhead

	tagSize   = 16
	nonceSize = 12

	typeHandshake       = 22
	typeApplicationData = 23

	// recordsPerKey is under half of what TLS allows a key of AES-GCM.
	recordsPerKey = 1 << 23
)

// keyUpdate is the handshake message that asks for no update in return.
var keyUpdate = []byte{24, 0, 0, 1, 0}

// Suite is a cipher suite. Both derive their keys with SHA-256.
type Suite int

// The suites.
const (
	AES128GCM Suite = iota
	ChaCha20Poly1305
)

// Secret is the traffic secret of one direction.
type Secret [sha256.Size]byte

// ErrDamaged means that a record is not the next one that the other end sealed.
var ErrDamaged = errors.New("an encrypted record was damaged or changed on its way")

// Cipher is one direction's place in its stream. The nonce counts records, so one
// that is dropped, repeated or moved does not open.
type Cipher struct {
	suite     Suite
	secret    Secret
	aead      cipher.AEAD
	iv, nonce [nonceSize]byte
	sequence  uint64
}

// New returns the Cipher for the first record under secret.
func New(suite Suite, secret Secret) (*Cipher, error) {
	c := &Cipher{suite: suite}
	return c, c.use(secret)
}

func (c *Cipher) use(secret Secret) (err error) {
	c.secret, c.sequence = secret, 0
	c.iv = [nonceSize]byte(c.expand("iv", nonceSize))
	if c.suite == ChaCha20Poly1305 {
		c.aead, err = chacha20poly1305.New(c.expand("key", chacha20poly1305.KeySize))
		return err
	}
	block, err := aes.NewCipher(c.expand("key", 16))
	if err != nil {
		return err
	}
	c.aead, err = cipher.NewGCM(block)
	return err
}

// expand is HKDF-Expand-Label with no context.
func (c *Cipher) expand(label string, size int) []byte {
	label = "tls13 " + label
	info := append([]byte{0, byte(size), byte(len(label))}, label+"\x00"...)
	key, err := hkdf.Expand(sha256.New, c.secret[:], string(info), size)
	if err != nil {
		panic(err) // only for sizes that are not asked for here
	}
	return key
}

func (c *Cipher) updateKey() error { return c.use(Secret(c.expand("traffic upd", len(c.secret)))) }

func (c *Cipher) nextNonce() []byte {
	c.nonce = c.iv
	count := c.nonce[nonceSize-8:]
	binary.BigEndian.PutUint64(count, binary.BigEndian.Uint64(count)^c.sequence)
	c.sequence++
	return c.nonce[:]
}

// NeedsKeyUpdate reports whether it is time for [Cipher.SealKeyUpdate].
func (c *Cipher) NeedsKeyUpdate() bool { return c.sequence >= recordsPerKey }

// Seal protects record in place. Its content is the n bytes after the header, and
// what it has beyond those and the Overhead becomes padding.
func (c *Cipher) Seal(record []byte, n int) { c.seal(record, n, typeApplicationData) }

// SealKeyUpdate fills record with word that the next one has a new key.
func (c *Cipher) SealKeyUpdate(record []byte) error {
	c.seal(record, copy(record[HeaderSize:], keyUpdate), typeHandshake)
	return c.updateKey()
}

func (c *Cipher) seal(record []byte, n int, contentType byte) {
	header, inner := record[:HeaderSize], record[HeaderSize:len(record)-tagSize]
	header[0], header[1], header[2] = typeApplicationData, 3, 3
	binary.BigEndian.PutUint16(header[3:], uint16(len(record)-HeaderSize))
	inner[n] = contentType
	clear(inner[n+1:])
	c.aead.Seal(inner[:0], c.nextNonce(), inner, header)
}

// Open returns the content of record, in dst. It may overwrite as much of dst as
// record is long. It follows a key update, for which it returns no content.
func (c *Cipher) Open(dst, record []byte) (content []byte, err error) {
	inner, err := c.aead.Open(dst[:0], c.nextNonce(), record[HeaderSize:], record[:HeaderSize])
	inner = bytes.TrimRight(inner, "\x00")
	if err != nil || len(inner) == 0 {
		return nil, ErrDamaged
	}
	content, contentType := inner[:len(inner)-1], inner[len(inner)-1]
	switch {
	case contentType == typeApplicationData:
		return content, nil
	case contentType == typeHandshake && bytes.Equal(content, keyUpdate):
		return nil, c.updateKey()
	}
	return nil, ErrDamaged
}
