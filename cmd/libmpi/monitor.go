//go:build libmpi

package main

// #cgo LDFLAGS: -Wl,--wrap=pthread_create
import "C"

import (
	"math/bits"
	"runtime"
	"sync"
)

// spareProcessors are for the goroutine that watches the links, and for all the others.
const spareProcessors = 2

var makingRoom sync.Mutex

// A thread keeps its place among GOMAXPROCS after it has returned to C, until the monitor
// takes that some 10 ms later. So each needs its own, or the others would wait that long.
// An idle place costs no time, and to add some stops every goroutine, so they double.
//
//export goclust_mpi_make_room
func goclust_mpi_make_room(threads C.int) {
	makingRoom.Lock()
	defer makingRoom.Unlock()
	if needed := int(threads) + spareProcessors; needed > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(1 << bits.Len(uint(needed-1)))
	}
}
