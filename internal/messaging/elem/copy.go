package elem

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

// Copy is copy for buffers of one length, wherever they lie.
func Copy(dst, src Span) error {
	switch {
	case len(src.Bytes) == 0:
		return nil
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
	piece := make([]byte, min(len(src.Bytes), 8<<20))
	for at := 0; at < len(src.Bytes); at += len(piece) {
		piece = piece[:min(len(piece), len(src.Bytes)-at)]
		if err := src.GPU.Download(piece, src.Bytes[at:][:len(piece)]); err != nil {
			return err
		}
		if err := dst.GPU.Upload(dst.Bytes[at:][:len(piece)], piece); err != nil {
			return err
		}
	}
	return nil
}
