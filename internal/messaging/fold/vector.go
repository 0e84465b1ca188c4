//go:build amd64 || arm64

package fold

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// vector is a kernel in assembly, for n a positive multiple of line.
type vector = func(dst, a, b *byte, n int)

const line = 64

// vectors has the kernels that both AVX2 and NEON provide. They lack only the
// product of 64-bit integers, for which neither has an instruction.
var vectors = [elem.Types][elem.Max + 1]vector{
	elem.Uint8:    {elem.Sum: sum8, product8, minUint8, maxUint8},
	elem.Uint16:   {elem.Sum: sum16, product16, minUint16, maxUint16},
	elem.Uint32:   {elem.Sum: sum32, product32, minUint32, maxUint32},
	elem.Uint64:   {elem.Sum: sum64, nil, minUint64, maxUint64},
	elem.Int8:     {elem.Sum: sum8, product8, minInt8, maxInt8},
	elem.Int16:    {elem.Sum: sum16, product16, minInt16, maxInt16},
	elem.Int32:    {elem.Sum: sum32, product32, minInt32, maxInt32},
	elem.Int64:    {elem.Sum: sum64, nil, minInt64, maxInt64},
	elem.Float16:  {elem.Sum: sumFloat16, productFloat16, minFloat16, maxFloat16},
	elem.BFloat16: {elem.Sum: sumBFloat16, productBFloat16, minBFloat16, maxBFloat16},
	elem.Float32:  {elem.Sum: sumFloat32, productFloat32, minFloat32, maxFloat32},
	elem.Float64:  {elem.Sum: sumFloat64, productFloat64, minFloat64, maxFloat64},
}

var quotients = [elem.Types]vector{
	elem.Float16: quotientFloat16, elem.BFloat16: quotientBFloat16, elem.Float32: quotientFloat32, elem.Float64: quotientFloat64,
}

var hasVectors = cpu.X86.HasAVX2 || runtime.GOARCH == "arm64" // every CPU with AVX2 has F16C too

// divideLines divides buf by divisors, again and again, and returns the part of a
// line that is left.
func divideLines(t elem.Type, buf, divisors []byte) []byte {
	for hasVectors && len(buf) >= line {
		n := min(len(buf)&^(line-1), len(divisors))
		quotients[t](&buf[0], &buf[0], &divisors[0], n)
		buf = buf[n:]
	}
	return buf
}

func accelerate(t table) table {
	if !hasVectors {
		return t
	}
	for typ, arithmetic := range vectors {
		for op, fast := range append(arithmetic[:], andBits, orBits, xorBits) {
			if plain := t[typ][op]; plain != nil && fast != nil {
				t[typ][op] = withTail(fast, plain)
			}
		}
	}
	return t
}

// withTail leaves the last part of a line to plain. Messages are cut only
// between lines, so each element meets the same code however they arrive.
func withTail(fast vector, plain Kernel) Kernel {
	return func(dst, a, b []byte) {
		a, b = a[:len(dst)], b[:len(dst)]
		n := len(dst) &^ (line - 1)
		if n > 0 {
			fast(&dst[0], &a[0], &b[0], n)
		}
		if n < len(dst) {
			plain(dst[n:], a[n:], b[n:])
		}
	}
}

func sum8(dst, a, b *byte, n int)
func sum16(dst, a, b *byte, n int)
func sum32(dst, a, b *byte, n int)
func sum64(dst, a, b *byte, n int)
func product8(dst, a, b *byte, n int)
func product16(dst, a, b *byte, n int)
func product32(dst, a, b *byte, n int)
func minInt8(dst, a, b *byte, n int)
func maxInt8(dst, a, b *byte, n int)
func minUint8(dst, a, b *byte, n int)
func maxUint8(dst, a, b *byte, n int)
func minInt16(dst, a, b *byte, n int)
func maxInt16(dst, a, b *byte, n int)
func minUint16(dst, a, b *byte, n int)
func maxUint16(dst, a, b *byte, n int)
func minInt32(dst, a, b *byte, n int)
func maxInt32(dst, a, b *byte, n int)
func minUint32(dst, a, b *byte, n int)
func maxUint32(dst, a, b *byte, n int)
func minInt64(dst, a, b *byte, n int)
func maxInt64(dst, a, b *byte, n int)
func minUint64(dst, a, b *byte, n int)
func maxUint64(dst, a, b *byte, n int)
func andBits(dst, a, b *byte, n int)
func orBits(dst, a, b *byte, n int)
func xorBits(dst, a, b *byte, n int)
func sumFloat32(dst, a, b *byte, n int)
func productFloat32(dst, a, b *byte, n int)
func minFloat32(dst, a, b *byte, n int)
func maxFloat32(dst, a, b *byte, n int)
func sumFloat64(dst, a, b *byte, n int)
func productFloat64(dst, a, b *byte, n int)
func minFloat64(dst, a, b *byte, n int)
func maxFloat64(dst, a, b *byte, n int)
func sumFloat16(dst, a, b *byte, n int)
func productFloat16(dst, a, b *byte, n int)
func minFloat16(dst, a, b *byte, n int)
func maxFloat16(dst, a, b *byte, n int)
func sumBFloat16(dst, a, b *byte, n int)
func productBFloat16(dst, a, b *byte, n int)
func minBFloat16(dst, a, b *byte, n int)
func maxBFloat16(dst, a, b *byte, n int)
func quotientFloat32(dst, a, b *byte, n int)
func quotientFloat64(dst, a, b *byte, n int)
func quotientFloat16(dst, a, b *byte, n int)
func quotientBFloat16(dst, a, b *byte, n int)
