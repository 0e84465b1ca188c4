package object

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Phase is how far the process has come.
var Phase atomic.Int32

// The phases.
const (
	BeforeInit = iota
	Initialized
	Finalized
)

// Running reports whether the process is between MPI_Init and MPI_Finalize.
func Running() bool { return Phase.Load() == Initialized }

// NotRunning returns the error for a call at another time.
func NotRunning() error {
	if Phase.Load() == Finalized {
		return Errorf(abi.ErrOther, "it was called after MPI_Finalize")
	}
	return Errorf(abi.ErrOther, "it was called before MPI_Init")
}

var finalizers struct {
	sync.Mutex
	all []func(*Call) error
}

// AtFinalize has MPI_Finalize call f, after the program's attribute functions and while MPI
// still works. The last to be added is called first.
func AtFinalize(f func(*Call) error) {
	finalizers.Lock()
	defer finalizers.Unlock()
	finalizers.all = append(finalizers.all, f)
}

// RunFinalizers calls what AtFinalize was given, and returns the first error.
func (c *Call) RunFinalizers() (err error) {
	finalizers.Lock()
	all := finalizers.all
	finalizers.all = nil
	finalizers.Unlock()
	for _, f := range slices.Backward(all) {
		err = cmp.Or(err, f(c))
	}
	return err
}
