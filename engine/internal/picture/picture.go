// Package picture reads the PNG, JPEG and WebP files that users show a model.
package picture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/webp"
)

// Limits on one picture. The pixels are those of a phone's camera of 50 megapixels.
const (
	MaxBytes  = 24 << 20
	MaxPixels = 52_000_000
	// MaxSide is JPEG's own. Scaling first widens every row, however narrow, to the tower's size.
	MaxSide = 1<<16 - 1
)

// A Picture is a file whose header has been read.
type Picture struct {
	Width, Height int // once it is upright
	Digest        [sha256.Size]byte

	data   []byte
	format *format
	turn   orientation
}

type format struct {
	name   string
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
	exif   func(data []byte) ([]byte, error)
}

var formats = map[string]*format{
	"\x89PNG":  {"PNG", png.DecodeConfig, png.Decode, exifOfPNG},
	"\xff\xd8": {"JPEG", jpeg.DecodeConfig, jpeg.Decode, exifOfJPEG},
	"RIFF":     {"WebP", webp.DecodeConfig, decodeWebP, exifOfWebP},
}

// Read checks a file's header against the limits. The caller must not change data afterwards.
func Read(data []byte) (*Picture, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the image has %d bytes, over the limit of %d MiB; scale it down, or save it as JPEG", len(data), MaxBytes>>20)
	}
	p := &Picture{data: data}
	for magic, f := range formats {
		if bytes.HasPrefix(data, []byte(magic)) {
			p.format = f
		}
	}
	if p.format == nil {
		return nil, errors.New("the image is not a PNG, JPEG or WebP file; convert it to one of those")
	}
	config, err := p.format.config(bytes.NewReader(data))
	if err != nil {
		return nil, p.unreadable(err)
	}
	if pixels := int64(config.Width) * int64(config.Height); pixels == 0 || pixels > MaxPixels {
		return nil, fmt.Errorf("the image has %d by %d pixels; give one with at most %d million, and at least one", config.Width, config.Height, MaxPixels/1_000_000)
	}
	if max(config.Width, config.Height) > MaxSide {
		return nil, fmt.Errorf("the image has %d by %d pixels; crop it to at most %d a side", config.Width, config.Height, MaxSide)
	}
	exif, err := p.format.exif(data)
	if err != nil {
		return nil, p.unreadable(err)
	}
	p.turn, p.Digest = orientationOf(exif), sha256.Sum256(data)
	p.Width, p.Height = p.turn.size(config.Width, config.Height)
	return p, nil
}

// ErrUnreadable is wrapped by the error for a file that cannot be decoded.
var ErrUnreadable = errors.New("the image cannot be read")

func (p *Picture) unreadable(cause error) error {
	return fmt.Errorf("%w (%w); open it, and save it again as a plain %s file", ErrUnreadable, cause, p.format.name)
}

// Decode returns the pixels, upright, and on white where they are transparent.
func (p *Picture) Decode(ctx context.Context) (*image.RGBA, error) {
	stored, err := p.format.decode(&cancellable{ctx, p.data})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, p.unreadable(err)
	}
	return upright(ctx, stored, p.turn)
}

type cancellable struct {
	ctx  context.Context
	rest []byte
}

func (r *cancellable) Read(buf []byte) (int, error) {
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n := copy(buf, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
