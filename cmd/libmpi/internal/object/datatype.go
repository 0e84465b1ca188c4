package object

import (
	"cmp"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
)

// Datatype says where the values of an element lie. Its Map and Recipe never change.
type Datatype struct {
	Handle abi.Handle

	// Permanent is set for a predefined type, which may be one that a call returned.
	Permanent bool

	committed, freed atomic.Bool
	holds            atomic.Int32

	// denseBelow is 0 unless it is committed and dense. Then any lesser count is in range.
	denseBelow atomic.Int64

	typemap.Map
	Recipe     Recipe
	Attributes Attributes

	name   atomic.Pointer[string]
	recent recentPatterns
	kept   [4]atomic.Pointer[keptView]
}

// Recipe is the call that made a Datatype, as MPI_Type_get_contents returns it.
type Recipe struct {
	Combiner                    int
	Integers, Addresses, Counts []int
	Types                       []*Datatype // which may have been freed
}

// NewDatatype returns one with a handle, for the program. It is not committed.
func NewDatatype(m *typemap.Map, recipe *Recipe) *Datatype {
	t := &Datatype{Map: *m, Recipe: *recipe}
	t.holds.Store(1)
	t.Handle = Datatypes.Add(t)
	return t
}

// Commit lets t be used for buffers.
func (t *Datatype) Commit() {
	if t.Dense() {
		t.denseBelow.Store(int64(maxBuffer / max(t.Size, 1)))
	}
	t.committed.Store(true)
}

// Committed reports whether t may be used for buffers.
func (t *Datatype) Committed() bool { return t.committed.Load() }

// Basic returns the one predefined type that t is made of, or nil. A pair counts as one.
func (t *Datatype) Basic() *Datatype {
	if t.Signature == nil {
		return nil
	}
	return Datatypes.Find(abi.Handle(t.Signature.Name))
}

// Name returns what the program or MPI calls t, which may be nothing.
func (t *Datatype) Name() string {
	if name := t.name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetName sets what Name returns.
func (t *Datatype) SetName(name string) { t.name.Store(&name) }

// Hold keeps the handle of t good until Release, even if the program frees it. Only what
// gives that handle to the program needs this: a View outlives its Datatype.
func (t *Datatype) Hold() {
	if !t.Permanent {
		t.holds.Add(1)
	}
}

// Release undoes Hold.
func (t *Datatype) Release() {
	if !t.Permanent && t.holds.Add(-1) == 0 {
		Datatypes.Remove(t.Handle)
	}
}

// Free deletes the attributes of t, and ends the program's hold on it.
func (t *Datatype) Free() error {
	if t.Permanent {
		return Errorf(abi.ErrType, "datatype %s is predefined; free only those that the program built", cmp.Or(t.Name(), "of a Fortran kind"))
	}
	if err := t.Attributes.DeleteAll(t.Handle); err != nil {
		return err
	}
	if t.freed.Swap(true) {
		return Datatypes.Invalid("datatype", t.Handle)
	}
	t.Release()
	return nil
}
