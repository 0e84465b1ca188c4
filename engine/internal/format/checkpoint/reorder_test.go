package checkpoint

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Each matrix has two stripes, and many of deinterleaved's reads.
func TestReorderedTensorsReadAnywhere(t *testing.T) {
	const count, half, cols, size = 2, 300, 2000, 2
	source, rng := make([]byte, count*2*half*cols*size), rand.New(rand.NewPCG(1, 1))
	_, _ = rand.NewChaCha8([32]byte{}).Read(source) // it cannot fail
	c := &Checkpoint{unclaimed: map[string]stored{
		"w": {encoding: dtype.BF16, shape: []int{count, cols, 2 * half}, data: io.NewSectionReader(bytes.NewReader(source), 0, int64(len(source)))},
	}}
	if err := c.Transpose("w", count, 2*half, cols); err != nil {
		t.Fatal(err)
	}
	if err := c.Deinterleave("w", count, half, cols); err != nil {
		t.Fatal(err)
	}
	w, err := c.Take("w", count, 2*half, cols)
	if err != nil {
		t.Fatal(err)
	}
	for range 60 {
		start := rng.IntN(len(source))
		got := make([]byte, rng.IntN(min(len(source)-start, 1<<rng.IntN(20))+1))
		if _, err := w.Data.ReadAt(got, int64(start)); err != nil {
			t.Fatal(err)
		}
		for i, b := range got {
			at := (start + i) / size
			matrix, row, col := at/cols/(2*half), at/cols%(2*half), at%cols
			if b != source[((matrix*cols+col)*2*half+2*(row%half)+row/half)*size+(start+i)%size] {
				t.Fatalf("byte %d of a read of %d from %d is wrong", i, len(got), start)
			}
		}
	}
}
