package datatypes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
)

// recipe returns that of a call with so many integers and then addresses. A large call
// has them all as counts.
func recipe(call *object.Call, combiner int, numbers []int, addresses int, types ...*object.Datatype) object.Recipe {
	if call.Large() {
		return object.Recipe{Combiner: combiner, Counts: numbers, Types: types}
	}
	integers := len(numbers) - addresses
	return object.Recipe{Combiner: combiner, Integers: numbers[:integers], Addresses: numbers[integers:], Types: types}
}

// publish returns the Datatype of what a constructor of package typemap returned.
func publish(m *typemap.Map, err error, r object.Recipe) (*object.Datatype, error) {
	if err != nil {
		return nil, object.Errorf(abi.ErrArg, "the datatype is too large: %w", err)
	}
	return object.NewDatatype(m, &r), nil
}

func checkCount(parameter string, count int) error {
	if count < 0 {
		return object.Errorf(abi.ErrCount, "%s is %d, and cannot be negative", parameter, count)
	}
	return nil
}

func checkShape(count, blocklength int) error {
	return cmp.Or(checkCount("count", count), checkCount("blocklength", blocklength))
}

func mpiTypeContiguous(call *object.Call, count int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkCount("count", count); err != nil {
		return nil, err
	}
	m, err := old.Contiguous(count)
	return publish(&m, err, recipe(call, abi.CombinerContiguous, []int{count}, 0, old))
}

func mpiTypeVector(call *object.Call, count, blocklength, stride int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkShape(count, blocklength); err != nil {
		return nil, err
	}
	m, err := old.Vector(count, blocklength, typemap.Times(stride, old.Extent))
	return publish(&m, err, recipe(call, abi.CombinerVector, []int{count, blocklength, stride}, 0, old))
}

func mpiTypeCreateHvector(call *object.Call, count, blocklength, stride int, old *object.Datatype) (*object.Datatype, error) {
	if err := checkShape(count, blocklength); err != nil {
		return nil, err
	}
	m, err := old.Vector(count, blocklength, stride)
	return publish(&m, err, recipe(call, abi.CombinerHvector, []int{count, blocklength, stride}, 1, old))
}

func mpiTypeHvector(call *object.Call, count, blocklength, stride int, old *object.Datatype) (*object.Datatype, error) {
	return mpiTypeCreateHvector(call, count, blocklength, stride, old)
}

// readBlocks returns count, the lengths and the displacements, as a recipe has them.
func readBlocks(count int, blocklengths, displacements abi.Ints) ([]int, error) {
	switch err := checkCount("count", count); {
	case err != nil:
		return nil, err
	case count > 0 && blocklengths.Address == 0:
		return nil, object.Null("blocklengths")
	case count > 0 && displacements.Address == 0:
		return nil, object.Null("displacements")
	}
	numbers := blocklengths.Append(append(make([]int, 0, 1+2*count), count), count)
	if i := slices.IndexFunc(numbers[1:], func(length int) bool { return length < 0 }); i >= 0 {
		return nil, object.Errorf(abi.ErrCount, "blocklengths[%d] is %d, and cannot be negative", i, numbers[1+i])
	}
	return displacements.Append(numbers, count), nil
}

// readEvenBlocks is readBlocks with one length for all.
func readEvenBlocks(count, blocklength int, displacements abi.Ints) ([]int, error) {
	if err := checkShape(count, blocklength); err != nil {
		return nil, err
	}
	if count > 0 && displacements.Address == 0 {
		return nil, object.Null("displacements")
	}
	return displacements.Append(append(make([]int, 0, 2+count), count, blocklength), count), nil
}

// indexed makes a type from what readBlocks or readEvenBlocks returned.
func indexed(call *object.Call, combiner int, numbers []int, old *object.Datatype) (*object.Datatype, error) {
	count := numbers[0]
	lengths, displacements := numbers[1:len(numbers)-count], numbers[len(numbers)-count:]
	unit, addresses := old.Extent, 0
	if combiner == abi.CombinerHindexed || combiner == abi.CombinerHindexedBlock {
		unit, addresses = 1, count
	}
	m, err := old.Indexed(lengths, displacements, unit)
	return publish(&m, err, recipe(call, combiner, numbers, addresses, old))
}

