package object

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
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

// job is the Comm from Join, and tracedJob the same if it is traced.
var job, tracedJob atomic.Pointer[ranks.Comm]

// Begin ends MPI_Init, for a process that has joined its job.
func (c *Call) Begin(joined *ranks.Comm) (err error) {
	job.Store(joined)
	if joined.Traced() {
		tracedJob.Store(joined)
	}
	ctx := ranks.WithCaller(context.Background(), "MPI_COMM_SELF's creation", c.site().line) // a trace has counted MPI_Init already
	joined.TraceAs(ctx, func() { err = OpenComms(ctx, joined) })
	if err != nil {
		return err
	}
	Process.Joined(joined.Rank(), joined.Size(), joined.Member(joined.Rank()).String())
	Phase.Store(Initialized)
	return nil
}

// End ends MPI_Finalize.
func (c *Call) End() error {
	// Every rank meets here, whatever its own error handler, so that a fatal failure is said once.
	err := World.Ranks.PrepareClose(c.Context())
	if err != nil && !Recovering.Load() && World.Errhandler.Load().fatal() {
		c.Abort(1, c.failure(err))
	}
	err = CloseComms(c.Context())
	Process.Finalized()
	Phase.Store(Finalized)
	if err != nil {
		return Of(World, err)
	}
	return nil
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
