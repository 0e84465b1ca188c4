package object

import (
	"runtime"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
)

// pairs has the value and the index of each predefined pair.
var pairs = map[abi.Handle][2]abi.Handle{
	abi.DatatypeFloatInt:         {abi.DatatypeFloat, abi.DatatypeInt},
	abi.DatatypeDoubleInt:        {abi.DatatypeDouble, abi.DatatypeInt},
	abi.DatatypeLongInt:          {abi.DatatypeLong, abi.DatatypeInt},
	abi.DatatypeShortInt:         {abi.DatatypeShort, abi.DatatypeInt},
	abi.DatatypeLongDoubleInt:    {abi.DatatypeLongDouble, abi.DatatypeInt},
	abi.Datatype2int:             {abi.DatatypeInt, abi.DatatypeInt},
	abi.Datatype2integer:         {abi.DatatypeInteger, abi.DatatypeInteger},
	abi.Datatype2real:            {abi.DatatypeReal, abi.DatatypeReal},
	abi.Datatype2doublePrecision: {abi.DatatypeDoublePrecision, abi.DatatypeDoublePrecision},
}

// PairOf returns the predefined pair of a value and an index, or nil.
func PairOf(value, index *Datatype) *Datatype {
	for h, parts := range pairs {
		if parts == [2]abi.Handle{value.Handle, index.Handle} {
			return Datatypes.Find(h)
		}
	}
	return nil
}

func init() {
	const builtIn = 0x4c // the first byte of a handle whose third is its size
	for h := range abi.Names {
		if _, pair := pairs[h]; !pair && h>>24 == builtIn {
			predefine(h, scalarMap(h, int(h>>8&0xff)))
		}
	}
	Datatypes.Find(abi.DatatypeCComplex).SetName("MPI_C_COMPLEX") // of its two names, MPICH gives this
	for h, parts := range pairs {
		predefine(h, typemap.Pair(uint32(h), &Datatypes.Find(parts[0]).Map, &Datatypes.Find(parts[1]).Map))
	}
}

func predefine(h abi.Handle, m typemap.Map) {
	t := &Datatype{Handle: h, Permanent: true, Map: m, Recipe: Recipe{Combiner: abi.CombinerNamed}}
	t.SetName(abi.Names[h])
	t.Commit()
	Datatypes.Predefine(h, t)
}

func scalarMap(h abi.Handle, size int) typemap.Map {
	x87 := runtime.GOARCH == "amd64" // a long double is binary128 on Linux for arm64
	format, external, alignment := typemap.Plain, size, size
	switch h {
	case abi.DatatypeLb, abi.DatatypeUb:
		return typemap.Map{}
	case abi.DatatypeLong:
		format, external = typemap.Signed, 4
	case abi.DatatypeUnsignedLong:
		format, external = typemap.Unsigned, 4
	case abi.DatatypeWchar:
		format, external = typemap.Unsigned, 2
	case abi.DatatypeLongDouble:
		if x87 {
			format = typemap.Extended
		}
	case abi.DatatypeCLongDoubleComplex, abi.DatatypeCxxLongDoubleComplex:
		format, alignment = typemap.Complex, size/2
		if x87 {
			format = typemap.ExtendedComplex
		}
	case abi.DatatypeComplex, abi.DatatypeDoubleComplex,
		abi.DatatypeComplex4, abi.DatatypeComplex8, abi.DatatypeComplex16, abi.DatatypeComplex32,
		abi.DatatypeCFloatComplex, abi.DatatypeCDoubleComplex, abi.DatatypeCxxFloatComplex, abi.DatatypeCxxDoubleComplex:
		format, alignment = typemap.Complex, size/2
	}
	return typemap.Scalar(typemap.Value(uint32(h), format, size, external), alignment)
}
