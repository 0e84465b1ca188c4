// Package offheap keeps large arrays outside Go's heap, where they would count
// toward the collector's goal and let garbage grow to their size.
package offheap

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/sys/machine"
)

// regionBytes is the least that an arena maps at once. Only the pages that
// are touched take memory.
const regionBytes = 256 << 20

const hugePage = 2 << 20

// An Arena hands out memory that is all freed together. The zero value is
// ready for use.
type Arena struct {
	regions [][]byte
	rest    []byte
}

// Alloc returns n zero bytes that start on a cache line.
func (a *Arena) Alloc(n int) ([]byte, error) {
	padded := (n + 63) &^ 63
	if padded > len(a.rest) {
		region, err := mapRegion(padded)
		if err != nil {
			return nil, noMemory(n, err)
		}
		a.regions, a.rest = append(a.regions, region), region
	}
	b := a.rest[:n:n]
	a.rest = a.rest[padded:]
	return b, nil
}

// mapRegion maps at least n bytes, and under ulimit no more.
func mapRegion(n int) ([]byte, error) {
	// A small arena stays on small pages, which cost nothing to clear.
	size, onSmallPages := max(n, regionBytes), hugePage
	if machine.Mappable() != machine.Unlimited {
		size, onSmallPages = n, 0
	}
	region, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		adviseHugePages(region[onSmallPages:])
	}
	return region, err
}

// Free returns all of the arena's memory, which must not be used again.
func (a *Arena) Free() {
	for _, region := range a.regions {
		Unmap(region)
	}
	*a = Arena{}
}

// Map returns n zero bytes that can be freed by themselves.
func Map(n int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, noMemory(n, err)
	}
	if n >= hugePage {
		adviseHugePages(b)
	}
	return b, nil
}

// Unmap frees what Map returned.
func Unmap(b []byte) {
	_ = unix.Munmap(b) // fails only for an address that Mmap did not give
}

func noMemory(n int, err error) error {
	return fmt.Errorf("cannot allocate %d MiB: %w; use more ranks or a smaller model", n>>20+1, err)
}

// As returns the memory of s as a slice of another type of number.
func As[To, From uint8 | uint16 | int32 | float32](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(from))/int(unsafe.Sizeof(to)))
}
