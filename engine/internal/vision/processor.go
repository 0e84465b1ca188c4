// Package vision turns a picture into the vectors that stand for it in a prompt. It sizes
// and cuts the picture as the model's processor in transformers does, and runs the tower.
// Package models says what each family's are.
package vision

import (
	"context"
	"fmt"
	"image"
	"strings"
)

// A Processor makes tiles of a picture, and patches of those.
type Processor struct {
	Sizing Sizing
	Filter Filter
	// A patch is Patch pixels square, and a token Merge patches square.
	Patch, Merge int
	// Mean and Deviation are for values from 0 to 1.
	Mean, Deviation [3]float32
	// ChannelsLast says that a patch lists whole pixels, and not first all its red.
	ChannelsLast bool
	Marks        Marks
}

// Marks are the spellings of the tokens that show an image in a prompt.
type Marks struct {
	// A template writes Placeholder for an image, between Before and After.
	Before, Placeholder, After string
	// That becomes a Token for each vector, between Open and Close.
	Open, Token, Close string
	// Spare, if set, stands for a Token that some files' vocabularies lack.
	Spare string
	// Tile, if set, is the format of what opens each tile of a grid, by its row and column.
	Tile string
}

// A Grid is the tokens of each of an image's tiles.
type Grid struct{ Tiles, Rows, Columns int }

func (p *Processor) layOut(width, height int) (layout, error) {
	if _, native := p.Sizing.(Native); native && max(width, height) > mostNativeAspect*min(width, height) {
		return layout{}, fmt.Errorf("the image is %d by %d pixels, and this model takes none that is over %d times as long as wide; crop it", width, height, mostNativeAspect)
	}
	return p.Sizing.layOut(image.Pt(width, height), p.Patch*p.Merge), nil
}

func (p *Processor) gridOf(l layout) Grid {
	return Grid{l.tiles(), l.tile.Y / (p.Patch * p.Merge), l.tile.X / (p.Patch * p.Merge)}
}

// Grid returns that of a picture of some pixels.
func (p *Processor) Grid(width, height int) (Grid, error) {
	l, err := p.layOut(width, height)
	return p.gridOf(l), err
}

// Placeholder returns what the family's template writes for an image.
func (p *Processor) Placeholder() string { return p.Marks.Placeholder }

// Frame returns what the template writes around that.
func (p *Processor) Frame() (before, after string) { return p.Marks.Before, p.Marks.After }

// Spell returns what takes the placeholder's place, for a picture of some pixels.
func (p *Processor) Spell(width, height int) (string, error) {
	l, err := p.layOut(width, height)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	grid := p.gridOf(l)
	tokens := strings.Repeat(p.Marks.Token, grid.Rows*grid.Columns)
	for row := range l.grid.Y {
		for column := range l.grid.X {
			fmt.Fprintf(&text, p.Marks.Tile, row+1, column+1)
			text.WriteString(tokens)
		}
		text.WriteByte('\n')
	}
	if l.grid.Y > 0 {
		text.WriteByte('\n')
	}
	return text.String() + p.Marks.Open + tokens + p.Marks.Close, nil
}

// Tiles returns those of a picture, in the order of their tokens.
func (p *Processor) Tiles(ctx context.Context, picture *image.RGBA) (tiles []*image.RGBA, _ error) {
	l, err := p.layOut(picture.Rect.Dx(), picture.Rect.Dy())
	for i := 0; i < len(l.steps) && err == nil; i++ {
		picture, err = p.Filter.resize(ctx, picture, l.steps[i])
	}
	if err != nil {
		return nil, err
	}
	for i := range l.grid.X * l.grid.Y {
		corner := picture.Rect.Min.Add(image.Pt(i%l.grid.X*l.tile.X, i/l.grid.X*l.tile.Y))
		tiles = append(tiles, picture.SubImage(image.Rectangle{Min: corner, Max: corner.Add(l.tile)}).(*image.RGBA))
	}
	picture, err = p.Filter.resize(ctx, picture, l.tile)
	return append(tiles, picture), err
}

// PatchWidth returns the numbers in a patch.
func (p *Processor) PatchWidth() int { return 3 * p.Patch * p.Patch }

// patches returns the whole ones of a tile, row by row.
func (p *Processor) patches(tile *image.RGBA) []float32 {
	width, height := tile.Rect.Dx()/p.Patch*p.Patch, tile.Rect.Dy()/p.Patch*p.Patch
	pixelStep, channelStep := 1, p.Patch*p.Patch
	if p.ChannelsLast {
		pixelStep, channelStep = 3, 1
	}
	all := make([]float32, 3*width*height)
	for y := range height {
		for x := range width {
			at := (y/p.Patch*(width/p.Patch)+x/p.Patch)*p.PatchWidth() + (y%p.Patch*p.Patch+x%p.Patch)*pixelStep
			for c, value := range tile.Pix[y*tile.Stride+4*x:][:3] {
				all[at+c*channelStep] = (float32(value) - 255*p.Mean[c]) / (255 * p.Deviation[c])
			}
		}
	}
	return all
}
