package datatypes

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
	"github.com/goclust/goclust/ranks"
)

// packedAt returns n bytes from position in a buffer of size bytes, which is the parameter so named.
func packedAt(buf abi.Address, parameter string, size, position, n int) (ranks.View, error) {
	switch {
	case size < 0:
		return ranks.View{}, object.Errorf(abi.ErrArg, "%s is %d, and cannot be negative", parameter, size)
	case position < 0:
		return ranks.View{}, object.Errorf(abi.ErrArg, "position is %d, and cannot be negative", position)
	case n == 0:
		return ranks.View{}, nil
	case buf == 0:
		return ranks.View{}, object.Null("the packed buffer")
	case n > size-position:
		return ranks.View{}, object.Errorf(abi.ErrTruncate, "%s is %d, but the elements take %d bytes from position %d", parameter, size, n, position)
	}
	return object.Memory[byte](buf.Plus(position), n)
}

// plainRuns returns the elements and their packed bytes, if all is in order and each is one
// run in the host's memory. Programs pack scalars one by one, for which Views are slow.
func plainRuns(buf abi.Address, count int, t *object.Datatype, packedBuf abi.Address, size, position int) (elements, packed []byte) {
	n := t.PlainSize(buf, count)
	if n <= 0 || int(packedBuf) <= 0 || position < 0 || position > size || n > size-position || !object.OnlyHost() {
		return nil, nil
	}
	return abi.Slice[byte](buf, n), abi.Slice[byte](packedBuf.Plus(position), n)
}

func mpiPack(call *object.Call, inbuf abi.Address, count int, t *object.Datatype, outbuf abi.Address, size, position int, _ *object.Comm) (int, error) {
	if elements, packed := plainRuns(inbuf, count, t, outbuf, size, position); packed != nil {
		return position + copy(packed, elements), nil
	}
	elements, err := t.View(inbuf, count)
	if err != nil {
		return 0, err
	}
	n := count * t.Size
	packed, err := packedAt(outbuf, "outsize", size, position, n)
	if err != nil {
		return 0, err
	}
	return position + n, object.Copy(call.Context(), packed, elements)
}

func mpiUnpack(call *object.Call, inbuf abi.Address, size, position int, outbuf abi.Address, count int, t *object.Datatype, _ *object.Comm) (int, error) {
	if elements, packed := plainRuns(outbuf, count, t, inbuf, size, position); packed != nil {
		return position + copy(elements, packed), nil
	}
	elements, err := t.View(outbuf, count)
	if err != nil {
		return 0, err
	}
	n := count * t.Size
	packed, err := packedAt(inbuf, "insize", size, position, n)
	if err != nil {
		return 0, err
	}
	return position + n, object.Copy(call.Context(), elements, packed)
}

func packedSize(parameter string, count int, t *object.Datatype) (int, error) {
	if err := checkCount(parameter, count); err != nil {
		return 0, err
	}
	size := typemap.Times(count, t.Size)
	if size > typemap.MaxBytes {
		return 0, object.Errorf(abi.ErrCount, "%s is %d: %w", parameter, count, typemap.ErrTooLarge)
	}
	return size, nil
}

func mpiPackSize(_ *object.Call, count int, t *object.Datatype, _ *object.Comm) (int, error) {
	if err := t.Check(count); err != nil {
		return 0, err
	}
	return packedSize("incount", count, t)
}
