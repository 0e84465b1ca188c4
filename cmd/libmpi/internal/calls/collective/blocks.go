package collective

import (
	"fmt"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// blocks is the arguments of a v or w form, which give a buffer for each peer.
type blocks struct {
	address        abi.Address
	counts, displs abi.Ints
	datatype       *object.Datatype

	mixed bool // in a w form, each has a datatype, and displacements count bytes
	types abi.Array[abi.Handle]
}

// block returns the buffer for a peer, once check has passed.
func (b *blocks) block(peer int) buffer {
	switch count := b.counts.At(peer); {
	case count == 0:
		return buffer{}
	case b.mixed:
		return buffer{b.address.Plus(b.displs.At(peer)), count, b.datatypeOf(peer)}
	default:
		return buffer{b.address.Plus(b.displs.At(peer) * b.datatype.Extent), count, b.datatype}
	}
}

func (b *blocks) datatypeOf(peer int) *object.Datatype {
	if b.mixed {
		return object.Datatypes.Find(b.types.First(peer + 1)[peer])
	}
	return b.datatype
}

// check refuses what would make block fail, or lead nowhere.
func (b *blocks) check(named *args, peers int) error {
	switch err := checkCounts(named.count, b.counts, peers); {
	case err != nil:
		return err
	case b.displs.Address == 0:
		return object.Null(named.displs)
	case b.mixed && b.types.Address == 0:
		return object.Null(named.datatype + "s")
	case b.address == abi.InPlace:
		return misplaced(named.buf)
	}
	for peer := range peers {
		if b.counts.At(peer) == 0 {
			continue
		}
		t := b.datatypeOf(peer)
		if t == nil && b.mixed {
			return noDatatype(fmt.Sprintf("%ss[%d]", named.datatype, peer))
		}
		if err := t.Check(0); err != nil {
			return buffer{b.address, 0, t}.explain(named, err)
		}
		if b.mixed {
			continue
		}
		if b.address == 0 && t.Size > 0 && t.TrueLowerBound == 0 {
			return object.Errorf(abi.ErrBuffer, "%s is a null pointer, but %s[%d] is %d", named.buf, named.count, peer, b.counts.At(peer))
		}
		break // the rest have the same datatype
	}
	return nil
}