func mpiTypeIndexed(call *object.Call, count int, blocklengths, displacements abi.Ints, old *object.Datatype) (*object.Datatype, error) {
	numbers, err := readBlocks(count, blocklengths, displacements)
	if err != nil {
		return nil, err
	}
	return indexed(call, abi.CombinerIndexed, numbers, old)
}

func mpiTypeCreateHindexed(call *object.Call, count int, blocklengths, displacements abi.Ints, old *object.Datatype) (*object.Datatype, error) {
	numbers, err := readBlocks(count, blocklengths, displacements)
	if err != nil {
		return nil, err
	}
	return indexed(call, abi.CombinerHindexed, numbers, old)
}

func mpiTypeHindexed(call *object.Call, count int, blocklengths, displacements abi.Ints, old *object.Datatype) (*object.Datatype, error) {
	return mpiTypeCreateHindexed(call, count, blocklengths, displacements, old)
}

func mpiTypeCreateIndexedBlock(call *object.Call, count, blocklength int, displacements abi.Ints, old *object.Datatype) (*object.Datatype, error) {
	numbers, err := readEvenBlocks(count, blocklength, displacements)
	if err != nil {
		return nil, err
	}
	return indexed(call, abi.CombinerIndexedBlock, numbers, old)
}

func mpiTypeCreateHindexedBlock(call *object.Call, count, blocklength int, displacements abi.Ints, old *object.Datatype) (*object.Datatype, error) {
	numbers, err := readEvenBlocks(count, blocklength, displacements)
	if err != nil {
		return nil, err
	}
	return indexed(call, abi.CombinerHindexedBlock, numbers, old)
}

func mpiTypeCreateStruct(call *object.Call, count int, blocklengths, displacements abi.Ints, handles abi.Array[abi.Handle]) (*object.Datatype, error) {
	numbers, err := readBlocks(count, blocklengths, displacements)
	if err != nil {
		return nil, err
	}
	if count > 0 && handles.Address == 0 {
		return nil, object.Null("types")
	}
	types, blocks := make([]*object.Datatype, count), make([]typemap.Block, count)
	for i, h := range handles.First(count) {
		types[i] = object.Datatypes.Find(h)
		if types[i] == nil {
			return nil, object.Datatypes.Invalid(fmt.Sprintf("types[%d]", i), h)
		}
		blocks[i] = typemap.Block{Of: &types[i].Map, Length: numbers[1+i], Offset: numbers[1+count+i]}
		switch h {
		case abi.DatatypeLb:
			blocks[i].Of = typemap.LowerMarker
		case abi.DatatypeUb:
			blocks[i].Of = typemap.UpperMarker
		}
	}
	m, err := typemap.Struct(blocks)
	return publish(&m, err, recipe(call, abi.CombinerStruct, numbers, count, types...))
}

func mpiTypeStruct(call *object.Call, count int, blocklengths, displacements abi.Ints, handles abi.Array[abi.Handle]) (*object.Datatype, error) {
	return mpiTypeCreateStruct(call, count, blocklengths, displacements, handles)
}

func mpiTypeCreateResized(call *object.Call, old *object.Datatype, lowerBound, extent int) (*object.Datatype, error) {
	m, err := old.Resized(lowerBound, extent)
	return publish(&m, err, recipe(call, abi.CombinerResized, []int{lowerBound, extent}, 2, old))
}

// twin returns a new type like t, but with no name or attributes.
func twin(t *object.Datatype, r *object.Recipe) *object.Datatype {
	made := object.NewDatatype(&t.Map, r)
	if t.Committed() {
		made.Commit()
	}
	return made
}

func mpiTypeDup(_ *object.Call, old *object.Datatype) (*object.Datatype, error) {
	t := twin(old, &object.Recipe{Combiner: abi.CombinerDup, Types: []*object.Datatype{old}})
	if err := old.Attributes.CopyTo(old.Handle, &t.Attributes, t.Handle); err != nil {
		return nil, errors.Join(err, t.Free())
	}
	return t, nil
}

func mpiTypeCommit(_ *object.Call, t *object.Datatype) *object.Datatype {
	t.Commit()
	return t
}

func mpiTypeFree(_ *object.Call, t *object.Datatype) error { return t.Free() }
