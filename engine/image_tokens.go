package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/picture"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/vision"
)

// An imageError says that a request would do without its images.
type imageError struct{ error }

func (e imageError) Unwrap() []error { return []error{ErrImage, e.error} }

// showImages returns what a predictor must be told of a request's images.
func (m *Model) showImages(ctx context.Context, r *Request, tokens []int32) (_ []batch.Image, see func(image int) ([]float32, error), _ error) {
	if len(r.Images) == 0 {
		return nil, nil, nil
	}
	images, pictures, err := m.findImages(tokens, r.Images)
	if err != nil {
		return nil, nil, imageError{err}
	}
	return images, func(i int) ([]float32, error) { return m.seer.see(ctx, pictures[i], r.CacheSalt) }, nil
}

// findImages returns where a request's images lie among its tokens. It reads only their headers.
func (m *Model) findImages(tokens []int32, given []Image) (images []batch.Image, pictures []*picture.Picture, _ error) {
	if m.seer == nil {
		return nil, nil, m.blind
	}
	s, at := m.seer, 0
	for i, image := range given {
		p, err := picture.Read(image.Data)
		var grid vision.Grid
		if err == nil {
			grid, err = s.Grid(p.Width, p.Height)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("image %d: %w", i+1, err)
		}
		found := batch.Image{Digest: p.Digest, Columns: grid.Columns, Mutual: s.Mutual, Filler: s.Filler}
		for range grid.Tiles {
			first := at + slices.Index(tokens[at:], s.token)
			tile := interval.Range{Lo: first, Hi: first + grid.Rows*grid.Columns}
			if first < at || tile.Hi > len(tokens) || slices.ContainsFunc(tokens[tile.Lo:tile.Hi], func(id int32) bool { return id != s.token }) {
				return nil, nil, fmt.Errorf("the prompt lacks the tokens of image %d; %s", i+1, howToShowImages)
			}
			found.Tiles, at = append(found.Tiles, tile), tile.Hi
		}
		images, pictures = append(images, found), append(pictures, p)
	}
	if slices.Contains(tokens[at:], s.token) {
		return nil, nil, fmt.Errorf("the prompt has more of the token %s than its images take; %s", s.Marks.Token, howToShowImages)
	}
	return images, pictures, nil
}

const howToShowImages = "take Tokens from Template.Encode, and Images from Template.Images"
