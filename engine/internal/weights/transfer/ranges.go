package transfer

import (
	"io"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
)

// maxRangeBytes bounds what an interruption or a damaged byte costs.
const maxRangeBytes = 8 << 20

func byteSize(t checkpoint.Tensor, r store.Range) int64 {
	return int64(r.Rows.Len()) * int64(t.Type.RowBytes(r.Cols.Len()))
}

func totalSize(tensors []checkpoint.Tensor, ranges []store.Range) (bytes int64) {
	for _, r := range ranges {
		bytes += byteSize(tensors[r.Tensor], r)
	}
	return bytes
}

// inside reports whether r is some whole blocks of one of the tensors.
func inside(tensors []checkpoint.Tensor, r store.Range) bool {
	if r.Tensor < 0 || r.Tensor >= len(tensors) {
		return false
	}
	t := tensors[r.Tensor]
	block := t.Type.BlockSize()
	return 0 <= r.Rows.Lo && r.Rows.Lo < r.Rows.Hi && r.Rows.Hi <= t.Rows &&
		0 <= r.Cols.Lo && r.Cols.Lo < r.Cols.Hi && r.Cols.Hi <= t.Cols && r.Cols.Lo%block == 0 && r.Cols.Hi%block == 0
}

// cut divides a range by rows into ranges of at most maxRangeBytes, or one row.
func cut(t checkpoint.Tensor, r store.Range) (all []store.Range) {
	step := max(1, maxRangeBytes/t.Type.RowBytes(r.Cols.Len()))
	for lo := r.Rows.Lo; lo < r.Rows.Hi; lo += step {
		all = append(all, store.Range{Tensor: r.Tensor, Rows: interval.Range{Lo: lo, Hi: min(lo+step, r.Rows.Hi)}, Cols: r.Cols})
	}
	return all
}

// A region is a set of weights: for each tensor, ranges that do not overlap.
type region [][]store.Range

func (g region) add(r store.Range) {
	g.remove(r)
	g[r.Tensor] = append(g[r.Tensor], r)
}

// remove takes out what the region has of a range.
func (g region) remove(hole store.Range) { g[hole.Tensor] = without(g[hole.Tensor], hole) }

// without returns what is left of some ranges of one tensor.
func without(ranges []store.Range, hole store.Range) (rest []store.Range) {
	keep := func(rows, cols interval.Range) {
		if rows.Len() > 0 && cols.Len() > 0 {
			rest = append(rest, store.Range{Tensor: hole.Tensor, Rows: rows, Cols: cols})
		}
	}
	for _, r := range ranges {
		rows, cols := r.Rows.Intersect(hole.Rows), r.Cols.Intersect(hole.Cols)
		if rows.Len() == 0 || cols.Len() == 0 {
			rest = append(rest, r)
			continue
		}
		keep(interval.Range{Lo: r.Rows.Lo, Hi: rows.Lo}, r.Cols)
		keep(rows, interval.Range{Lo: r.Cols.Lo, Hi: cols.Lo})
		keep(rows, interval.Range{Lo: cols.Hi, Hi: r.Cols.Hi})
		keep(interval.Range{Lo: rows.Hi, Hi: r.Rows.Hi}, r.Cols)
	}
	return rest
}

// touches reports whether some ranges of one tensor have any of another.
func touches(ranges []store.Range, r store.Range) bool {
	for _, own := range ranges {
		if own.Rows.Intersect(r.Rows).Len() > 0 && own.Cols.Intersect(r.Cols).Len() > 0 {
			return true
		}
	}
	return false
}

// ranges lists the region in the order of the tensors, in ranges of bounded size.
func (g region) ranges(tensors []checkpoint.Tensor) (all []store.Range) {
	for i, own := range g {
		for _, r := range own {
			all = append(all, cut(tensors[i], r)...)
		}
	}
	return all
}

// chosen returns the items whose marks are set.
func chosen[T any](items []T, marks []bool) (some []T) {
	for i, item := range items {
		if marks[i] {
			some = append(some, item)
		}
	}
	return some
}

// readRange returns the bytes of a range of a tensor, row after row.
func readRange(t checkpoint.Tensor, r store.Range) *io.SectionReader {
	stride := int64(t.Type.RowBytes(t.Cols))
	start := int64(r.Rows.Lo)*stride + int64(t.Type.RowBytes(r.Cols.Lo))
	width := int64(t.Type.RowBytes(r.Cols.Len()))
	if width == stride {
		width, stride = byteSize(t, r), byteSize(t, r) // one run
	}
	return io.NewSectionReader(modelfile.Strided(t.Data, start, width, stride), 0, byteSize(t, r))
}
