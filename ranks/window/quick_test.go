package window

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// A FetchAdd must give the same bits from any origin, and those that send orders get a kernel's.
func TestAQuickSumIsAKernels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for typ := range elem.Types {
		size, sum := typ.Size(), fold.For(typ, elem.Sum)
		for range 2000 {
			x, y := random.Uint64(), random.Uint64()
			if random.IntN(2) == 0 { // so near that floats are rounded
				y = x ^ y&0xff
			}
			a, b := bytesOf(&x)[:size], bytesOf(&y)[:size]
			got, want, swapped := make([]byte, size), make([]byte, size), make([]byte, size)
			storeBits(got, sumBits(typ, loadBits(a), loadBits(b)))
			sum(want, a, b)
			sum(swapped, b, a) // either of two NaNs may be kept
			if !bytes.Equal(got, want) && !bytes.Equal(got, swapped) {
				t.Fatalf("%v %x and %x make %x, want %x", typ, a, b, got, want)
			}
		}
	}
}
