package object

import (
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
