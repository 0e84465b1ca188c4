package latent

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// blockSize is how many bytes share a multiplier.
const blockSize = 32

// A Format says how a position lies in the cache. A row has the numbers of its two parts, and
// then their scales. The numbers are floats for F32, and 16-bit integers for F16. For Q8_0 they
// are bytes, followed by a multiplier for each block that makes them such integers.
type Format struct {
	Type dtype.Type
	// Shared is the size of the part that is also the value, and KeyOnly that of the rest, which may be 0.
	Shared, KeyOnly int
}

// The scales at the end of a row.
const (
	sharedScale = iota
	keyOnlyScale
	valueScale // as the first, unless that is NaN
	scaleWords
)

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// ValueDims returns the size of a value with its padding.
func (f Format) ValueDims() int { return roundUp(f.Shared, stripDims) }

func (f Format) dims() int { return f.ValueDims() + roundUp(f.KeyOnly, blockSize) }

func (f Format) inPairs() bool { return f.Type != dtype.F32 }

// words returns how many hold some numbers, as the kernels take them.
func (f Format) words(dims int) int {
	if f.inPairs() {
		return dims / 2
	}
	return dims
}

// RowBytes returns the size of a position, which is a multiple of 4. Zeros are a valid row.
func (f Format) RowBytes() int {
	if f.Type == dtype.Q8_0 {
		return roundUp(f.dims()+2*f.dims()/blockSize, 4) + 4*scaleWords
	}
	return 4 * (f.words(f.dims()) + scaleWords)
}

// Encode writes a row. One that is not finite gives NaN to the queries that see it, and to no others.
func (f Format) Encode(row []byte, shared, keyOnly []float32) {
	row = row[:f.RowBytes()]
	clear(row)
	scales := offheap.As[float32](row[len(row)-4*scaleWords:])
	for part, x := range [...][]float32{shared[:f.Shared], keyOnly[:f.KeyOnly]} {
		first, scale := part*f.ValueDims(), scaleOf(x)
		switch {
		case scale != scale:
			scales[sharedScale] = scale
			continue
		case f.Type == dtype.F32:
			copy(offheap.As[float32](row)[first:], x)
			scale = 1
		case f.Type == dtype.F16:
			roundInto(offheap.As[int32](row)[first/2:], 1, x, 1/scale)
		default:
			roundBlocks(row[first:], offheap.As[uint16](row[f.dims():])[first/blockSize:], x, 1/scale)
		}
		scales[part] = scale
		if part == 0 {
			scales[valueScale] = scale
		}
	}
}

// scaleOf returns the worth of 1 when x is scaled to the length largestInt, or else NaN.
func scaleOf(x []float32) float32 {
	var a, b, c, d float32
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0]*x[0], b+x[1]*x[1], c+x[2]*x[2], d+x[3]*x[3]
	}
	for _, v := range x {
		a += v * v
	}
	squares := a + b + c + d
	if !(squares <= math.MaxFloat32) {
		return float32(math.NaN())
	}
	const least = 1e-30 // below which squares are lost
	return float32(math.Sqrt(float64(max(squares, least))) / largestInt)
}

// round returns the integer nearest to x in its low 16 bits. A float of this size has no fraction.
func round(x float32) uint32 { return math.Float32bits(x + 3<<22) }

func pair(low, high, factor float32) int32 {
	return int32(round(low*factor)&0xffff | round(high*factor)<<16)
}

// roundInto puts pairs so many words apart.
func roundInto(dst []int32, step int, x []float32, factor float32) {
	at := 0
	for ; len(x) >= 2; x, at = x[2:], at+step {
		dst[at] = pair(x[0], x[1], factor)
	}
	if len(x) == 1 {
		dst[at] = pair(x[0], 0, factor)
	}
}

func roundBlocks(quants []byte, multipliers []uint16, x []float32, factor float32) {
	for first := 0; first < len(x); first += blockSize {
		block, largest := x[first:min(first+blockSize, len(x))], float32(0)
		for _, v := range block {
			largest = max(largest, v, -v)
		}
		multiplier := 1 + uint16(largest*factor/127)
		multipliers[first/blockSize] = multiplier
		own := factor / float32(multiplier)
		for i, v := range block {
			quants[first+i] = byte(round(v * own))
		}
	}
}
