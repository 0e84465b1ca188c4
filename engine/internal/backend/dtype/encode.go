package dtype

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Encode rounds whole blocks of weights to Q8_0 or Q4_0, as ggml's own
// quantisers do. It panics for any other type.
func Encode(t Type, dst []byte, src []float32) {
	if t != Q8_0 && t != Q4_0 {
		panic(fmt.Sprintf("dtype: cannot encode %v", t))
	}
	for ; len(src) > 0; dst, src = dst[t.BlockBytes():], src[32:] {
		block := (*[32]float32)(src)
		var extreme, magnitude float32
		for _, w := range block {
			if a := math.Float32frombits(math.Float32bits(w) &^ (1 << 31)); a > magnitude || a != a {
				extreme, magnitude = w, a
			}
		}
		scale := magnitude / 127
		if t == Q4_0 {
			scale = extreme / -8 // so the extreme gets the level that has no opposite
		}
		binary.LittleEndian.PutUint16(dst, FloatToHalf(scale))
		var inverse float32
		if scale != 0 {
			inverse = 1 / scale
		}
		if t == Q8_0 {
			for i, w := range block {
				dst[2+i] = byte(int8(math.Round(float64(w * inverse))))
			}
			continue
		}
		for i := range 16 {
			low, high := min(15, int(float32(block[i]*inverse)+8.5)), min(15, int(float32(block[16+i]*inverse)+8.5))
			dst[2+i] = byte(low | high<<4)
		}
	}
}
