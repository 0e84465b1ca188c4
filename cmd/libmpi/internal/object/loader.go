package object

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/internal/cuda/driver"
)

// A program may load the CUDA driver at any time, and asking the dynamic loader about
// that takes microseconds. So an empty library, the mark, is kept last in the loader's
// list. While nothing follows it there, nothing has been loaded.

// MoveMark loads the mark anew, and returns where its entry points to the next library's.
var MoveMark func() (next abi.Address, err error)

var (
	afterMark  atomic.Uintptr // what MoveMark returned, or 0
	movingMark sync.Mutex
	markIsGone atomic.Bool
	driverSeen atomic.Bool
)

// OnlyHost reports, in a nanosecond, that no pointer can be a GPU's. If it does not, ask Memory.
func OnlyHost() bool {
	next := abi.Address(afterMark.Load())
	return next != 0 && abi.At[atomic.Uintptr](next).Load() == 0
}

// driverIsLoaded asks the loader, and if the answer is no, has OnlyHost give it from then on.
func driverIsLoaded() bool {
	if driverSeen.Load() {
		return true
	}
	// To wait could deadlock, since a library's constructor may call MPI with the loader's lock.
	if MoveMark == nil || markIsGone.Load() || !movingMark.TryLock() {
		return driver.InProcess()
	}
	defer movingMark.Unlock()
	// Another thread may yet read the old entry. That is freed only if there is no driver
	// after its call began, so whatever it finds there will do.
	afterMark.Store(0)
	if !driver.InProcess() {
		next, err := MoveMark()
		if err != nil { // as when the library's folder is removed under a long job
			markIsGone.Store(true)
			Logger.Warn(fmt.Sprintf("%v; each buffer now takes microseconds more, so keep the MPI library's files while a job runs", err))
			return driver.InProcess()
		}
		if !driver.InProcess() {
			afterMark.Store(uintptr(next))
			return false
		}
	}
	driverSeen.Store(true)
	return true
}
