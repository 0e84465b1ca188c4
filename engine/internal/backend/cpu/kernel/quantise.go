package kernel

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// Quantise turns whole blocks of activations into the int8 form of a family.
// A block that holds a NaN or an infinity gets a scale that is not finite, so
// that the fault shows in the result.
func (s *Set) Quantise(family panel.Family, dst []byte, src []float32) {
	blocks := len(src) / family.Columns()
	dst = dst[:blocks*family.InputBytes()]
	switch {
	case blocks == 0:
	case !s.simd:
		for b := range blocks {
			quantiseGo(family, dst[b*family.InputBytes():], src[b*family.Columns():][:family.Columns()])
		}
	case family == panel.Small:
		quantiseSmall(&dst[0], &src[0], blocks)
	default:
		quantiseSuper(&dst[0], &src[0], blocks)
	}
}

// smallestRange keeps 127/range finite.
const smallestRange = 1e-30

func quantiseGo(family panel.Family, dst []byte, src []float32) {
	largest := math.Float32bits(smallestRange)
	for _, v := range src {
		largest = max(largest, math.Float32bits(v)&^(1<<31))
	}
	limit := math.Float32frombits(largest)
	le.PutUint32(dst[len(src):], math.Float32bits(limit/127))
	factor := 127 / limit
	var sums [16]int16
	for i, v := range src {
		q := int8(math.RoundToEven(float64(v * factor)))
		dst[i] = byte(q)
		sums[i/16] += int16(q)
	}
	if family == panel.Small {
		le.PutUint32(dst[panel.SmallNegSum:], uint32(-int32(sums[0]+sums[1])))
		return
	}
	for i, sum := range sums {
		le.PutUint16(dst[panel.SuperSums16+2*i:], uint16(sum))
		le.PutUint16(dst[panel.SuperSums32+i/2*2:], uint16(sum+sums[i^1]))
	}
}
