package transport

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/transport/internal/codec"
	"github.com/goclust/goclust/transport/internal/pieces"
)

const (
	// maxRaw bounds a record that is not compressed.
	maxRaw = 4 << 20

	// A padded record has one of paddedSizes lengths, at least leastPadding apart.
	paddedSizes  = 32
	leastPadding = 512
)

// recordHeader is the block that leads each record of a compressedConn.
type recordHeader struct {
	method codec.Method
	plain  int
	packed int // 0 if it is raw
	stored int // packed with its padding
}

func (h recordHeader) encode(b []byte) {
	b[0] = byte(h.method)
	binary.LittleEndian.PutUint32(b[4:], uint32(h.plain))
	binary.LittleEndian.PutUint32(b[8:], uint32(h.packed))
	binary.LittleEndian.PutUint32(b[12:], uint32(h.stored))
}

func decodeRecordHeader(b []byte) (recordHeader, error) {
	length := func(at int) int { return int(binary.LittleEndian.Uint32(b[at:])) }
	h := recordHeader{codec.Method(b[0]), length(4), length(8), length(12)}
	limit := codec.MaxRecord
	if h.method == codec.Raw {
		limit = maxRaw
	}
	if h.plain <= 0 || h.plain > limit || (h.plain|h.stored)%frame.Block != 0 || h.packed < 0 || h.packed > h.stored || h.stored >= h.plain {
		return h, fmt.Errorf("bad compressed frame of %d bytes packed in %d", h.plain, h.packed)
	}
	return h, nil
}

// compressedConn compresses the records that its compressionPolicy picks. The others pass
// to and from the Conn below without a copy.
type compressedConn struct {
	link.Conn
	policy compressionPolicy

	// Encryption does not hide a record's length. Padding leaves that a few bits.
	// Dictionary coding would let someone who can put data beside a secret guess it
	// piece by piece.
	padded, dictionary bool

	header          [frame.Block]byte
	headerLeft      int // of a raw record on its way out
	rawLeft         int
	pieces          [][]byte
	out             outRecord
	plain, outgoing []byte

	in               recordHeader // plain counts down while a raw record arrives
	incoming, memory []byte
	inflated         []byte // what is left of the last record, in memory
}

// Write takes at most one record, so that the caller also gets to read.
func (c *compressedConn) Write(bufs [][]byte) (int, error) {
	if c.rawLeft == 0 && c.out.plain == 0 {
		n := pieces.Len(bufs)
		if n == 0 {
			return 0, nil
		}
		c.begin(bufs, n)
	}
	if c.out.plain > 0 {
		return c.out.flush(c.Conn)
	}
	c.pieces = append(c.pieces[:0], c.header[frame.Block-c.headerLeft:])
	room := c.rawLeft
	for _, b := range bufs {
		b = b[:min(len(b), room)]
		c.pieces, room = append(c.pieces, b), room-len(b)
	}
	n, err := c.Conn.Write(c.pieces)
	clear(c.pieces)
	taken := max(n-c.headerLeft, 0)
	c.headerLeft, c.rawLeft = c.headerLeft-(n-taken), c.rawLeft-taken
	return taken, err
}

// begin starts a record with some of the n bytes in bufs.
func (c *compressedConn) begin(bufs [][]byte, n int) {
	if n = min(n, maxRaw); n >= codec.MinRecord {
		if !c.policy.fast() {
			// Equal parts leave no scrap that is too short to compress.
			n = frame.Padded(n / ((n-1)/codec.MaxRecord + 1))
		}
		if c.policy.tries(n) && c.pack(bufs, min(n, codec.MaxRecord)) {
			return
		}
	}
	recordHeader{plain: n}.encode(c.header[:])
	c.headerLeft, c.rawLeft = frame.Block, n
}

// pack makes a compressed record of n bytes, unless they do not shrink.
func (c *compressedConn) pack(bufs [][]byte, n int) bool {
	start := time.Now()
	c.plain = sized(c.plain, n)
	pieces.Gather(c.plain, bufs, 0)
	h := recordHeader{method: codec.Choose(c.plain, c.dictionary), plain: n, packed: n}
	if h.method != codec.Raw {
		c.outgoing = sized(c.outgoing, frame.Block+frame.Padded(codec.Bound(n)))
		h.packed = codec.Encode(h.method, c.outgoing[frame.Block:], c.plain)
	}
	h.stored = c.storedSize(h.packed, n)
	c.policy.learn(n, n-h.stored, time.Since(start))
	if h.stored >= n {
		return false
	}
	h.encode(c.outgoing)
	record := c.outgoing[:frame.Block+h.stored]
	clear(record[frame.Block+h.packed:])
	c.out = outRecord{[1][]byte{record}, n}
	return true
}

// storedSize returns what a record of n bytes takes on the link, once packed.
func (c *compressedConn) storedSize(packed, n int) int {
	step := frame.Block
	if c.padded {
		step = frame.Padded(max(n/paddedSizes, leastPadding))
	}
	return (packed + step - 1) / step * step
}

// advance reads on, as far as the next bytes for the caller. It reports whether
// those are in a raw record, and so still in the Conn below.
func (c *compressedConn) advance() (raw bool, err error) {
	if len(c.inflated) > 0 {
		return false, nil
	}
	if c.in.plain == 0 {
		arrived, err := c.Conn.Peek(frame.Block)
		if len(arrived) == 0 {
			return false, err
		}
		if c.in, err = decodeRecordHeader(arrived); err != nil {
			return false, err
		}
		c.Conn.Discard(frame.Block)
	}
	if c.in.method == codec.Raw {
		return true, nil
	}
	if whole, err := fill(&c.incoming, c.in.stored, c.Conn); !whole {
		return false, err
	}
	c.memory = sized(c.memory, c.in.plain)
	if err := codec.Decode(c.in.method, c.memory, c.incoming[:c.in.packed]); err != nil {
		return false, err
	}
	c.inflated, c.incoming, c.in.plain = c.memory, c.incoming[:0], 0
	return false, nil
}

func (c *compressedConn) Peek(want int) ([]byte, error) {
	if raw, err := c.advance(); !raw {
		return c.inflated, err
	}
	arrived, err := c.Conn.Peek(want)
	return arrived[:min(len(arrived), c.in.plain)], err
}

func (c *compressedConn) Discard(n int) {
	if len(c.inflated) > 0 {
		c.inflated = c.inflated[n:]
		return
	}
	c.Conn.Discard(n)
	c.in.plain -= n
}

func (c *compressedConn) Read(p []byte) (int, error) {
	if raw, err := c.advance(); !raw {
		n := copy(p, c.inflated)
		c.inflated = c.inflated[n:]
		return n, err
	}
	n, err := c.Conn.Read(p[:min(len(p), c.in.plain)])
	c.in.plain -= n
	return n, err
}

func (c *compressedConn) Watch(write bool) (fd int, events int16, ready bool) {
	fd, events, ready = c.Conn.Watch(write)
	return fd, events, ready || len(c.inflated) > 0
}
