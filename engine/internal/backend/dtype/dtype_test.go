package dtype_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
)

func TestEveryHalfWidensExactly(t *testing.T) {
	for bits := range 1 << 16 {
		h := uint16(bits)
		got, want := dtype.HalfToFloat(h), float16.Frombits(h).Float32()
		if math.IsNaN(float64(want)) {
			if !math.IsNaN(float64(got)) {
				t.Fatalf("%#04x is %g, want NaN", h, got)
			}
			continue
		}
		if math.Float32bits(got) != math.Float32bits(want) || dtype.FloatToHalf(got) != h {
			t.Fatalf("%#04x is %g and narrows to %#04x, want %g", h, got, dtype.FloatToHalf(got), want)
		}
	}
}

func TestFloatToHalfRoundsToEven(t *testing.T) {
	for value, want := range map[float32]uint16{
		1 + 0x1p-11: 0x3c00, 1 + 0x3p-11: 0x3c02, 0x1p-25: 0, 0x3p-25: 2, 65519: 0x7bff, -65520: 0xfc00,
	} {
		if got := dtype.FloatToHalf(value); got != want {
			t.Errorf("%g narrows to %#04x, want %#04x", value, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range []struct {
		t         dtype.Type
		name      string
		supported bool
	}{{dtype.Q4_K, "Q4_K", true}, {dtype.BF16, "BF16", true}, {15, "Q8_K", false}, {math.MaxUint32, "type 4294967295", false}} {
		if c.t.String() != c.name || c.t.Supported() != c.supported {
			t.Errorf("%v has Supported %v, want %s and %v", c.t, c.t.Supported(), c.name, c.supported)
		}
	}
}

// Each block is zero but for the fields of one weight, worked out from the layout.
func TestOneWeightOfEachType(t *testing.T) {
	const two, three = 0x40, 0x42 // the high bytes of these halves
	cases := map[dtype.Type]struct {
		bytes map[int]byte
		index int
		want  float32
	}{
		dtype.F32:    {map[int]byte{2: 0x20, 3: 0xc0}, 0, -2.5},
		dtype.F16:    {map[int]byte{1: three}, 0, 3},
		dtype.BF16:   {map[int]byte{0: 0x20, 1: 0xc0}, 0, -2.5},
		dtype.Q4_0:   {map[int]byte{1: two, 5: 0xd0}, 19, 2 * (13 - 8)},
		dtype.Q4_1:   {map[int]byte{1: two, 3: three, 7: 0xd0}, 19, 2*13 + 3},
		dtype.Q5_0:   {map[int]byte{1: two, 4: 0x08, 9: 0xd0}, 19, 2 * (29 - 16)},
		dtype.Q5_1:   {map[int]byte{1: two, 3: three, 6: 0x08, 11: 0xd0}, 19, 2*29 + 3},
		dtype.Q8_0:   {map[int]byte{1: two, 21: 0x80}, 19, 2 * -128},
		dtype.IQ4_NL: {map[int]byte{1: two, 5: 0xd0}, 19, 2 * 69},
		dtype.Q2_K:   {map[int]byte{81: two, 83: three, 14: 0x57, 51: 0x80}, 227, 2*7*2 - 3*5},
		dtype.Q3_K:   {map[int]byte{109: two, 102: 0x50, 106: 0xc0, 3: 0x80, 67: 0x80}, 227, 2 * (53 - 32) * (6 - 4)},
		dtype.Q4_K:   {map[int]byte{1: two, 3: three, 7: 0x80, 11: 0x40, 15: 0x57, 115: 0xd0}, 227, 2*39*13 - 3*21},
		dtype.Q5_K:   {map[int]byte{1: two, 3: three, 7: 0x80, 11: 0x40, 15: 0x57, 19: 0x80, 147: 0xd0}, 227, 2*39*29 - 3*21},
		dtype.Q6_K:   {map[int]byte{209: two, 206: 0xfd, 99: 0xd0, 163: 0x80}, 227, 2 * -3 * (45 - 32)},
		dtype.IQ4_XS: {map[int]byte{1: two, 3: 0xc0, 7: 0x50, 123: 0xd0}, 243, 2 * (53 - 32) * 69},

		// The first vector of each codebook has the first level throughout.
		dtype.IQ2_XXS: {map[int]byte{1: two, 14: 0x01, 17: 0x50}, 39, 2 * 11 * -8 / 8.0},
		dtype.IQ2_XS:  {map[int]byte{1: two, 7: 0x02, 66: 0x50}, 23, 2 * 11 * -8 / 8.0},
		dtype.IQ2_S:   {map[int]byte{1: two, 4: 1, 36: 0x01, 74: 0x50}, 16, 2 * 11 * -43 / 8.0},
		dtype.IQ3_XXS: {map[int]byte{1: two, 70: 0x01, 73: 0x50}, 39, 2 * 11 * -4 / 4.0},
		dtype.IQ3_S:   {map[int]byte{1: two, 10: 1, 78: 0x01, 106: 0x50}, 32, 2 * 11 * -3},
		dtype.IQ1_S:   {map[int]byte{1: two, 37: 0xd0}, 32, 2 * 11 * -1.125},
		dtype.IQ1_M:   {map[int]byte{55: two, 33: 0x80, 48: 5 << 3}, 24, 2 * 11 * -1.125},
		dtype.TQ1_0:   {map[int]byte{53: two, 35: 57}, 179, 2 * 1}, // 57/256 is just over 0.02 in base 3
		dtype.TQ2_0:   {map[int]byte{65: two, 35: 0x80}, 227, 2 * 1},
		dtype.Q1_0:    {map[int]byte{1: two, 4: 0x08}, 19, 2 * 1},
		dtype.Q2_0:    {map[int]byte{1: two, 6: 0xc0}, 19, 2 * (3 - 1)},
		dtype.MXFP4:   {map[int]byte{0: 129, 4: 0xd0}, 19, 4 * -3},
		dtype.NVFP4:   {map[int]byte{1: 0x44, 15: 0xd0}, 27, 3 * -3},
		dtype.FP8:     {map[int]byte{3: two, 23: 0xfe}, 19, 2 * -448},
	}
	for _, encoding := range dtype.All() {
		c, ok := cases[encoding]
		if !ok {
			t.Fatalf("%v has no case", encoding)
		}
		// The block comes second, to test the stride too.
		src, dst := make([]byte, 2*encoding.BlockBytes()), make([]float32, 2*encoding.BlockSize())
		for at, b := range c.bytes {
			src[encoding.BlockBytes()+at] = b
		}
		dtype.Decode(encoding, dst, src)
		if got := dst[encoding.BlockSize()+c.index]; got != c.want {
			t.Errorf("%v: weight %d is %g, want %g", encoding, c.index, got, c.want)
		}
	}
}

func TestRandomWeightsAreSeededAndTame(t *testing.T) {
	const n = 1 << 17
	for _, encoding := range dtype.All() {
		data := dtypetest.Random(encoding, rand.New(rand.NewPCG(1, 2)), n)
		if !slices.Equal(data, dtypetest.Random(encoding, rand.New(rand.NewPCG(1, 2)), n)) {
			t.Errorf("%v: one seed gave two results", encoding)
		}
		weights := make([]float32, n)
		dtype.Decode(encoding, weights, data)
		var sum, squares float64
		for _, w := range weights {
			sum, squares = sum+float64(w), squares+float64(w*w)
		}
		if mean, deviation := sum/n, math.Sqrt(squares/n); !(math.Abs(mean) < 0.003 && math.Abs(deviation-0.05) < 0.005) {
			t.Errorf("%v: mean %g and deviation %g, want 0 and 0.05", encoding, mean, deviation)
		}
	}
}
