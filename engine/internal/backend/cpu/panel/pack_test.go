package panel

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
)

func TestEveryTypeHasAFormatOfNearlyItsSize(t *testing.T) {
	for _, typ := range dtype.All() {
		f := Of(typ)
		if f == nil {
			t.Fatalf("%v has no format", typ)
		}
		if ratio := float64(f.BlockBytes()) / float64(Rows*f.RowBytes(1)); ratio > 1.08 {
			t.Errorf("%v grows by %.3f as it is packed", typ, ratio)
		}
	}
}

func TestMoveWordsMatchesGo(t *testing.T) {
	rng := rand.NewChaCha8([32]byte{})
	for _, f := range Formats {
		stride := 4*f.Words + int(rng.Uint64()%9)
		src, got, want := make([]byte, 1+Rows*stride), make([]byte, f.BlockBytes()), make([]byte, f.BlockBytes())
		_, _ = rng.Read(src)
		moveWords(f, unsafe.Pointer(&got[0]), unsafe.Pointer(&src[0]), stride)
		moveWordsGo(f, unsafe.Pointer(&want[0]), unsafe.Pointer(&src[0]), stride)
		if !bytes.Equal(got, want) {
			t.Errorf("%v differs from Go", f.Type)
		}
	}
}

// BenchmarkPack gives the bytes of a file that one core packs in a second.
func BenchmarkPack(b *testing.B) {
	const cols = 4096
	for _, f := range Formats {
		b.Run(f.Name(), func(b *testing.B) {
			rows := dtypetest.Random(f.Type, rand.New(rand.NewPCG(1, 2)), Rows*cols)
			packed := make([]byte, f.Blocks(cols)*f.BlockBytes())
			b.SetBytes(int64(len(rows)))
			for b.Loop() {
				f.Pack(packed, rows, f.Blocks(cols))
			}
		})
	}
}
