// Package codec compresses records of numbers without loss, and judges from a
// sample whether that is worth trying.
package codec

import (
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// MaxRecord is the most bytes in a record, which is whole blocks.
const MaxRecord = 128 << 10

// Method is a way to store a record. Its numbers are part of the wire format.
type Method uint8

// The methods.
const (
	Raw     Method = iota // as it is
	Planes                // for floats: each byte of the elements has its own Huffman code
	Repeats               // for sparse data: s2
)

// scratch is too large to keep for each connection.
type scratch struct {
	planes  [MaxRecord]byte
	huffman huff0.Scratch
	counts  [planeCount][256]uint16
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Bound returns the room that Encode needs for a record of n bytes.
func Bound(n int) int { return max(s2.MaxEncodedLen(n), n+planeCount*planeHeader) }

// Encode compresses a record into dst, which has Bound bytes, and returns the
// length, which may be more than the record's. m must not be Raw.
func Encode(m Method, dst, record []byte) int {
	if m == Repeats {
		return len(s2.Encode(dst, record)) //nolint:staticcheck // s2 is the wire format
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	return s.encodePlanes(dst, record)
}

var errLength = errors.New("it does not inflate to its stated length")

// Decode fills record from what Encode made. It fails, and writes nowhere else,
// unless packed inflates to exactly that length.
func Decode(m Method, record, packed []byte) error {
	if err := decode(m, record[:len(record):len(record)], packed); err != nil {
		return fmt.Errorf("bad compressed frame of %d bytes: %w", len(record), err)
	}
	return nil
}

func decode(m Method, record, packed []byte) error {
	if len(record) == 0 || len(record) > MaxRecord || len(record)%frame.Block != 0 {
		return errors.New("no rank sends that length")
	}
	switch m {
	case Planes:
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		return s.decodePlanes(record, packed)
	case Repeats:
		if n, err := s2.DecodedLen(packed); err != nil || n != len(record) {
			return errLength
		}
		_, err := s2.Decode(record, packed)
		return err
	}
	return fmt.Errorf("unknown method %d", m)
}
