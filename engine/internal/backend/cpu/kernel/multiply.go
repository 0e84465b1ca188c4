package kernel

import (
	"encoding/binary"
	"math"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

var le = binary.LittleEndian

// multiplyGo is the plain twin of every tile.
func multiplyGo(f *panel.Format, out []float32, outStride int, w, x []byte, xStride, blocks, tokens int) {
	for t := 0; t < tokens && !f.Unpacked; t++ {
		clear(out[t*outStride:][:panel.Rows])
	}
	// A block of weights spans one or more blocks of activations, here called units.
	units := f.Columns() / f.Family.Columns()
	for i := range blocks * units {
		block, input := w[i/units*f.BlockBytes():], x[i*f.Family.InputBytes():]
		if f.Family == panel.Float {
			addFloatUnit(f, out, outStride, block, i%units, input, xStride, tokens)
		} else {
			addQuantisedUnit(f, out, outStride, block, i%units, input, xStride, tokens)
		}
	}
}

// floatScale returns d for one row and unit of a block.
func floatScale(f *panel.Format, block []byte, row, unit int) float32 {
	switch f.Scale {
	case panel.Single:
		return math.Float32frombits(le.Uint32(block[f.WordOffset(f.Words-1)+4*row:]))
	case panel.Exponent:
		return math.Float32frombits(uint32(max(1, block[f.ByteOffset(0)+row])-1) << 23)
	case panel.E4M3:
		return dtype.E4M3ToFloat(block[f.ByteOffset(unit)+row]) / 2
	}
	return dtype.HalfToFloat(le.Uint16(block[f.HalfOffset(0)+2*row:]))
}

func addFloatUnit(f *panel.Format, out []float32, outStride int, block []byte, unit int, x []byte, xStride, tokens int) {
	var w [4 * panel.Rows]float32
	if f.Type == dtype.FP8 {
		for i := range w {
			col, row := i/panel.Rows, i%panel.Rows
			w[i] = dtype.E4M3ToFloat(block[f.HalfOffset(2*unit+col/2)+2*row+col%2]) / 256 * floatScale(f, block, row, unit)
		}
	} else {
		dtype.Decode(f.Type, w[:], block[:f.BlockBytes()])
	}
	for t := range tokens {
		sums, a := out[t*outStride:][:panel.Rows], offheap.As[float32](x[t*xStride:][:16])
		for r := range sums {
			sums[r] += w[r]*a[0] + w[panel.Rows+r]*a[1] + w[2*panel.Rows+r]*a[2] + w[3*panel.Rows+r]*a[3]
		}
	}
}

func addQuantisedUnit(f *panel.Format, out []float32, outStride int, block []byte, unit int, x []byte, xStride, tokens int) {
	var quants [256]int8
	scales, mins := [16]int8{1}, [16]int8{}
	n, groups := f.Family.Columns(), f.Groups()
	quads := f.Quants[unit*n/4:][:n/4]
	for r := range panel.Rows {
		row := block[4*r:]
		readQuads(f, scales[:], f.Scales, row, f.ScaleBias)
		readQuads(f, mins[:], f.Mins, row, 0)
		if f.Table == nil {
			readQuads(f, quants[:], quads, row, f.Offset)
		} else {
			readQuads(f, quants[:], quads, row, 0)
			for i, q := range quants[:n] {
				quants[i] = f.Table[q]
			}
		}
		d, second := floatScale(f, block, r, unit), float32(0)
		if len(f.HalvesAt) == 2 {
			second = dtype.HalfToFloat(le.Uint16(block[f.HalfOffset(1)+2*r:]))
		}
		for t := range tokens {
			input := x[t*xStride:]
			var total, minTerm int32
			for g := range groups {
				lo, hi := g*n/groups, (g+1)*n/groups
				total += int32(scales[g]) * dot(quants[lo:hi], input[lo:hi])
				if f.Mins != nil {
					minTerm += int32(mins[g]) * int32(int16(le.Uint16(input[f.GroupSums()+2*g:])))
				}
			}
			if f.Family != panel.Super {
				minTerm = int32(le.Uint32(input[f.Family.NegSum():]))
			}
			dx := math.Float32frombits(le.Uint32(input[n:]))
			out[t*outStride+r] += dx * (d*float32(total) - second*float32(minTerm))
		}
	}
}

// readQuads reads one row's quads, less bias.
func readQuads(format *panel.Format, dst []int8, quads []panel.Quad, row []byte, bias int) {
	for i, q := range quads {
		var word uint32
		for _, f := range q {
			word |= le.Uint32(row[format.WordOffset(f.Word):]) >> f.From << f.To & f.Mask()
		}
		for j := range 4 {
			dst[4*i+j] = int8(word>>(8*j)) - int8(bias)
		}
	}
}

func dot(w []int8, x []byte) (sum int32) {
	x = x[:len(w)]
	for i, q := range w {
		sum += int32(q) * int32(int8(x[i]))
	}
	return sum
}
