package elem

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"sync"
)

var (
	records     sync.Map // a Type by reflect.Type
	recordNames sync.Map // a string by Type
)

// TypeOf returns the Type of T, or why T cannot go between ranks. Only its first
// call for a record allocates.
func TypeOf[T any]() (Type, error) {
	t := reflect.TypeFor[T]()
	if scalar := typeOf(t); scalar != Mixed {
		return scalar, nil
	}
	if known, ok := records.Load(t); ok {
		return known.(Type), nil
	}
	record, err := recordOf(t)
	if err != nil {
		return 0, err
	}
	recordNames.LoadOrStore(record, t.String())
	records.Store(t, record)
	return record, nil
}

// typeOf returns Mixed for all but scalars.
func typeOf(t reflect.Type) Type {
	switch t.Kind() {
	case reflect.Uint8:
		return Uint8
	case reflect.Uint16:
		return sixteenBits(t.Name())
	case reflect.Uint32:
		return Uint32
	case reflect.Uint64, reflect.Uint:
		return Uint64
	case reflect.Int8:
		return Int8
	case reflect.Int16:
		return Int16
	case reflect.Int32:
		return Int32
	case reflect.Int64, reflect.Int:
		return Int64
	case reflect.Float32:
		return Float32
	case reflect.Float64:
		return Float64
	case reflect.Complex64:
		return Complex64
	case reflect.Complex128:
		return Complex128
	case reflect.Bool:
		return Bool
	default:
		return Mixed
	}
}

// sixteenBits knows the half-precision types by name, since they live in package
// ranks, which imports this one.
func sixteenBits(name string) Type {
	switch name {
	case "Float16":
		return Float16
	case "BFloat16":
		return BFloat16
	}
	return Uint16
}

func recordOf(t reflect.Type) (Type, error) {
	var fields strings.Builder
	scalar, err := describe(&fields, t, t.String())
	switch {
	case err != nil:
		return 0, err
	case t.Size() == 0:
		return 0, fmt.Errorf("%v has no bytes to send; use an empty []byte for a message that only signals", t)
	case t.Size() > MaxSize:
		return 0, fmt.Errorf("%v has %d bytes, and an element may have %d; send it as a slice of its parts", t, t.Size(), MaxSize)
	}
	if isLocated(t) {
		scalar = typeOf(t.Field(0).Type) | locatedBit
	}
	checksum := Type(crc32.ChecksumIEEE([]byte(fields.String()))) & (1<<(TypeBits-checksumShift) - 1)
	return scalar | Type(t.Size())<<sizeShift | checksum<<checksumShift, nil
}

// describe writes the names, places and kinds of t's values, and returns its Scalar.
// The names of types are left out, so two programs need not share a package.
func describe(w *strings.Builder, t reflect.Type, path string) (Type, error) {
	switch scalar := typeOf(t); {
	case scalar != Mixed:
		w.WriteString(scalar.String())
		return scalar, nil
	case t.Kind() == reflect.Array:
		fmt.Fprintf(w, "[%d]", t.Len())
		return describe(w, t.Elem(), path+"[i]")
	case t.Kind() == reflect.Struct:
		return describeStruct(w, t, path)
	}
	what := path + " is"
	if path != t.String() {
		what = fmt.Sprintf("%s is a %v, which is", path, t)
	}
	return 0, fmt.Errorf("%s or holds an address that would mean nothing to another rank; use numbers, bools, arrays and structs of those, or encode the value into bytes", what)
}

func describeStruct(w *strings.Builder, t reflect.Type, path string) (Type, error) {
	var common Type
	var filled uintptr
	w.WriteString("{")
	for field := range t.Fields() {
		if field.Type.Size() == 0 {
			continue
		}
		fmt.Fprintf(w, " %s@%d:", field.Name, field.Offset)
		scalar, err := describe(w, field.Type, path+"."+field.Name)
		if err != nil {
			return 0, err
		}
		if filled > 0 && scalar != common {
			scalar = Mixed
		}
		common = scalar
		filled += field.Type.Size()
	}
	w.WriteString("}")
	if filled != t.Size() {
		return Mixed, nil
	}
	return common, nil
}

func isLocated(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 2 {
		return false
	}
	value, index := t.Field(0), t.Field(1)
	return value.Name == "Value" && typeOf(value.Type).Number() && index.Name == "Index" && typeOf(index.Type) == Int64
}
