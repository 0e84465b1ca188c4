package fold

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
)

func isNaN(t elem.Type, b []byte) bool {
	le := binary.LittleEndian
	switch t {
	case elem.Float16:
		return math.IsNaN(float64(elem.FromFloat16(le.Uint16(b))))
	case elem.BFloat16:
		return math.IsNaN(float64(elem.FromBFloat16(le.Uint16(b))))
	case elem.Float32:
		return math.IsNaN(float64(math.Float32frombits(le.Uint32(b))))
	case elem.Float64:
		return math.IsNaN(math.Float64frombits(le.Uint64(b)))
	}
	return false
}

// operand returns random bits, with many zeros of either sign, infinities, NaNs
// and extreme integers among them.
func operand(random *rand.Rand, count, width int) []byte {
	b := make([]byte, count*width)
	for i := 0; i < len(b); i += width {
		x := random.Uint64()
		if random.IntN(3) == 0 {
			special := []uint64{0, 0x7c00 << 48, 0x7f80 << 48, 0x7ff0 << 48, math.MaxInt64}
			x = special[random.IntN(len(special))] | x&(1<<63)
		}
		copy(b[i:], binary.LittleEndian.AppendUint64(nil, x)[8-width:])
	}
	return b
}

func TestFastestMatchesPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for typ, ops := range portable() {
		typ := elem.Type(typ)
		for op, plain := range ops {
			op, width := elem.Op(op), typ.Size()
			fast := For(typ, op)
			if (fast == nil) != (plain == nil) {
				t.Fatalf("%v of %v has only one of its two kernels", op, typ)
			}
			if plain == nil {
				continue
			}
			for _, count := range []int{0, 1, 7, 8, 63, 64, 65, 5000} {
				a, b := operand(random, count, width), operand(random, count, width)
				want, got := make([]byte, len(a)), append(bytes.Clone(a), 0xee)
				plain(want, a, b)
				fast(got[:len(a)], got[:len(a)], b)
				if got[len(a)] != 0xee {
					t.Fatalf("%v of %d %v wrote past the end", op, count, typ)
				}
				for i := 0; i < len(a); i += width {
					g, w := got[i:i+width], want[i:i+width]
					if !bytes.Equal(g, w) && (!isNaN(typ, g) || !isNaN(typ, w)) {
						t.Fatalf("%v of %v %x and %x is %x, want %x", op, typ, a[i:i+width], b[i:i+width], g, w)
					}
				}
			}
		}
	}
}

func BenchmarkSum(b *testing.B) {
	x, y := make([]byte, 16<<10), make([]byte, 16<<10)
	for _, typ := range []elem.Type{elem.Float32, elem.Float16, elem.BFloat16} {
		for i, kernel := range []Kernel{For(typ, elem.Sum), portable()[typ][elem.Sum]} {
			b.Run(fmt.Sprint(typ, []string{"/fastest", "/portable"}[i]), func(b *testing.B) {
				b.SetBytes(int64(len(x)))
				for b.Loop() {
					kernel(x, x, y)
				}
			})
		}
	}
}

func TestALongDivisionMatchesOneOfEachElement(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for typ := elem.Float16; typ <= elem.Float64; typ++ {
		for _, by := range []float64{1, 3, 0.75, 257, 2049} {
			width := typ.Size()
			want := operand(random, 1501, width)
			got := bytes.Clone(want)
			Divide(typ, got, by)
			for i := 0; i < len(want); i += width {
				g, w := got[i:i+width], want[i:i+width]
				Divide(typ, w, by)
				if !bytes.Equal(g, w) && (!isNaN(typ, g) || !isNaN(typ, w)) {
					t.Fatalf("%v %d divided by %v is %x, want %x", typ, i/width, by, g, w)
				}
			}
		}
	}
}
