package window

import (
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/messaging/elem"
)

var pieces = sync.Pool{New: func() any { return new([]byte) }}

// borrowPiece returns size bytes that start on a word, to be put back in pieces.
func borrowPiece(size int) *[]byte {
	room := pieces.Get().(*[]byte)
	*room = slices.Grow((*room)[:0], padded(size))[:size]
	return room
}

// gpuPiece is how much of a GPU's buffer comes to the host at once.
const gpuPiece = 1 << 20

// inPieces hands apply the elements of src, in the host's memory and with no gaps,
// and how many of its bytes came before them.
func inPieces(src *elem.Span, apply func(skip int, piece []byte) error) error {
	if src.GPU == nil && src.Layout == nil {
		return apply(0, src.Bytes)
	}
	size, most := src.Size(), fit(src.Type, maxOperand)
	if src.GPU != nil {
		most = fit(src.Type, gpuPiece)
	}
	room := borrowPiece(min(size, most))
	defer pieces.Put(room)
	for skip := 0; skip < size; skip += most {
		piece := (*room)[:min(most, size-skip)]
		if err := src.Pack(piece, skip); err != nil {
			return err
		}
		if err := apply(skip, piece); err != nil {
			return err
		}
	}
	return nil
}
