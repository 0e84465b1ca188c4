package onesided

import (
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// emptyRegions counts what is attached with a size of 0, which a Window has no use for.
type emptyRegions struct {
	mu sync.Mutex
	at map[abi.Address]int
}

func (e *emptyRegions) add(base abi.Address) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.at == nil {
		e.at = map[abi.Address]int{}
	}
	e.at[base]++
}

func (e *emptyRegions) remove(base abi.Address) (found bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	count := e.at[base]
	if count > 1 {
		e.at[base]--
	} else {
		delete(e.at, base)
	}
	return count > 0
}

func checkDynamic(win *object.Win) error {
	if win.Flavor != abi.WinFlavorDynamic {
		return object.Errorf(abi.ErrRmaFlavor, "the memory of win is fixed; make it with MPI_Win_create_dynamic")
	}
	return nil
}

func mpiWinAttach(call *object.Call, win *object.Win, base abi.Address, size int) error {
	if err := checkDynamic(win); err != nil {
		return err
	}
	w := stateOf(win)
	switch {
	case size < 0:
		return object.Errorf(abi.ErrSize, "size is %d, and cannot be negative", size)
	case size == 0:
		w.empty.add(base)
		return nil
	}
	memory, err := object.Memory[byte](base, size)
	if err != nil {
		return err
	}
	_, err = w.memory.Attach(call.Context(), memory)
	return blameOn(abi.ErrRmaAttach, err)
}

func mpiWinDetach(_ *object.Call, win *object.Win, base abi.Address) error {
	if err := checkDynamic(win); err != nil {
		return err
	}
	w := stateOf(win)
	if w.empty.remove(base) {
		return nil
	}
	return blameOn(abi.ErrRmaAttach, w.memory.Detach(int(base)))
}
