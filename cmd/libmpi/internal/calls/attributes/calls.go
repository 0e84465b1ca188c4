package attributes

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommCreateKeyval(_ *object.Call, copier, deleter abi.Callback, state abi.Address) int {
	return createKey(forComm, copier, deleter, state)
}

func mpiCommFreeKeyval(_ *object.Call, keyval int) (int, error) { return freeKey(forComm, keyval) }

func mpiCommSetAttr(call *object.Call, comm *object.Comm, keyval int, value abi.Address) error {
	return ofComm(comm).set(call, keyval, value)
}

func mpiCommGetAttr(call *object.Call, comm *object.Comm, keyval int, to abi.Address) (bool, error) {
	if value, found, ours := jobAttribute(keyval); ours {
		if found {
			store(call, constant(value), to)
		}
		return found, nil
	}
	return ofComm(comm).get(call, keyval, to)
}

func mpiCommDeleteAttr(_ *object.Call, comm *object.Comm, keyval int) error {
	return ofComm(comm).remove(keyval)
}

func mpiTypeCreateKeyval(_ *object.Call, copier, deleter abi.Callback, state abi.Address) int {
	return createKey(forDatatype, copier, deleter, state)
}

func mpiTypeFreeKeyval(_ *object.Call, keyval int) (int, error) { return freeKey(forDatatype, keyval) }

func mpiTypeSetAttr(call *object.Call, datatype *object.Datatype, keyval int, value abi.Address) error {
	return ofDatatype(datatype).set(call, keyval, value)
}

func mpiTypeGetAttr(call *object.Call, datatype *object.Datatype, keyval int, to abi.Address) (bool, error) {
	return ofDatatype(datatype).get(call, keyval, to)
}

func mpiTypeDeleteAttr(_ *object.Call, datatype *object.Datatype, keyval int) error {
	return ofDatatype(datatype).remove(keyval)
}

func mpiWinCreateKeyval(_ *object.Call, copier, deleter abi.Callback, state abi.Address) int {
	return createKey(forWin, copier, deleter, state)
}

func mpiWinFreeKeyval(_ *object.Call, keyval int) (int, error) { return freeKey(forWin, keyval) }

func mpiWinSetAttr(call *object.Call, win *object.Win, keyval int, value abi.Address) error {
	return ofWin(win).set(call, keyval, value)
}

func mpiWinGetAttr(call *object.Call, win *object.Win, keyval int, to abi.Address) (bool, error) {
	if attribute, ours := windowAttribute(win, keyval); ours {
		store(call, attribute, to)
		return true, nil
	}
	return ofWin(win).get(call, keyval, to)
}

func mpiWinDeleteAttr(_ *object.Call, win *object.Win, keyval int) error {
	return ofWin(win).remove(keyval)
}

// The rest are the names of MPI-1.

func mpiKeyvalCreate(call *object.Call, copier, deleter abi.Callback, state abi.Address) int {
	return mpiCommCreateKeyval(call, copier, deleter, state)
}

func mpiKeyvalFree(call *object.Call, keyval int) (int, error) {
	return mpiCommFreeKeyval(call, keyval)
}

func mpiAttrPut(call *object.Call, comm *object.Comm, keyval int, value abi.Address) error {
	return mpiCommSetAttr(call, comm, keyval, value)
}

func mpiAttrGet(call *object.Call, comm *object.Comm, keyval int, to abi.Address) (bool, error) {
	return mpiCommGetAttr(call, comm, keyval, to)
}

func mpiAttrDelete(call *object.Call, comm *object.Comm, keyval int) error {
	return mpiCommDeleteAttr(call, comm, keyval)
}
