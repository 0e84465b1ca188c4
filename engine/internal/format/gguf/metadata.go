package gguf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ErrNoKey is wrapped by the error of a getter whose key is absent.
var ErrNoKey = errors.New("missing from the metadata")

// Has reports whether the metadata holds key.
func (f *File) Has(key string) bool {
	_, ok := f.metadata[key]
	return ok
}

// Keys returns the metadata's keys, sorted.
func (f *File) Keys() []string { return slices.Sorted(maps.Keys(f.metadata)) }

// Int returns an integer of any width. The getters' errors name the key but
// not the file.
func (f *File) Int(key string) (int64, error) { return get[int64](f, key, "an integer") }

// Float returns a number of any type.
func (f *File) Float(key string) (float64, error) {
	if n, ok := f.metadata[key].(int64); ok {
		return float64(n), nil
	}
	return get[float64](f, key, "a number")
}

// Bool returns a flag.
func (f *File) Bool(key string) (bool, error) { return get[bool](f, key, "true or false") }

// String returns a string, which need not be valid UTF-8.
func (f *File) String(key string) (string, error) { return get[string](f, key, "a string") }

// Ints returns an array of integers of any width. Like the other arrays, it is
// the file's own and must not be changed.
func (f *File) Ints(key string) ([]int64, error) { return get[[]int64](f, key, "an array of integers") }

// Floats returns an array of floating-point numbers.
func (f *File) Floats(key string) ([]float32, error) {
	return get[[]float32](f, key, "an array of floats")
}

// Bools returns an array of flags.
func (f *File) Bools(key string) ([]bool, error) { return get[[]bool](f, key, "an array of flags") }

// Strings returns an array of strings.
func (f *File) Strings(key string) ([]string, error) {
	return get[[]string](f, key, "an array of strings")
}

// Optional calls a getter, and returns fallback if the key is absent. A value
// of the wrong type is still an error.
//
//	addBOS, err := gguf.Optional(f.Bool, "tokenizer.ggml.add_bos_token", true)
func Optional[T any](getter func(key string) (T, error), key string, fallback T) (T, error) {
	value, err := getter(key)
	if errors.Is(err, ErrNoKey) {
		return fallback, nil
	}
	return value, err
}

func get[T any](f *File, key, want string) (T, error) {
	stored, present := f.metadata[key]
	value, ok := stored.(T)
	switch {
	case !present:
		return value, fmt.Errorf("%s is %w; convert the model again", key, ErrNoKey)
	case !ok:
		return value, fmt.Errorf("%s in the metadata is not %s; convert the model again", key, want)
	}
	return value, nil
}
