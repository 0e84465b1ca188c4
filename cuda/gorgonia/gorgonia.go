//go:build gorgonia

// Package gorgonia passes the contexts, memory and streams of gorgonia.org/cu to
// goclust, and back. Like that package it needs cgo and the CUDA toolkit, so it is
// built only with the tag "gorgonia".
package gorgonia

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
)

// Package cu hides the driver's handles, each as the one field of a struct.
func convert[To, From any](handle From) (same To) {
	if unsafe.Sizeof(same) != unsafe.Sizeof(handle) {
		panic("gorgonia: this version of gorgonia.org/cu keeps its handles in another way")
	}
	return *(*To)(unsafe.Pointer(&handle))
}

// Attach opens the GPU of a context, which must outlive the Device.
func Attach(ctx cu.CUContext) (*cuda.Device, error) { return cuda.Attach(convert[uintptr](ctx)) }

// Context returns the context of a Device, such as one from [cuda.ForRank].
func Context(d *cuda.Device) cu.CUContext { return convert[cu.CUContext](d.Context()) }

// Wrap returns a View of n elements at ptr. Calls that take it first wait for the
// work in stream, which may be [cu.NoStream].
func Wrap[T any](d *cuda.Device, ptr cu.DevicePtr, n int, stream cu.Stream) (ranks.View, error) {
	return cuda.Wrap[T](d, uintptr(ptr), n, convert[uintptr](stream))
}

// Pointer returns the address of a View's memory, or 0 if that is the host's.
func Pointer(v ranks.View) cu.DevicePtr { return cu.DevicePtr(cuda.Pointer(v)) }
