package vision

import (
	"image"
	"testing"
)

// The memory of a tower, and the size of a step, rest on these bounds.
func TestNoPictureExceedsItsSizingsBounds(t *testing.T) {
	const token = 32
	sides := []int{1, 2, 31, 48, 199, 200, 512, 513, 1080, 1920, 7000, 65535}
	for _, s := range []Sizing{
		Square(896), Native{1 << 16, 1 << 24}, Native{1 << 30, 1 << 30}, Native{1, 1}, Budget(280), Budget(1),
		Tiled{2048, 512, true}, Tiled{1001, 500, true}, Tiled{1, 64, true}, Tiled{2048, 512, false},
	} {
		p := Processor{Sizing: s, Patch: token / 2, Merge: 2}
		tokens, tiles := s.most(token)
		for i := range len(sides) * len(sides) {
			size := image.Pt(sides[i%len(sides)], sides[i/len(sides)])
			g, err := p.Grid(size.X, size.Y)
			if err == nil && (g.Rows < 1 || g.Columns < 1 || g.Rows*g.Columns > tokens || g.Tiles > tiles) {
				t.Errorf("%T%v makes %+v of %v", s, s, g, size)
			}
		}
	}
}
