package modelfile

import (
	"cmp"
	"fmt"
	"slices"
)

// Extent is the place of a tensor in its file.
type Extent struct {
	Name         string
	Offset, Size int64
}

// CheckExtents makes sure that tensors lie inside a file of the given size and
// share no bytes, so that loading them takes no more memory than the file has.
// It sorts extents, whose ends must not overflow.
func CheckExtents(extents []Extent, size int64) error {
	slices.SortFunc(extents, func(a, b Extent) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	var last Extent
	for _, e := range extents {
		if e.Offset < last.Offset+last.Size {
			return fmt.Errorf("tensors %.80q and %.80q overlap; the file is damaged, so download it again", last.Name, e.Name)
		}
		last = e
	}
	if end := last.Offset + last.Size; end > size {
		return fmt.Errorf("truncated: it has %d bytes and its tensors need %d; download it again", size, end)
	}
	return nil
}
