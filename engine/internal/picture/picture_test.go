package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"
)

func mustDecode(t *testing.T, data []byte) *image.RGBA {
	t.Helper()
	p, err := Read(data)
	if err != nil {
		t.Fatal(err)
	}
	pixels, err := p.Decode(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if pixels.Rect != image.Rect(0, 0, p.Width, p.Height) {
		t.Fatalf("the header says %d by %d, and the pixels %v", p.Width, p.Height, pixels.Rect)
	}
	return pixels
}

// files have 16 by 8 pixels, white on the left and black on the right.
func files(t testing.TB) (asPNG, asJPEG []byte) {
	halves := image.NewGray(image.Rect(0, 0, 16, 8))
	for i := range halves.Pix {
		halves.Pix[i] = byte(255 * (1 - i%16/8))
	}
	var p, j bytes.Buffer
	if err := errors.Join(png.Encode(&p, halves), jpeg.Encode(&j, halves, nil)); err != nil {
		t.Fatal(err)
	}
	return p.Bytes(), j.Bytes()
}

func heldUpright(asJPEG []byte) []byte {
	const exif = "\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	return slices.Concat(asJPEG[:2], []byte(exif), asJPEG[2:])
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	_, asJPEG := files(t)
	got := mustDecode(t, append(heldUpright(asJPEG), strings.Repeat("\xff\xda a video follows", 2*maxScans)...))
	if got.Rect.Dy() != 16 || got.RGBAAt(7, 0) != (color.RGBA{255, 255, 255, 255}) || got.RGBAAt(0, 15) != (color.RGBA{A: 255}) {
		t.Errorf("%v, from %v to %v", got.Rect, got.At(7, 0), got.At(0, 15))
	}
}

func TestRefusals(t *testing.T) {
	asPNG, asJPEG := files(t)
	huge, scan := slices.Clone(asJPEG), asJPEG[bytes.Index(asJPEG, []byte{0xff, 0xda}):len(asJPEG)-2]
	copy(huge[bytes.Index(huge, []byte{0xff, 0xc0})+5:], "\x7f\xff\x7f\xff")
	var tall bytes.Buffer
	if err := png.Encode(&tall, image.NewGray(image.Rect(0, 0, 1, MaxSide+1))); err != nil {
		t.Fatal(err)
	}
	for want, data := range map[string][]byte{
		"at most 65535 a side":    tall.Bytes(),
		"not a PNG, JPEG or WebP": []byte("GIF89a"),
		"over the limit of 24":    make([]byte, MaxBytes+1),
		"32767 by 32767 pixels":   huge,
		"over 64 scans":           slices.Concat(asJPEG[:len(asJPEG)-2], bytes.Repeat(scan, maxScans)),
		"as a plain PNG":          asPNG[:len(asPNG)-20],
		"as a plain WebP":         []byte("RIFF"),
	} {
		p, err := Read(data)
		if err == nil {
			_, err = p.Decode(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestDecodingEndsWithItsContext(t *testing.T) {
	asPNG, _ := files(t)
	p, err := Read(asPNG)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Decode(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzPicture(f *testing.F) {
	asPNG, asJPEG := files(f)
	f.Add(asPNG)
	f.Add(heldUpright(asJPEG))
	f.Add([]byte("RIFF\x1e\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x00\x00EXIF\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(data)
		if err != nil || p.Width*p.Height > 1<<16 {
			return
		}
		if pixels, err := p.Decode(t.Context()); err == nil && pixels.Rect != image.Rect(0, 0, p.Width, p.Height) {
			t.Errorf("the header says %d by %d, and the pixels %v", p.Width, p.Height, pixels.Rect)
		}
	})
}
