package picture

import (
	"context"
	"image"
	"image/draw"
	"io"

	"golang.org/x/image/webp"
)

// decodeWebP widens a lossy file's levels, which span 16 to 235 as in video, to those
// of JPEG, which package image assumes.
func decodeWebP(r io.Reader) (image.Image, error) {
	stored, err := webp.Decode(r)
	planes, lossy := stored.(*image.YCbCr)
	if withAlpha, ok := stored.(*image.NYCbCrA); ok {
		planes, lossy = &withAlpha.YCbCr, true
	}
	if lossy {
		widen(planes.Y, 16, 0, 255.0/219)
		widen(planes.Cb, 128, 128, 255.0/224)
		widen(planes.Cr, 128, 128, 255.0/224)
	}
	return stored, err
}

func widen(plane []byte, from, to, factor float64) {
	var levels [256]byte
	for i := range levels {
		levels[i] = byte(min(255, max(0, (float64(i)-from)*factor+to+0.5)))
	}
	for i, level := range plane {
		plane[i] = levels[level]
	}
}

func upright(ctx context.Context, stored image.Image, turn orientation) (*image.RGBA, error) {
	size := stored.Bounds().Size()
	width, height := turn.size(size.X, size.Y)
	out, row := image.NewRGBA(image.Rect(0, 0, width, height)), image.NewRGBA(image.Rect(0, 0, size.X, 1))
	for y := range size.Y {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		draw.Draw(row, row.Rect, stored, stored.Bounds().Min.Add(image.Pt(0, y)), draw.Src)
		for x := range size.X {
			p := row.Pix[4*x:][:4]
			white := 255 - p[3] // the colours are premultiplied
			*(*[4]byte)(out.Pix[out.PixOffset(turn.place(x, y, size)):]) = [4]byte{p[0] + white, p[1] + white, p[2] + white, 255}
		}
	}
	return out, nil
}
