package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// blocks says where each neighbour's part of a buffer lies.
type blocks struct {
	buf      abi.Address
	datatype *object.Datatype

	count, stride int // in elements, if all are alike

	listed         bool
	counts, starts abi.Ints

	typed     bool // starts are then in bytes
	datatypes abi.Array[abi.Handle]
}

// whole gives every neighbour the same block.
func whole(buf abi.Address, count int, datatype *object.Datatype) *blocks {
	return &blocks{buf: buf, datatype: datatype, count: count}
}

func even(buf abi.Address, count int, datatype *object.Datatype) *blocks {
	return &blocks{buf: buf, datatype: datatype, count: count, stride: count}
}

func varied(buf abi.Address, counts, starts abi.Ints, datatype *object.Datatype) *blocks {
	return &blocks{buf: buf, datatype: datatype, listed: true, counts: counts, starts: starts}
}

func mixed(buf abi.Address, counts, starts abi.Ints, datatypes abi.Array[abi.Handle]) *blocks {
	return &blocks{buf: buf, listed: true, counts: counts, starts: starts, typed: true, datatypes: datatypes}
}

// check refuses null arrays for n neighbours. side is "send" or "receive".
func (b *blocks) check(side string, n int) error {
	if n > 0 && (b.listed && min(b.counts.Address, b.starts.Address) == 0 || b.typed && b.datatypes.Address == 0) {
		return object.Null("an array that describes the blocks to " + side)
	}
	return nil
}

// view returns block i.
func (b *blocks) view(i int) (ranks.View, error) {
	count, start, datatype := b.count, i*b.stride, b.datatype
	if b.listed {
		count, start = b.counts.At(i), b.starts.At(i)
	}
	if count == 0 {
		return ranks.View{}, nil
	}
	switch {
	case b.typed:
		datatype = object.Datatypes.Find(b.datatypes.First(i + 1)[i])
	case datatype != nil:
		start *= datatype.Extent
	}
	if b.buf == abi.InPlace {
		return ranks.View{}, errInPlace
	}
	return datatype.View(b.buf.Plus(start), count)
}

var errInPlace = object.Errorf(abi.ErrBuffer, "a buffer is MPI_IN_PLACE, which no neighbourhood collective takes; give two separate ones")
