package object

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Datatype says where the values of an element lie.
type Datatype struct {
	Handle abi.Handle

	Size, Extent int // in bytes: of its values, and from one element to the next

	Attributes Attributes
}

func init() {
	for h := range abi.Names {
		if size := int(h >> 8 & 0xff); h>>24 == 0x4c {
			Datatypes.Predefine(h, &Datatype{Handle: h, Size: size, Extent: size})
		}
	}
}

// View returns the bytes of count elements at buf. It refuses a nil t and a negative count.
func (t *Datatype) View(buf abi.Address, count int) (ranks.View, error) {
	if t == nil {
		return ranks.View{}, Errorf(abi.ErrType, "the datatype is null, or has been freed")
	}
	if count < 0 {
		return ranks.View{}, Errorf(abi.ErrCount, "the count is %d", count)
	}
	return Memory[byte](buf, count*t.Size)
}
