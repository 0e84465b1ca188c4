package object

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

const (
	// flushTime is all that a flush gets. It waits for ever if the call is within a Fortran PRINT.
	flushTime = time.Second
	// leavingTime is for the last notices and the trace.
	leavingTime = 2 * time.Second
	// afterFaultTime is the same after a fault, which has most likely left a lock held.
	afterFaultTime = 300 * time.Millisecond
)

var aborted, faulted atomic.Bool

// Abort ends the job, and never returns. cause is worded to follow the name of this rank.
func (c *Call) Abort(status int, cause error) { abort(c.Context(), status, cause) }

func abort(ctx context.Context, status int, cause error) {
	flushOutput() // so that it comes before the cause
	joined := job.Load()
	if joined == nil || Phase.Load() == Finalized {
		who := "this process"
		if joined != nil {
			who = joined.Member(joined.Rank()).String()
		}
		Logger.Error(fmt.Sprint(who, " ", cause))
		os.Exit(status)
	}
	joined.Abort(ctx, status, cause)
	select {}
}

// AbortAsAsked is Abort for MPI_Abort.
func (c *Call) AbortAsAsked(code int) {
	status := code & 0xff
	if status == 0 && code != 0 { // which must not pass for success
		status = 1
	}
	c.Abort(status, fmt.Errorf("called %v with code %d", c.site(), code))
}

// OnAbort ends this process soon, whatever the program is doing. It is for ranks.Config.
func OnAbort(status int) {
	aborted.Store(true)
	Process.Aborted()
	go func() {
		flushOutput()
		limit := leavingTime
		if faulted.Load() {
			limit = afterFaultTime
		}
		if joined := job.Load(); joined != nil {
			ctx := ranks.WithCaller(context.Background(), "the exit after an abort", func() string { return "libmpi" })
			within(limit, func() { joined.TraceAs(ctx, func() { _ = joined.Leave(ctx) }) })
		}
		os.Exit(status)
	}()
}

// awaitExitIfAborted keeps from the program the errors that only follow from an abort.
func awaitExitIfAborted() {
	if aborted.Load() {
		select {}
	}
}

func flushOutput() { within(flushTime, Process.FlushC, Process.FlushFortran) }

// within runs tasks side by side, and returns when they are done or the time is up.
func within(limit time.Duration, tasks ...func()) {
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(task)
	}
	ctx, done := context.WithTimeout(context.Background(), limit)
	go func() {
		running.Wait()
		done()
	}()
	<-ctx.Done()
}

// AbortForFault ends the job for a bad pointer of the program. c is the call that the process
// is in, and may be nil.
func AbortForFault(c *Call, address abi.Address) {
	faulted.Store(true)
	if c == nil {
		abort(context.Background(), 1, fmt.Errorf(
			"cannot use the memory at %#x for a request or a window; check its count, and keep it until the operation is over", address))
	}
	c.Abort(1, c.failure(Errorf(abi.ErrBuffer,
		"it cannot use the memory at %#x; check the pointers and counts of this call, and of any request that is under way "+
			"(GOTRACEBACK=all shows the library's own stack)", address)))
}
