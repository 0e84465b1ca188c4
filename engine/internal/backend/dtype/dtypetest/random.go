// Package dtypetest makes random weights of every type, for tests and for a GPU's
// self-check.
package dtypetest

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

const deviation = 0.05

// blockShape says how to tame a block of random bytes.
type blockShape struct {
	scaleAt int     // where the scale is; an offset or a minimum follows it
	spread  float64 // the deviation of the weights when the scale is 1
	centre  float64 // the offset or minimum that gives them mean 0 then, if the type has one
}

var blockShapes = map[dtype.Type]blockShape{
	dtype.Q4_0:   {0, 4.64, 0},
	dtype.Q4_1:   {0, 4.61, -7.5},
	dtype.Q5_0:   {0, 9.25, 0},
	dtype.Q5_1:   {0, 9.23, -15.5},
	dtype.Q8_0:   {0, 73.9, 0},
	dtype.IQ4_NL: {0, 67.4, 0},
	dtype.Q2_K:   {80, 13.9, 1.5},
	dtype.Q3_K:   {108, 43.3, 0},
	dtype.Q4_K:   {0, 258, 7.5},
	dtype.Q5_K:   {0, 527, 15.5},
	dtype.Q6_K:   {208, 1366, 0},
	dtype.IQ4_XS: {0, 1246, 0},

	dtype.IQ1_S:   {0, 7.1, 0},
	dtype.IQ1_M:   {0, 7.1, 0},
	dtype.IQ2_XXS: {0, 54, 0},
	dtype.IQ2_XS:  {0, 55, 0},
	dtype.IQ2_S:   {0, 56, 0},
	dtype.IQ3_XXS: {0, 145, 0},
	dtype.IQ3_S:   {0, 141, 0},
	dtype.TQ1_0:   {52, 0.82, 0},
	dtype.TQ2_0:   {64, 1.22, 0},
	dtype.Q1_0:    {0, 1, 0},
	dtype.Q2_0:    {0, 1.22, 0},
	dtype.FP8:     {0, 107, 0},
	// The scales of MXFP4 and NVFP4 are too coarse to be worked out so.
}

// Random returns n weights, a whole number of blocks, with a mean near 0 and a
// deviation near 0.05. Every integer field takes its whole range, even values
// that no quantiser writes, and scales vary in size and sign.
func Random(t dtype.Type, rng *rand.Rand, n int) []byte {
	if t.BlockSize() == 1 {
		return randomFloats(t, rng, n)
	}
	shape := blockShapes[t]
	data := make([]byte, t.RowBytes(n))
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	for block := data; len(block) > 0; block = block[t.BlockBytes():] {
		scale := math.Copysign(deviation/shape.spread*(0.5+rng.Float64()), rng.Float64()-0.5)
		switch t {
		case dtype.MXFP4:
			block[0] = [...]byte{119, 120, 120, 121, 121, 121, 121, 122}[block[0]%8]
		case dtype.NVFP4:
			for i := range 4 {
				block[i] %= 16 // half of these are subnormal
			}
		case dtype.FP8:
			avoidNaNs(block[4:t.BlockBytes()])
			SetScale(t, block, scale)
		default:
			SetScale(t, block, scale)
		}
		if shape.centre != 0 {
			putHalf(block[shape.scaleAt+2:], scale*shape.centre*(0.9+0.2*rng.Float64()))
		}
	}
	return data
}

// SetScale sets the scale of a block, unless it is a byte, as in MXFP4 and NVFP4.
func SetScale(t dtype.Type, block []byte, scale float64) {
	switch t {
	case dtype.MXFP4, dtype.NVFP4:
	case dtype.FP8:
		binary.LittleEndian.PutUint32(block, math.Float32bits(float32(scale)))
	case dtype.IQ1_M:
		half := dtype.FloatToHalf(float32(scale))
		for i := range 4 {
			block[49+2*i] = block[49+2*i]&15 | byte(half>>(4*i))<<4
		}
	default:
		putHalf(block[blockShapes[t].scaleAt:], scale)
	}
}

func avoidNaNs(floats []byte) {
	for i, b := range floats {
		if b&0x7f == dtype.E4M3NaN {
			floats[i]--
		}
	}
}

func randomFloats(t dtype.Type, rng *rand.Rand, n int) []byte {
	data := make([]byte, t.RowBytes(n))
	for i := range n {
		weight := deviation * rng.NormFloat64()
		bits := math.Float32bits(float32(weight))
		switch t {
		case dtype.F16:
			putHalf(data[2*i:], weight)
		case dtype.BF16:
			binary.LittleEndian.PutUint16(data[2*i:], uint16(bits>>16))
		default:
			binary.LittleEndian.PutUint32(data[4*i:], bits)
		}
	}
	return data
}

func putHalf(b []byte, value float64) {
	binary.LittleEndian.PutUint16(b, dtype.FloatToHalf(float32(value)))
}
