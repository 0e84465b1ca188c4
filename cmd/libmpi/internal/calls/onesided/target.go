package onesided

import (
	"math/bits"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// target is the bytes of a rank's part that an access names.
type target struct {
	rank, offset int
	size         int           // 0 if there is nothing to do
	bytes        ranks.Pattern // from the start of the part
}

// maxOffset is beyond any memory, and cannot overflow when a datatype's bounds are added.
const maxOffset = 1 << 58

// aim checks the target of an access, and its epoch.
func (w *state) aim(t *target, rank, disp, count int, datatype *object.Datatype) error {
	bytes, err := datatype.Pattern(count)
	if err != nil || rank == abi.ProcNull {
		return err
	}
	if err := w.checkRank("target_rank", rank); err != nil {
		return err
	}
	if disp < 0 && w.Flavor != abi.WinFlavorDynamic {
		return object.Errorf(abi.ErrDisp, "target_disp is %d, and cannot be negative", disp)
	}
	if err := w.admit(rank); err != nil || bytes.Len() == 0 {
		return err
	}
	theirs := w.parts[rank]
	overflow, offset := bits.Mul64(uint64(disp), uint64(theirs.DispUnit))
	t.bytes = bytes.Shift(int(offset))
	start, end := t.bytes.Bounds()
	if w.Flavor == abi.WinFlavorDynamic {
		if start <= 0 || end <= start || end > maxOffset {
			return object.Errorf(abi.ErrRmaRange, "target_disp is %#x, where no memory can be attached; in a dynamic window give an address from the target's MPI_Get_address", disp)
		}
	} else if overflow != 0 || offset > maxOffset || start < 0 || end > theirs.Bytes {
		start, end = bytes.Bounds()
		return object.Errorf(abi.ErrRmaRange, "bytes %d up to %d from target_disp %d lie outside the window of rank %d, which has %d bytes and a disp_unit of %d",
			start, end, disp, rank, theirs.Bytes, theirs.DispUnit)
	}
	t.rank, t.offset, t.size = rank, start, bytes.Len()
	return nil
}

// plain reports whether t is one run of bytes, from its offset on.
func (t *target) plain() bool { return t.bytes.Contiguous() }

// place returns the first size bytes of t.
func (w *state) place(t *target, size int) window.Place {
	all := w.memory.Part(t.rank).Select(t.bytes)
	if size < t.size {
		return all.Slice(0, size)
	}
	return all
}

// checkRoom refuses to move more bytes than their destination describes.
func checkRoom(from string, size int, to string, room int) error {
	if size > room {
		return truncated(from, size, to, room)
	}
	return nil
}

func truncated(from string, size int, to string, room int) error {
	return object.Errorf(abi.ErrTruncate, "the %s has %d bytes, but the %s room for %d; make their counts and datatypes agree", from, size, to, room)
}
