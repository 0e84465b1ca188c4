package gguf

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
)

// Limits on a header. The largest real vocabularies need about 16 MiB and 1.3
// million elements.
const (
	maxHeaderBytes = 64 << 20
	maxElements    = 4 << 20 // of all arrays together
	maxKeys        = 1 << 16
	maxTensors     = 1 << 16
	maxNameBytes   = 1 << 10 // of a key or a tensor's name
)

// valueType is the type of a metadata value, numbered as in the file.
type valueType uint64

const (
	typeUint8 valueType = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// valueBytes is the size of each type's value, or of its length field.
var valueBytes = [...]int{1, 1, 2, 2, 4, 4, 4, 1, 8, 8, 8, 8, 8}

// decoder reads a header's fields in order. After the first error it returns
// zeros, so that callers need to check only at the end and in loops.
type decoder struct {
	in             io.ReaderAt
	buffer, unread []byte // unread is the end of buffer, and starts at offset
	offset, size   int64
	elements       uint64 // how many more the arrays may hold
	err            error
}

func newDecoder(r io.ReaderAt, size int64) *decoder {
	return &decoder{in: r, buffer: make([]byte, 64<<10), size: size, elements: maxElements}
}

func (d *decoder) damaged(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("damaged near byte %d: %s; download it again", d.offset, fmt.Sprintf(format, args...))
	}
}

// has reports whether the header can go on for n more bytes.
func (d *decoder) has(n uint64) bool {
	switch {
	case d.err != nil:
	case n > uint64(d.size-d.offset):
		d.err = fmt.Errorf("truncated or damaged: the header needs %d more bytes at byte %d of %d; download it again", n, d.offset, d.size)
	case n > uint64(maxHeaderBytes-d.offset):
		d.damaged("the header runs over the limit of %d MiB", maxHeaderBytes>>20)
	}
	return d.err == nil
}

// take returns the next n bytes, which must fit the buffer and are valid until
// the next read.
func (d *decoder) take(n int) []byte {
	if n > len(d.unread) && d.has(uint64(n)) {
		d.unread = d.buffer[:min(int64(len(d.buffer)), min(d.size, maxHeaderBytes)-d.offset)]
		if got, err := d.in.ReadAt(d.unread, d.offset); got < len(d.unread) {
			d.err = err
		}
	}
	if d.err != nil {
		return make([]byte, n)
	}
	b := d.unread[:n]
	d.unread, d.offset = d.unread[n:], d.offset+int64(n)
	return b
}

func (d *decoder) uint32() uint32 { return binary.LittleEndian.Uint32(d.take(4)) }
func (d *decoder) uint64() uint64 { return binary.LittleEndian.Uint64(d.take(8)) }

// count reads a 64-bit count of at most limit things.
func (d *decoder) count(what string, limit uint64) int {
	n := d.uint64()
	if n > limit {
		d.damaged("it declares %d %s, and the limit is %d", n, what, limit)
		return 0
	}
	return int(n)
}

func (d *decoder) name() string {
	return string(d.take(d.count("bytes in a name", maxNameBytes)))
}

func (d *decoder) valueType() valueType {
	t := valueType(d.uint32())
	if t > typeFloat64 {
		d.damaged("a value has the unknown type %d", t)
		return typeUint8
	}
	return t
}

// value reads a typed value, in the form that the getters return.
func (d *decoder) value() any {
	switch t := d.valueType(); t {
	case typeArray:
		return d.array()
	case typeString:
		return d.strings(1)[0]
	case typeBool:
		return d.bool()
	case typeFloat32, typeFloat64:
		return d.float(t)
	default:
		return d.integer(t)
	}
}

func (d *decoder) array() any {
	t := d.valueType()
	n := d.count("more array elements", d.elements)
	if !d.has(uint64(n * valueBytes[t])) {
		return nil
	}
	d.elements -= uint64(n)
	switch t {
	case typeArray:
		d.damaged("an array holds arrays, which no model needs")
		return nil
	case typeString:
		return d.strings(n)
	case typeBool:
		return repeat(n, d.bool)
	case typeFloat32, typeFloat64:
		return repeat(n, func() float32 { return float32(d.float(t)) })
	default:
		return repeat(n, func() int64 { return d.integer(t) })
	}
}

func repeat[T any](n int, read func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = read()
	}
	return values
}

func (d *decoder) bool() bool { return d.take(1)[0] != 0 }

func (d *decoder) float(t valueType) float64 {
	if t == typeFloat32 {
		return float64(math.Float32frombits(d.uint32()))
	}
	return math.Float64frombits(d.uint64())
}

func (d *decoder) integer(t valueType) int64 {
	var padded [8]byte
	copy(padded[:], d.take(valueBytes[t]))
	bits := binary.LittleEndian.Uint64(padded[:])
	switch t {
	case typeInt8, typeInt16, typeInt32, typeInt64:
		spare := 64 - 8*valueBytes[t]
		return int64(bits) << spare >> spare
	default:
		return int64(min(bits, math.MaxInt64))
	}
}

// strings reads n strings into one allocation, since a vocabulary has hundreds
// of thousands.
func (d *decoder) strings(n int) []string {
	var text strings.Builder
	lengths := repeat(n, func() int32 {
		before := text.Len()
		for left := d.uint64(); left > 0 && d.has(left); {
			piece := min(left, uint64(len(d.buffer)))
			text.Grow(int(piece)) // doubles, where Write alone would add a quarter
			text.Write(d.take(int(piece)))
			left -= piece
		}
		return int32(text.Len() - before)
	})
	values, rest := make([]string, n), text.String()
	for i, length := range lengths {
		values[i], rest = rest[:length], rest[length:]
	}
	return values
}
