package checkpoint

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
)

func TestDivideHeadsTurnsTheFirstMatrixOfEach(t *testing.T) {
	const heads, cols, secondRows = 3, 256, 5
	for _, c := range []struct {
		from, to  dtype.Type
		rows      int
		tolerance float64 // of the largest weight
	}{
		{dtype.F32, dtype.F32, 7, 0}, {dtype.BF16, dtype.BF16, 32, 0}, {dtype.FP8, dtype.F16, 32, 5e-4},
		{dtype.Q4_K, dtype.Q8_0, 32, 5e-3}, {dtype.Q8_0, dtype.F16, 16, 5e-4},
	} {
		each := c.rows + secondRows
		data, want := dtypetest.Random(c.from, rand.New(rand.NewPCG(1, 2)), heads*each*cols), make([]float32, heads*each*cols)
		dtype.Decode(c.from, want, data)
		file := &Checkpoint{unclaimed: map[string]stored{
			"both": {c.from, []int{heads * each, cols}, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))},
		}}
		if err := file.DivideHeads("both", heads, cols, Piece{"first", c.rows}, Piece{"second", secondRows}); err != nil {
			t.Fatal(err)
		}
		read := func(name string, typ dtype.Type, shape ...int) []float32 {
			tensor, err := file.Take(name, shape...)
			if err != nil || tensor.Type != typ {
				t.Fatalf("%v: the %s is %v, want %v: %v", c.from, name, tensor.Type, typ, err)
			}
			values, err := tensor.Floats()
			if err != nil {
				t.Fatal(err)
			}
			return values
		}
		first, second := read("first", c.to, heads*cols, c.rows), read("second", c.from, heads*secondRows, cols)
		allowed := c.tolerance * float64(max(slices.Max(want), -slices.Min(want)))
		for i, w := range want {
			head, row, col := i/cols/each, i/cols%each, i%cols
			if row >= c.rows && second[(head*secondRows+row-c.rows)*cols+col] != w ||
				row < c.rows && !(math.Abs(float64(first[(head*cols+col)*c.rows+row]-w)) <= allowed) {
				t.Fatalf("%v: head %d differs at row %d, column %d", c.from, head, row, col)
			}
		}
	}
}
