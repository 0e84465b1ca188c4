package staging

import (
	_ "embed"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
)

//go:generate go run ../../../internal/cuda/ptxgen compute_50 fold.ptx fold.cu
//go:embed fold.ptx
var foldPTX []byte

type folds struct {
	module  driver.Module
	kernels [elem.Types]driver.Function
}

func (m *Mover) loadFolds() (err error) {
	if m.folds.module, err = m.LoadModule(foldPTX); err != nil {
		return err
	}
	for t := range elem.Types {
		if m.folds.kernels[t], err = m.Function(m.folds.module, "fold_"+t.String()); err != nil {
			return err
		}
	}
	return nil
}

// launchFold runs inside Do.
func (m *Mover) launchFold(dst []byte, fold elem.Fold, other driver.Address) driver.Result {
	const threads, mostBlocks, eachThread = 256, 2048, 8
	to, a, b := driver.AddressOf(dst), other, driver.AddressOf(fold.Local)
	if fold.LocalFirst {
		a, b = b, a
	}
	count, op := uint64(len(dst)/fold.Type.Size()), int32(fold.Op)
	params := []unsafe.Pointer{unsafe.Pointer(&to), unsafe.Pointer(&a), unsafe.Pointer(&b), unsafe.Pointer(&count), unsafe.Pointer(&op)}
	blocks := uint32(min(count/(threads*eachThread)+1, mostBlocks))
	return m.LaunchKernel(m.folds.kernels[fold.Type], blocks, 1, 1, threads, 1, 1, 0, m.up, &params[0], nil)
}
