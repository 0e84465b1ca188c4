package attributes

import (
	"os"
	"strconv"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/internal/job/jobenv"
)

// inC returns C's number for a predefined key. Fortran's is one more.
func inC(keyval int) int { return (keyval - 1) | 1 }

func predefined(keyval int) bool {
	_, _, ours := jobAttribute(keyval)
	return ours || inC(keyval) >= abi.WinBase && inC(keyval) <= abi.WinModel
}

// jobAttribute returns the value of a key that every communicator has, if it is one.
func jobAttribute(keyval int) (value int, found, ours bool) {
	switch inC(keyval) {
	case abi.TagUb:
		return object.TagLimit, true, true
	case abi.Host:
		return abi.ProcNull, true, true
	case abi.Io:
		return abi.AnySource, true, true
	case abi.WtimeIsGlobal:
		return 0, true, true
	case abi.Lastusedcode:
		return object.LastUsedCode(), true, true
	case abi.Appnum:
		value, found = programNumber()
		return value, found, true
	case abi.UniverseSize:
		return object.World.Size, true, true // nothing can be spawned
	}
	return 0, false, false
}

func windowAttribute(w *object.Win, keyval int) (attribute object.Attribute, ours bool) {
	switch inC(keyval) {
	case abi.WinBase:
		return object.Attribute{Value: int(w.Base)}, true
	case abi.WinSize:
		return constant(w.Bytes), true
	case abi.WinDispUnit:
		return constant(w.DispUnit), true
	case abi.WinCreateFlavor:
		return constant(w.Flavor), true
	case abi.WinModel:
		return constant(abi.WinUnified), true
	}
	return attribute, false
}

// constants has a cell for each value that a predefined attribute has had.
var constants = struct {
	sync.Mutex
	cells map[int]abi.Address
}{cells: map[int]abi.Address{}}

func constant(value int) object.Attribute {
	constants.Lock()
	defer constants.Unlock()
	if constants.cells[value] == 0 {
		constants.cells[value] = object.NewCell(value)
	}
	return object.Attribute{Value: value, Integer: true, Cell: constants.cells[value]}
}

// programNumber says which of the launcher's programs this is. Other launchers do not tell.
func programNumber() (int, bool) {
	number, err := strconv.Atoi(os.Getenv(jobenv.Program))
	return number, err == nil
}
