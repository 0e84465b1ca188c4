package vision

import (
	"image"
	"io"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// Positions are how a tower tells where a patch lies.
type Positions struct {
	// Table has vectors to add: those of a square of Side, which is stretched to the patches.
	Table checkpoint.Tensor
	Side  int
	// ByAxes says that it has one for each of Side columns instead, and then for as many rows.
	// With Interleaved, each column's is followed by the row's of that number.
	ByAxes, Interleaved bool

	// Freqs, if any, turn the first half of a head's pairs by a patch's row, and the others
	// by its column. ColumnFirst swaps the two.
	Freqs       []float64
	ColumnFirst bool
}

// load returns the table. Of one by axes it reads only what a side of so many patches needs,
// and interleaves that.
func (p *Positions) load(most int) (table []float32, _ error) {
	if !p.ByAxes {
		return p.Table.Floats()
	}
	row, size := p.Table, int64(p.Table.Type.RowBytes(p.Table.Cols))
	row.Rows = 1
	for i := range 2 * min(most, p.Side) {
		at := i%2*p.Side + i/2
		if p.Interleaved {
			at = i
		}
		row.Data = io.NewSectionReader(p.Table.Data, int64(at)*size, size)
		vector, err := row.Floats()
		if err != nil {
			return nil, err
		}
		table = append(table, vector...)
	}
	return table, nil
}

// vectors returns those to add to a grid of patches.
func (p *Positions) vectors(table []float32, grid image.Point) []float32 {
	width := p.Table.Cols
	all := make([]float32, grid.X*grid.Y*width)
	for i := range grid.X * grid.Y {
		x, y := i%grid.X, i/grid.X
		add := func(row int, weight float32) { addTimes(all[i*width:], table[row*width:][:width], weight) }
		if p.ByAxes {
			add(2*x, 1)
			add(2*y+1, 1)
			continue
		}
		for _, row := range p.neighbours(y, grid.Y) {
			for _, column := range p.neighbours(x, grid.X) {
				add(row.at*p.Side+column.at, row.weight*column.weight)
			}
		}
	}
	return all
}

type neighbour struct {
	at     int
	weight float32
}

// neighbours interpolates for place i of n, with the ends on the square's.
func (p *Positions) neighbours(i, n int) [2]neighbour {
	exact := float32(i*(p.Side-1)) / float32(max(1, n-1))
	before := int(exact)
	beyond := exact - float32(before)
	return [2]neighbour{{before, 1 - beyond}, {min(before+1, p.Side-1), beyond}}
}

// angles returns those of [nn.Packed], or nil.
func (p *Positions) angles(grid image.Point) (angles []float32) {
	for i := range grid.X * grid.Y {
		places := [2]int{i / grid.X, i % grid.X}
		if p.ColumnFirst {
			places[0], places[1] = places[1], places[0]
		}
		for _, place := range places {
			for _, freq := range p.Freqs {
				angles = append(angles, float32(float64(place)*freq))
			}
		}
	}
	return angles
}
