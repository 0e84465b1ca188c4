package elem

import (
	"math"
	"testing"
)

func TestBFloat16RoundsToEven(t *testing.T) {
	for bits, want := range map[uint32]uint16{
		0x3f800000: 0x3f80,
		0x3f808000: 0x3f80, // a tie, down to even
		0x3f818000: 0x3f82, // a tie, up to even
		0x3f808001: 0x3f81,
		0x7f7fffff: 0x7f80, // overflows
		0xff800000: 0xff80,
		0x7f800001: 0x7fc0, // NaNs stay NaNs
		0x7fffffff: 0x7fff,
	} {
		if got := ToBFloat16(math.Float32frombits(bits)); got != want {
			t.Errorf("%08x rounds to %04x, want %04x", bits, got, want)
		}
	}
}

func TestSpanOfNamedSlice(t *testing.T) {
	type weights []float64
	w := weights{1, 2, 3}
	span := SpanOf(w[1:])
	Slice[float64](span.Bytes)[0] = 7
	if span.Type != Float64 || span.Len() != 2 || w[1] != 7 {
		t.Errorf("got %+v of %v", span, w)
	}
	if span := SpanOf(weights(nil)); span.Type != Float64 || span.Len() != 0 {
		t.Errorf("got %+v of nil", span)
	}
}
