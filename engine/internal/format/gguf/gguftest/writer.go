// Package gguftest writes GGUF files for tests. It checks nothing, so that it
// can write broken ones too.
package gguftest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// File is the content of a GGUF file.
type File struct {
	Version uint32 // 3 if zero
	// Metadata holds strings, bools, numbers of a fixed size such as uint32, and
	// slices of those.
	Metadata map[string]any
	Tensors  []Tensor
}

// Tensor is a directory entry and its data.
type Tensor struct {
	Name  string
	Type  dtype.Type
	Shape []int // the length of a row comes first
	Data  []byte
}

// Write saves f in a temporary folder of the test and returns its path.
func Write(t testing.TB, f File) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, f.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Bytes returns what Encode writes.
func (f File) Bytes() []byte {
	var b bytes.Buffer
	_ = f.Encode(&b) // a Buffer takes all
	return b.Bytes()
}

// Encode writes the file, with its keys sorted.
func (f File) Encode(w io.Writer) error {
	alignment, _ := f.Metadata["general.alignment"].(uint32)
	padding := func(b []byte) []byte {
		n := int(cmp.Or(alignment, 32))
		return make([]byte, (n-len(b)%n)%n)
	}
	header := put([]byte("GGUF"), cmp.Or(f.Version, 3), uint64(len(f.Tensors)), uint64(len(f.Metadata)))
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		value := f.Metadata[key]
		header = put(header, key, typeNumber(reflect.TypeOf(value)), value)
	}
	var data [][]byte
	offset := 0
	for _, t := range f.Tensors {
		header = put(header, t.Name, uint32(len(t.Shape)))
		for _, length := range t.Shape {
			header = put(header, uint64(length))
		}
		header = put(header, t.Type, uint64(offset))
		data, offset = append(data, t.Data, padding(t.Data)), offset+len(t.Data)+len(padding(t.Data))
	}
	for _, piece := range append([][]byte{header, padding(header)}, data...) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// kinds lists the types of metadata in the order of their numbers.
var kinds = []reflect.Kind{
	reflect.Uint8, reflect.Int8, reflect.Uint16, reflect.Int16, reflect.Uint32, reflect.Int32, reflect.Float32,
	reflect.Bool, reflect.String, reflect.Slice, reflect.Uint64, reflect.Int64, reflect.Float64,
}

func typeNumber(t reflect.Type) uint32 { return uint32(slices.Index(kinds, t.Kind())) }

func put(b []byte, values ...any) []byte {
	for _, value := range values {
		switch v := reflect.ValueOf(value); v.Kind() {
		case reflect.String:
			b = append(put(b, uint64(v.Len())), v.String()...)
		case reflect.Slice:
			b = put(b, typeNumber(v.Type().Elem()), uint64(v.Len()))
			for i := range v.Len() {
				b = put(b, v.Index(i).Interface())
			}
		default:
			var err error
			if b, err = binary.Append(b, binary.LittleEndian, value); err != nil {
				panic(fmt.Sprintf("gguftest: GGUF has no type for %T", value))
			}
		}
	}
	return b
}
