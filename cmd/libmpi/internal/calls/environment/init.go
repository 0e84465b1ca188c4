package environment

import (
	"cmp"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

var (
	began, ending atomic.Bool

	// threadLevel is only told to the program. The library always allows the highest.
	threadLevel int
	mainThread  int
)

func mpiInit(call *object.Call, argc abi.Ints, argv abi.Address) error {
	_, err := mpiInitThread(call, argc, argv, abi.ThreadSingle)
	return err
}

func mpiInitThread(call *object.Call, _ abi.Ints, _ abi.Address, required int) (provided int, err error) {
	if began.Swap(true) {
		return 0, object.Errorf(abi.ErrOther, "MPI can be initialized only once; ask MPI_Initialized first")
	}
	threadLevel, mainThread = min(max(required, abi.ThreadSingle), abi.ThreadMultiple), thisThread()
	adoptEnvironment()
	settleFileLimit := raiseFileLimit()
	job, err := ranks.Join(call.Context(), &ranks.Config{DeepBuffers: true, Logger: object.Logger, OnAbort: object.OnAbort})
	if err != nil {
		return 0, err
	}
	settleFileLimit(job.Size())
	return threadLevel, call.Begin(job)
}

func mpiFinalize(call *object.Call) error {
	if ending.Swap(true) {
		return object.Errorf(abi.ErrOther, "it is under way already, and may be called only once")
	}
	err := cmp.Or(
		object.Self.Attributes.DeleteAll(abi.CommSelf),
		object.World.Attributes.DeleteAll(abi.CommWorld),
		call.RunFinalizers(),
	)
	if err != nil {
		ending.Store(false)
		return err
	}
	return call.End()
}

func mpiInitialized(*object.Call) bool { return object.Phase.Load() != object.BeforeInit }

func mpiFinalized(*object.Call) bool { return object.Phase.Load() == object.Finalized }

func mpiAbort(call *object.Call, _ *object.Comm, code int) {
	call.AbortAsAsked(code)
}

func mpiQueryThread(*object.Call) int { return threadLevel }

func mpiIsThreadMain(*object.Call) bool { return thisThread() == mainThread }
