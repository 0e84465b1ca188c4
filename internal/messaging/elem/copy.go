package elem

import "github.com/goclust/goclust/internal/messaging/layout"

// From 1 MiB, Go's copy may write past the caches. That is a third slower until
// the data outgrows them, so up to CachedCopy it goes in pieces.
const (
	CopyPiece  = 512 << 10
	CachedCopy = 8 << 20
)

// CopyBytes is copy, for slices of one length.
func CopyBytes(dst, src []byte) {
	if len(src) > CopyPiece && len(src) <= CachedCopy && !Overlap(dst, src) {
		for ; len(src) > CopyPiece; dst, src = dst[CopyPiece:], src[CopyPiece:] {
			copy(dst, src[:CopyPiece])
		}
	}
	copy(dst, src)
}

// Copy is copy for buffers of one length, wherever and however they lie.
func Copy(dst, src Span) error {
	switch {
	case len(src.Bytes) == 0:
		return nil
	case dst.Layout != nil || src.Layout != nil:
		return copyChosen(dst, src)
	case dst.GPU == nil && src.GPU == nil:
		copy(dst.Bytes, src.Bytes)
		return nil
	case src.GPU == nil:
		return dst.GPU.Upload(dst.Bytes, src.Bytes)
	case dst.GPU == nil:
		return src.GPU.Download(dst.Bytes, src.Bytes)
	case dst.GPU.Device == src.GPU.Device:
		return dst.GPU.Move(dst.Bytes, src.Bytes)
	}
	return copyThroughHost(dst, src, hostPiece)
}

// hostPiece is how much goes from one GPU to another at a time.
const hostPiece = 8 << 20

func copyChosen(dst, src Span) error {
	switch {
	case Share(dst, src):
		return copyThroughHost(dst, src, src.Size())
	case dst.GPU == nil && src.GPU == nil:
		layout.Copy(dst.Bytes, dst.Layout, src.Bytes, src.Layout)
		return nil
	case dst.GPU != nil && src.GPU != nil && dst.GPU.Device == src.GPU.Device:
		return dst.GPU.Rearrange(dst, src)
	case dst.GPU == nil && dst.Layout == nil:
		return src.Pack(dst.Bytes, 0)
	case src.GPU == nil && src.Layout == nil:
		return dst.Unpack(0, src.Bytes)
	}
	return copyThroughHost(dst, src, hostPiece)
}

func copyThroughHost(dst, src Span, atOnce int) error {
	size := src.Size()
	piece := make([]byte, min(size, atOnce))
	for at := 0; at < size; at += len(piece) {
		piece = piece[:min(len(piece), size-at)]
		if err := src.Pack(piece, at); err != nil {
			return err
		}
		if err := dst.Unpack(at, piece); err != nil {
			return err
		}
	}
	return nil
}
