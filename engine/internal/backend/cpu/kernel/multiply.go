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
	for t := range tokens {
		clear(out[t*outStride:][:panel.Rows])
	}
	for b := range blocks {
		block, input := w[b*f.BlockBytes():], x[b*f.Family.InputBytes():]
		if f.Family == panel.Float {
			addFloatBlock(f, out, outStride, block, input, xStride, tokens)
		} else {
			addQuantisedBlock(f, out, outStride, block, input, xStride, tokens)
		}
	}
}

func addFloatBlock(f *panel.Format, out []float32, outStride int, block, x []byte, xStride, tokens int) {
	var w [4 * panel.Rows]float32
	dtype.Decode(f.Type, w[:], block[:f.BlockBytes()])
	for t := range tokens {
		sums, a := out[t*outStride:][:panel.Rows], offheap.As[float32](x[t*xStride:][:16])
		for r := range sums {
			sums[r] += w[r]*a[0] + w[panel.Rows+r]*a[1] + w[2*panel.Rows+r]*a[2] + w[3*panel.Rows+r]*a[3]
		}
	}
}

func addQuantisedBlock(f *panel.Format, out []float32, outStride int, block, x []byte, xStride, tokens int) {
	var quants [256]int8
	scales, mins := [16]int8{1}, [16]int8{}
	n, groups := f.Family.Columns(), f.Groups()
	for r := range panel.Rows {
		row := block[4*r:]
		unpack(f, quants[:], f.Quants, row, f.Offset)
		unpack(f, scales[:], f.Scales, row, f.ScaleBias)
		unpack(f, mins[:], f.Mins, row, 0)
		if f.Table != nil {
			for i, q := range quants[:n] {
				quants[i] = f.Table[q]
			}
		}
		var halves [2]float32
		for h := range f.HalvesAt {
			halves[h] = dtype.HalfToFloat(le.Uint16(block[f.HalfOffset(h)+2*r:]))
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
			if f.Family == panel.Small {
				minTerm = int32(le.Uint32(input[panel.SmallNegSum:]))
			}
			dx := math.Float32frombits(le.Uint32(input[n:]))
			out[t*outStride+r] += dx * (halves[0]*float32(total) - halves[1]*float32(minTerm))
		}
	}
}

// unpack reads one row's quads, less bias.
func unpack(format *panel.Format, dst []int8, quads []panel.Quad, row []byte, bias int) {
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
