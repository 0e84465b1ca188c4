package datatypes

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
	"github.com/goclust/goclust/ranks"
)

func checkRepresentation(datarep string) error {
	if datarep != "external32" {
		return object.Errorf(abi.ErrUnsupportedDatarep, "datarep is %q; give \"external32\"", datarep)
	}
	return nil
}

func mpiPackExternalSize(_ *object.Call, datarep string, count int, t *object.Datatype) (int, error) {
	if err := checkRepresentation(datarep); err != nil {
		return 0, err
	}
	size, err := packedSize("incount", count, t)
	return t.Signature.ExternalSize(size), err
}

// externalPiece is about how many bytes are converted at a time, in the host's memory.
const externalPiece = 1 << 20

// convert copies between elements and external32, and returns the position after that.
func convert(call *object.Call, datarep string, buf abi.Address, count int, t *object.Datatype, packedBuf abi.Address, size, position int, export bool) (int, error) {
	if err := checkRepresentation(datarep); err != nil {
		return 0, err
	}
	elements, err := t.View(buf, count)
	if err != nil {
		return 0, err
	}
	parameter, s := "insize", t.Signature
	if export {
		parameter = "outsize"
	}
	packed, err := packedAt(packedBuf, parameter, size, position, s.ExternalSize(elements.Len()))
	if err != nil || packed.Len() == 0 {
		return position, err
	}
	piece := min((externalPiece/s.Size()+1)*s.Size(), elements.Len())
	native, external := make([]byte, piece), make([]byte, s.ExternalSize(piece))
	ctx := call.Context()
	for at := 0; at < elements.Len() && err == nil; at += piece {
		end := min(at+piece, elements.Len())
		native, external = native[:end-at], external[:s.ExternalSize(end-at)]
		theirNative, theirExternal := elements.Slice(at, end), packed.Slice(s.ExternalSize(at), s.ExternalSize(end))
		if export {
			err = exportPiece(ctx, s, theirExternal, theirNative, external, native)
		} else {
			err = importPiece(ctx, s, theirNative, theirExternal, native, external)
		}
	}
	return position + packed.Len(), err
}

func exportPiece(ctx context.Context, s *typemap.Signature, dst, src ranks.View, external, native []byte) error {
	if err := object.Copy(ctx, ranks.ViewOf(native), src); err != nil {
		return err
	}
	if err := s.Export(external, native); err != nil {
		return object.Errorf(abi.ErrConversion, "%w; use a type of fixed size, such as MPI_INT64_T", err)
	}
	return object.Copy(ctx, dst, ranks.ViewOf(external))
}

func importPiece(ctx context.Context, s *typemap.Signature, dst, src ranks.View, native, external []byte) error {
	if err := object.Copy(ctx, ranks.ViewOf(external), src); err != nil {
		return err
	}
	s.Import(native, external)
	return object.Copy(ctx, dst, ranks.ViewOf(native))
}

func mpiPackExternal(call *object.Call, datarep string, inbuf abi.Address, count int, t *object.Datatype, outbuf abi.Address, size, position int) (int, error) {
	return convert(call, datarep, inbuf, count, t, outbuf, size, position, true)
}

func mpiUnpackExternal(call *object.Call, datarep string, inbuf abi.Address, size, position int, outbuf abi.Address, count int, t *object.Datatype) (int, error) {
	return convert(call, datarep, outbuf, count, t, inbuf, size, position, false)
}
