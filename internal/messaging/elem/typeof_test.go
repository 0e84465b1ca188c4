package elem

import (
	"strings"
	"testing"
	"time"
	"unsafe"
)

func typeFor[T any](t *testing.T) Type {
	t.Helper()
	typ, err := TypeOf[T]()
	var zero T
	if err != nil || !typ.Valid() || typ.Size() != int(unsafe.Sizeof(zero)) {
		t.Fatalf("%T is %v of %d bytes: %v", zero, typ, typ.Size(), err)
	}
	return typ
}

func TestTypesThatRanksTakeForOne(t *testing.T) {
	type meters float64
	type point struct{ X, Y float64 }
	type place struct {
		_    [0]func()
		X, Y meters
	}
	for name, pair := range map[string][2]Type{
		"a named number":  {typeFor[meters](t), Float64},
		"a duration":      {typeFor[time.Duration](t), Int64},
		"two names":       {typeFor[point](t), typeFor[place](t)},
		"int and int64":   {typeFor[[2]int](t), typeFor[[2]int64](t)},
		"complex numbers": {typeFor[complex64](t), Complex64},
		"bools":           {typeFor[bool](t), Bool},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: %v is not %v", name, pair[0], pair[1])
		}
	}
}

func TestTypesOfOneSizeDiffer(t *testing.T) {
	seen := make(map[Type]bool)
	for i, typ := range []Type{
		typeFor[complex128](t), typeFor[[2]float64](t), typeFor[[2]int64](t), typeFor[[4]float32](t), typeFor[[2][2]float32](t),
		typeFor[[1]complex128](t), typeFor[struct{ X, Y float64 }](t), typeFor[struct{ Y, X float64 }](t),
		typeFor[struct{ X [2]float64 }](t), typeFor[struct{ X, Y uint64 }](t),
	} {
		if seen[typ] {
			t.Errorf("type %d, %v, is taken for an earlier one", i, typ)
		}
		seen[typ] = true
	}
}

func TestScalarOfARecord(t *testing.T) {
	type body struct {
		Place [3]float32
		Mass  float32
	}
	type tagged struct {
		A, B float32
		ID   int32
		C    float32
	}
	type padded struct {
		A float32
		_ struct{} // the compiler pads a struct that ends so
	}
	type best struct {
		Value float32
		Index int
	}
	for _, c := range []struct {
		typ, scalar Type
		located     bool
	}{
		{typeFor[[5]body](t), Float32, false}, {typeFor[tagged](t), Mixed, false}, {typeFor[padded](t), Mixed, false},
		{typeFor[best](t), Float32, true}, {typeFor[[2]best](t), Mixed, false}, {typeFor[[MaxSize]bool](t), Bool, false},
	} {
		if c.typ.Scalar() != c.scalar || c.typ.Located() != c.located || c.typ.Number() {
			t.Errorf("%v is made of %d, located %v", c.typ, c.typ.Scalar(), c.typ.Located())
		}
		size := c.typ.Size()
		if c.typ.Count(3*size+1) != 3 || c.typ.Divides(3*size+1) || !c.typ.Divides(3*size) {
			t.Errorf("%v is miscounted", c.typ)
		}
	}
}

func refusal[T any]() error {
	_, err := TypeOf[T]()
	return err
}

func TestTypeOfNamesWhatCannotTravel(t *testing.T) {
	type label struct{ Text string }
	type particle struct {
		X      float64
		Labels [2]label
	}
	for want, err := range map[string]error{
		"elem.particle.Labels[i].Text is a string": refusal[particle](),
		"time.Time.loc is a *time.Location":        refusal[time.Time](),
		"[]int is or holds an address":             refusal[[]int](),
		"uintptr is":                               refusal[uintptr](),
		"interface {} is":                          refusal[any](),
		"has no bytes":                             refusal[struct{}](),
		"an element may have 1048576":              refusal[[MaxSize + 1]byte](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
