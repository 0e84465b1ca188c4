package vision

import (
	"image"
	"math"
)

// A Sizing is one family's way of bringing a picture to sizes that its tower takes. The
// arithmetic is transformers', step by step, since a pixel more may be a row of tokens more.
type Sizing interface {
	// layOut takes the side of the square of pixels that a token covers.
	layOut(picture image.Point, token int) layout
	// most bounds the tokens of one tile, and the tiles of a picture.
	most(token int) (tokens, tiles int)
}

// A layout is what becomes of a picture.
type layout struct {
	steps []image.Point // the sizes that it is given in turn
	// grid, unless zero, is the tiles that it is then cut into. One of all of it follows them.
	grid image.Point
	tile image.Point // its size
}

func whole(size image.Point) layout { return layout{steps: []image.Point{size}, tile: size} }

func (l layout) tiles() int { return l.grid.X*l.grid.Y + 1 }

// Square stretches every picture to so many pixels a side, as for Gemma 3.
type Square int

func (s Square) layOut(image.Point, int) layout { return whole(image.Pt(int(s), int(s))) }

func (s Square) most(token int) (tokens, tiles int) { return (int(s) / token) * (int(s) / token), 1 }

// Native keeps a picture's size, in whole tokens, if it has between so many pixels. It is Qwen's.
type Native struct{ Least, Most int }

const (
	// mostNativeTokens hold a screen of 1920 by 1080. A tower's time grows with their square.
	mostNativeTokens = 2048
	mostNativeAspect = 200
)

func (n Native) layOut(picture image.Point, token int) layout {
	w, h, side := float64(picture.X), float64(picture.Y), float64(token)
	most := min(float64(n.Most), mostNativeTokens*side*side)
	least := min(float64(n.Least), mostNativeTokens/4*side*side) // which leaves room to round up
	columns, rows := math.RoundToEven(w/side), math.RoundToEven(h/side)
	switch pixels := columns * rows * side * side; {
	case pixels > most:
		shrink := math.Sqrt(h * w / most)
		columns, rows = max(1, math.Floor(w/shrink/side)), max(1, math.Floor(h/shrink/side))
	case pixels < least:
		grow := math.Sqrt(least / (h * w))
		columns, rows = math.Ceil(w*grow/side), math.Ceil(h*grow/side)
	}
	return whole(image.Pt(int(columns), int(rows)).Mul(token))
}

func (Native) most(int) (tokens, tiles int) { return mostNativeTokens, 1 }

// Budget scales a picture, up or down, to nearly so many tokens. It is Gemma 4's.
type Budget int

func (b Budget) layOut(picture image.Point, token int) layout {
	w, h, side := float64(picture.X), float64(picture.Y), float64(token)
	scale := math.Sqrt(float64(b) * side * side / (h * w))
	columns, rows := int(scale*w/side), int(scale*h/side)
	switch {
	case rows == 0:
		columns, rows = min(int(w/h), int(b)), 1
	case columns == 0:
		columns, rows = 1, min(int(h/w), int(b))
	}
	return whole(image.Pt(max(1, columns), rows).Mul(token))
}

func (b Budget) most(int) (tokens, tiles int) { return int(b), 1 }

// Tiled scales a picture's longer side to Longest, and stretches it to whole square tiles.
// It is SmolVLM's.
type Tiled struct {
	Longest, Tile int
	Splits        bool // or else it makes one tile of all
}

func (t Tiled) layOut(picture image.Point, _ int) layout {
	scaled := withLongerSide(picture, t.Longest, func(shorter int) int { return max(1, shorter+shorter%2) })
	l := layout{steps: []image.Point{scaled, {t.Tile, t.Tile}}, tile: image.Pt(t.Tile, t.Tile)}
	if !t.Splits {
		return l
	}
	toTiles := func(side int) int { return max(1, (side+t.Tile-1)/t.Tile) * t.Tile }
	l.steps[1] = withLongerSide(scaled, toTiles(max(scaled.X, scaled.Y)), toTiles)
	if l.steps[1] != l.tile {
		l.grid = l.steps[1].Div(t.Tile)
	}
	return l
}

// withLongerSide scales a size, and has the shorter side rounded.
func withLongerSide(size image.Point, longer int, round func(shorter int) int) image.Point {
	aspect := float64(size.X) / float64(size.Y)
	if size.X >= size.Y {
		return image.Pt(longer, round(int(float64(longer)/aspect)))
	}
	return image.Pt(round(int(float64(longer)*aspect)), longer)
}

func (t Tiled) most(token int) (tokens, tiles int) {
	across := t.Longest/t.Tile + 1
	return (t.Tile / token) * (t.Tile / token), across*across + 1
}
