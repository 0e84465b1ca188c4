package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/ranks"
)

// haloGap is the float64s in a row between the columns that are sent and received.
const haloGap = 130

// halos has each rank send a column of its matrix to the next, and receive one beside
// it. A case is named for the bytes in each row of the column.
func (b *commBench) halos(ctx context.Context) error {
	for _, column := range []struct{ rows, width int }{{64, 1}, {1 << 10, 1}, {16 << 10, 1}, {1 << 10, 4}, {16 << 10, 3}, {64, 64}, {4 << 10, 64}} {
		if err := b.halo(ctx, column.rows, column.width); err != nil {
			return err
		}
	}
	return nil
}

func (b *commBench) halo(ctx context.Context, rows, width int) error {
	c, stride := b.comm, 2*width+haloGap
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	matrix := make([]float64, rows*stride)
	for i := range matrix {
		matrix[i] = float64(i + c.Rank())
	}
	all, ghosts := ranks.ViewOf(matrix), width+haloGap/2
	src, dst := all.Strided(rows, width, stride), all.Slice(ghosts, all.Len()).Strided(rows, width, stride)
	err := b.measure(ctx, fmt.Sprint("halo", 8*width), 8*rows*width, 1, func() error {
		_, err := ranks.SendRecv(ctx, c, next, 0, src, previous, 0, dst)
		return err
	})
	for i := 0; i < rows*width && err == nil; i++ {
		if sent := i/width*stride + i%width; matrix[sent+ghosts] != float64(sent+previous) {
			return errors.New("a halo arrived wrong; report this as a bug")
		}
	}
	return err
}
