package datatypes

import (
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiTypeGetValueIndex(_ *object.Call, value, index *object.Datatype) *object.Datatype {
	return object.PairOf(value, index)
}

var sizedTypes = map[int][]abi.Handle{
	abi.TypeclassInteger: {abi.DatatypeInteger1, abi.DatatypeInteger2, abi.DatatypeInteger4, abi.DatatypeInteger8, abi.DatatypeInteger16},
	abi.TypeclassReal:    {abi.DatatypeReal2, abi.DatatypeReal4, abi.DatatypeReal8, abi.DatatypeReal16},
	abi.TypeclassComplex: {abi.DatatypeComplex4, abi.DatatypeComplex8, abi.DatatypeComplex16, abi.DatatypeComplex32},
}

func mpiTypeMatchSize(_ *object.Call, class, size int) (*object.Datatype, error) {
	if sizedTypes[class] == nil {
		return nil, object.Errorf(abi.ErrArg, "typeclass is %d; give MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL or MPI_TYPECLASS_COMPLEX", class)
	}
	var sizes []int
	for _, h := range sizedTypes[class] {
		t := object.Datatypes.Find(h)
		if t.Size == size {
			return t, nil
		}
		sizes = append(sizes, t.Size)
	}
	return nil, object.Errorf(abi.ErrArg, "size is %d, and the types of that class have the sizes %v", size, sizes)
}

// kind is one of Fortran's, with its decimal precision and range of exponents.
type kind struct {
	precision, exponents int
	handle               abi.Handle
}

// kinds are in the order in which gfortran's SELECTED_INT_KIND and SELECTED_REAL_KIND
// try them. On arm64 a long double is binary128, which fits either of the last two.
var kinds = map[int][]kind{
	abi.CombinerF90Integer: {
		{0, 2, abi.DatatypeInteger1}, {0, 4, abi.DatatypeInteger2}, {0, 9, abi.DatatypeInteger4},
		{0, 18, abi.DatatypeInteger8}, {0, 38, abi.DatatypeInteger16},
	},
	abi.CombinerF90Real: {
		{6, 37, abi.DatatypeReal4}, {15, 307, abi.DatatypeReal8},
		{18, 4931, abi.DatatypeLongDouble}, {33, 4931, abi.DatatypeReal16},
	},
	abi.CombinerF90Complex: {
		{6, 37, abi.DatatypeComplex8}, {15, 307, abi.DatatypeComplex16},
		{18, 4931, abi.DatatypeCLongDoubleComplex}, {33, 4931, abi.DatatypeComplex32},
	},
}

// selected holds the types that have been asked for, since the same arguments must give
// the same handle.
var selected = struct {
	sync.Mutex
	types map[[3]int]*object.Datatype
}{types: map[[3]int]*object.Datatype{}}

// selectKind returns the permanent type that is at least as good as was asked, or nil.
func selectKind(combiner, precision, exponents int, arguments ...int) *object.Datatype {
	selected.Lock()
	defer selected.Unlock()
	key := [3]int{combiner, precision, exponents}
	for _, k := range kinds[combiner] {
		if selected.types[key] == nil && k.precision >= precision && k.exponents >= exponents {
			t := twin(object.Datatypes.Find(k.handle), &object.Recipe{Combiner: combiner, Integers: arguments})
			t.Permanent = true
			selected.types[key] = t
		}
	}
	return selected.types[key]
}

func mpiTypeCreateF90Integer(_ *object.Call, r int) (*object.Datatype, error) {
	if t := selectKind(abi.CombinerF90Integer, 0, r, r); t != nil {
		return t, nil
	}
	return nil, object.Errorf(abi.ErrOther, "r is %d, and no integer has more than 38 digits", r)
}

func selectFloat(combiner, p, r int) (*object.Datatype, error) {
	if p == abi.Undefined && r == abi.Undefined {
		return nil, object.Errorf(abi.ErrArg, "p and r are both MPI_UNDEFINED; give at least one")
	}
	if t := selectKind(combiner, p, r, p, r); t != nil {
		return t, nil
	}
	return nil, object.Errorf(abi.ErrOther, "p is %d and r is %d, and no real has more than 33 digits or a range over 4931", p, r)
}

func mpiTypeCreateF90Real(_ *object.Call, p, r int) (*object.Datatype, error) {
	return selectFloat(abi.CombinerF90Real, p, r)
}

func mpiTypeCreateF90Complex(_ *object.Call, p, r int) (*object.Datatype, error) {
	return selectFloat(abi.CombinerF90Complex, p, r)
}
