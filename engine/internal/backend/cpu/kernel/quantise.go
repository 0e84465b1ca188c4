package kernel

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// Quantise turns whole blocks of activations into the int8 form of a family.
// A block that holds a NaN or an infinity gets a scale that is not finite, so
// that the fault shows in the result. Tiny blocks come in pairs.
func (s *Set) Quantise(family panel.Family, dst []byte, src []float32) {
	blocks := len(src) / family.Columns()
	dst = dst[:blocks*family.InputBytes()]
	switch {
	case blocks == 0:
	case family == panel.Tiny:
		s.Quantise(panel.Small, dst, src)
		splitBlocks(dst, blocks)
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

// splitBlocks turns Small blocks into n Tiny ones, in place. Those are larger,
// so it starts from the end.
func splitBlocks(data []byte, n int) {
	for b := n/2 - 1; b >= 0; b-- {
		small := [40]byte(data[b*panel.Small.InputBytes():])
		for half := range 2 {
			low, high := le.Uint64(small[16*half:]), le.Uint64(small[16*half+8:])
			tiny := (*[24]byte)(data[(2*b+half)*panel.Tiny.InputBytes():])
			le.PutUint64(tiny[:], low)
			le.PutUint64(tiny[8:], high)
			le.PutUint32(tiny[16:], le.Uint32(small[panel.SmallScale:]))
			le.PutUint32(tiny[20:], uint32(-sumBytes(low)-sumBytes(high)))
		}
	}
}

// sumBytes returns the sum of eight int8s.
func sumBytes(b uint64) int32 {
	b ^= 0x8080808080808080
	pairs := b&0x00ff00ff00ff00ff + b>>8&0x00ff00ff00ff00ff
	return int32(pairs*0x0001000100010001>>48) - 8*128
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
		le.PutUint32(dst[family.NegSum():], uint32(-int32(sums[0]+sums[1])))
		return
	}
	for i, sum := range sums {
		le.PutUint16(dst[panel.SuperSums16+2*i:], uint16(sum))
		le.PutUint16(dst[panel.SuperSums32+i/2*2:], uint16(sum+sums[i^1]))
	}
}
