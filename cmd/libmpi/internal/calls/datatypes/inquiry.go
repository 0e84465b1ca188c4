package datatypes

import (
	"cmp"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiTypeSize(_ *object.Call, t *object.Datatype) int { return t.Size }

func mpiTypeSizeX(call *object.Call, t *object.Datatype) int { return mpiTypeSize(call, t) }

func mpiTypeGetExtent(_ *object.Call, t *object.Datatype) (lowerBound, extent int) {
	return t.LowerBound, t.Extent
}

func mpiTypeGetExtentX(call *object.Call, t *object.Datatype) (lowerBound, extent int) {
	return mpiTypeGetExtent(call, t)
}

func mpiTypeGetTrueExtent(_ *object.Call, t *object.Datatype) (lowerBound, extent int) {
	return t.TrueLowerBound, t.TrueExtent
}

func mpiTypeGetTrueExtentX(call *object.Call, t *object.Datatype) (lowerBound, extent int) {
	return mpiTypeGetTrueExtent(call, t)
}

func mpiTypeExtent(_ *object.Call, t *object.Datatype) int { return t.Extent }

func mpiTypeLb(_ *object.Call, t *object.Datatype) int { return t.LowerBound }

func mpiTypeUb(_ *object.Call, t *object.Datatype) int { return t.UpperBound() }

func mpiTypeGetName(call *object.Call, t *object.Datatype, name abi.Address) (int, error) {
	text := "MPI_DATATYPE_NULL"
	if t != nil {
		text = t.Name()
	} else if h := call.Handle(0); h != abi.DatatypeNull {
		return 0, object.Datatypes.Invalid("datatype", h)
	}
	return name.SetText(text, abi.MaxObjectName), nil
}

func mpiTypeSetName(_ *object.Call, t *object.Datatype, name string) {
	t.SetName(strings.TrimRight(name, " "))
}

// checkForm refuses a plain call for a type whose recipe it could not return.
func checkForm(call *object.Call, t *object.Datatype) error {
	if len(t.Recipe.Counts) > 0 && !call.Large() {
		return object.Errorf(abi.ErrType, "the datatype was made with large counts; call %s_c", call.Name())
	}
	return nil
}

func mpiTypeGetEnvelope(call *object.Call, t *object.Datatype) (integers, addresses, counts, types, combiner int, err error) {
	r := &t.Recipe
	return len(r.Integers), len(r.Addresses), len(r.Counts), len(r.Types), r.Combiner, checkForm(call, t)
}

func mpiTypeGetContents(call *object.Call, t *object.Datatype, maxIntegers, maxAddresses, maxCounts, maxTypes int,
	integers, addresses, counts abi.Ints, types abi.Array[abi.Handle],
) error {
	r := &t.Recipe
	if r.Combiner == abi.CombinerNamed {
		return object.Errorf(abi.ErrType, "datatype %s is predefined, and has no contents; check its combiner with MPI_Type_get_envelope", t.Name())
	}
	err := cmp.Or(checkForm(call, t),
		checkRoom("integers", integers.Address, maxIntegers, len(r.Integers)),
		checkRoom("addresses", addresses.Address, maxAddresses, len(r.Addresses)),
		checkRoom("large_counts", counts.Address, maxCounts, len(r.Counts)),
		checkRoom("datatypes", types.Address, maxTypes, len(r.Types)))
	if err != nil {
		return err
	}
	integers.Store(r.Integers)
	addresses.Store(r.Addresses)
	counts.Store(r.Counts)
	for i, part := range r.Types {
		if !part.Permanent { // the program frees what it is given
			part = twin(part, &part.Recipe)
		}
		types.First(len(r.Types))[i] = part.Handle
	}
	return nil
}

func checkRoom(parameter string, array abi.Address, room, needed int) error {
	switch {
	case needed == 0:
		return nil
	case room < needed:
		return object.Errorf(abi.ErrOther, "max_%s is %d, but MPI_Type_get_envelope says that there are %d", parameter, room, needed)
	case array == 0:
		return object.Null(parameter)
	}
	return nil
}
