package collective

import (
	"fmt"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// buffer is count elements of the program.
type buffer struct {
	address  abi.Address
	count    int
	datatype *object.Datatype
}

// args names the parameters that give a buffer.
type args struct{ buf, count, displs, datatype string }

var (
	bcastArgs   = args{"buffer", "count", "", "datatype"}
	operandArgs = args{"sendbuf", "count", "", "datatype"}
	resultArgs  = args{"recvbuf", "count", "", "datatype"}
	sendArgs    = args{"sendbuf", "sendcount", "", "sendtype"}
	recvArgs    = args{"recvbuf", "recvcount", "", "recvtype"}
	sendVArgs   = args{"sendbuf", "sendcounts", "displs", "sendtype"}
	recvVArgs   = args{"recvbuf", "recvcounts", "displs", "recvtype"}
	sendAllArgs = args{"sendbuf", "sendcounts", "sdispls", "sendtype"}
	recvAllArgs = args{"recvbuf", "recvcounts", "rdispls", "recvtype"}
)

// view sets v, which is empty, to the packed bytes of so many buffers like b, one after
// another. To return a View from each function would double a short collective's time.
func (b buffer) view(v *ranks.View, named *args, times int) (err error) {
	if err := checkCount(named.count, b.count); err != nil || b.count == 0 {
		return err
	}
	if n := b.datatype.PlainSize(b.address, b.count*times); n >= 0 && object.OnlyHost() {
		*v = ranks.ViewOfBytes(abi.Slice[byte](b.address, n))
		return nil
	}
	if *v, err = b.datatype.View(b.address, b.count*times); err != nil {
		return b.explain(named, err)
	}
	return nil
}

// explain names the parameter that an error of Datatype.View is about.
func (b buffer) explain(named *args, err error) error {
	switch {
	case b.datatype == nil:
		return noDatatype(named.datatype)
	case b.address == abi.InPlace:
		return misplaced(named.buf)
	}
	return fmt.Errorf("%s, with its %s: %w", named.buf, named.datatype, err)
}

// bytes is for a buffer that view has accepted.
func (b buffer) bytes() int {
	if b.count == 0 {
		return 0
	}
	return b.count * b.datatype.Size
}

func (b buffer) at(address abi.Address) buffer { return buffer{address, b.count, b.datatype} }

// block returns the buffer that follows i like b, which view has accepted.
func (b buffer) block(i int) buffer {
	if b.count == 0 {
		return b
	}
	return b.at(b.address.Plus(i * b.count * b.datatype.Extent))
}

func (b buffer) isAliasedBy(other abi.Address) bool {
	return b.address == other && other != abi.Bottom && b.bytes() > 0
}
