//go:build mpi

package object

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Nothing here reads a buffer, so any address serves.
const someBuffer abi.Address = 1 << 40

var endOfLibraries uintptr

// withNoDriver has OnlyHost hold, as it does in the library once the loader has been asked.
func withNoDriver(tb testing.TB) {
	before := afterMark.Swap(uintptr(unsafe.Pointer(&endOfLibraries)))
	tb.Cleanup(func() { afterMark.Store(before) })
}

func committedVector(tb testing.TB, count int) *Datatype {
	tb.Helper()
	m, err := Datatypes.Find(abi.DatatypeDouble).Vector(count, 2, -40)
	if err != nil {
		tb.Fatal(err)
	}
	t := NewDatatype(&m, &Recipe{})
	t.Commit()
	return t
}

func TestViewsOfAKeptDatatypeDoNotAllocate(t *testing.T) {
	withNoDriver(t)
	vector, buf := committedVector(t, 1e9), someBuffer
	allocations := testing.AllocsPerRun(10, func() {
		buf += 8
		for _, count := range [...]int{0, 1, 2, 5} {
			if v, err := ViewAs[float64](vector, buf, count); err != nil || v.Len() != 2e9*count {
				t.Fatalf("%d elements have %d values: %v", count, v.Len(), err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAHeldDatatypeKeepsItsHandle(t *testing.T) {
	vector := committedVector(t, 2)
	vector.Hold()
	if err := vector.Free(); err != nil || Datatypes.Find(vector.Handle) != vector || vector.Free() == nil {
		t.Errorf("it is gone, or can be freed twice: %v", err)
	}
	vector.Release()
	if Datatypes.Find(vector.Handle) != nil {
		t.Error("it outlives its last hold")
	}
}

func BenchmarkDatatypeView(b *testing.B) {
	withNoDriver(b)
	for name, t := range map[string]*Datatype{"dense": Datatypes.Find(abi.DatatypeInt), "vector": committedVector(b, 10)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := t.View(someBuffer, 2); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkMakeUseAndFreeAVector(b *testing.B) {
	withNoDriver(b)
	for b.Loop() {
		t := committedVector(b, 10)
		_, err := t.View(someBuffer, 1)
		if err := errors.Join(err, t.Free()); err != nil {
			b.Fatal(err)
		}
	}
}
