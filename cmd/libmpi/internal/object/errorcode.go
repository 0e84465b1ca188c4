package object

import (
	"fmt"
	"strings"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// A code that the library returns has its class in the low byte, and above that the number
// of the failure. Those that the program adds come after abi.ErrLastcode.
const (
	classBits  = 8
	classMask  = 1<<classBits - 1
	lastNumber = abi.ErrLastcode>>classBits - 1
)

func predefinedClass(code int) bool { return meanings[code] != "" }

// failureLog remembers the texts of the last failures. An older code gives that of its class.
type failureLog struct {
	mu       sync.Mutex
	number   int
	failures [1024]loggedFailure
}

type loggedFailure struct {
	code int
	site *site
	text string
}

var recentErrors failureLog

func (l *failureLog) add(class int, at *site, text string) (code int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number = l.number%lastNumber + 1
	code = l.number<<classBits | class
	l.failures[l.number%len(l.failures)] = loggedFailure{code, at, strings.Clone(text[:min(len(text), abi.MaxErrorString)])}
	return code
}

func (l *failureLog) find(code int) (loggedFailure, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.failures[code>>classBits%len(l.failures)]
	return f, f.code == code
}

// CodeClass returns the class of an error code, if it is one.
func CodeClass(code int) (class int, valid bool) {
	switch {
	case code > abi.ErrLastcode:
		added, found := AddedCodes.find(code)
		return added.class, found
	case code == abi.ErrLastcode || code == abi.Success:
		return code, true
	}
	return code & classMask, code > 0 && predefinedClass(code&classMask)
}

// CodeText returns what MPI_Error_string says of an error code, if it is one.
func CodeText(code int) (text string, valid bool) {
	class, valid := CodeClass(code)
	switch {
	case !valid:
		return "", false
	case code > abi.ErrLastcode:
		added, _ := AddedCodes.find(code)
		return added.text, true
	case code == abi.Success:
		return "MPI_SUCCESS: no error", true
	case code == abi.ErrLastcode:
		return "MPI_ERR_LASTCODE: the last of the library's error codes", true
	}
	if f, found := recentErrors.find(code); found {
		return fmt.Sprintf("%s in %v: %s", codeName(class), f.site, f.text), true
	}
	return codeName(class) + ": " + meanings[class], true
}

// codeName returns the name of a predefined class, and else the number.
func codeName(code int) string {
	if predefinedClass(code) {
		return abi.Names[abi.Handle(code)]
	}
	return fmt.Sprint("error code ", code)
}

// meanings has that of each predefined class.
var meanings = map[int]string{
	abi.ErrAbi:                  "the ABI is wrongly set up",
	abi.ErrAccess:               "permission is denied",
	abi.ErrAmode:                "invalid access mode",
	abi.ErrArg:                  "invalid argument",
	abi.ErrAssert:               "invalid assertion",
	abi.ErrBadFile:              "invalid file name",
	abi.ErrBase:                 "invalid base address",
	abi.ErrBuffer:               "invalid buffer",
	abi.ErrComm:                 "invalid communicator",
	abi.ErrConversion:           "a conversion function failed",
	abi.ErrCount:                "invalid count",
	abi.ErrDims:                 "invalid dimensions",
	abi.ErrDisp:                 "invalid displacement",
	abi.ErrDupDatarep:           "the data representation exists already",
	abi.ErrEagain:               "the call cannot be made just now",
	abi.ErrErrhandler:           "invalid error handler",
	abi.ErrFile:                 "invalid file",
	abi.ErrFileExists:           "the file exists",
	abi.ErrFileInUse:            "the file is in use",
	abi.ErrGroup:                "invalid group",
	abi.ErrInStatus:             "each status has its own error code",
	abi.ErrInfo:                 "invalid info object",
	abi.ErrInfoKey:              "invalid info key",
	abi.ErrInfoNokey:            "the info object has no such key",
	abi.ErrInfoValue:            "invalid info value",
	abi.ErrIntern:               "internal error of the library",
	abi.ErrIo:                   "input or output failed",
	abi.ErrKeyval:               "invalid attribute key",
	abi.ErrLocktype:             "invalid lock type",
	abi.ErrName:                 "no such service is published",
	abi.ErrNoMem:                "out of memory",
	abi.ErrNoSpace:              "out of space",
	abi.ErrNoSuchFile:           "no such file",
	abi.ErrNoreq:                "out of requests",
	abi.ErrNotSame:              "ranks disagree on a collective call",
	abi.ErrOp:                   "invalid operation",
	abi.ErrOther:                "an error of no other class",
	abi.ErrPending:              "the request is still under way",
	abi.ErrPort:                 "invalid port name",
	abi.ErrProcAborted:          "a process has aborted",
	abi.ErrProcFailed:           "a rank was lost",
	abi.ErrProcFailedPending:    "a rank that might have sent the message was lost",
	abi.ErrQuota:                "the quota is used up",
	abi.ErrRank:                 "invalid rank",
	abi.ErrReadOnly:             "the file is read-only",
	abi.ErrRequest:              "invalid request",
	abi.ErrRevoked:              "the communicator was revoked",
	abi.ErrRmaAttach:            "the memory cannot be attached",
	abi.ErrRmaConflict:          "accesses to a window conflict",
	abi.ErrRmaFlavor:            "the window is of the wrong flavor",
	abi.ErrRmaRange:             "the access lies outside the window",
	abi.ErrRmaShared:            "the memory cannot be shared",
	abi.ErrRmaSync:              "the window is wrongly synchronized",
	abi.ErrRoot:                 "invalid root",
	abi.ErrService:              "invalid service name",
	abi.ErrSession:              "invalid session",
	abi.ErrSize:                 "invalid size",
	abi.ErrSpawn:                "processes could not be started",
	abi.ErrStream:               "invalid stream",
	abi.ErrTag:                  "invalid tag",
	abi.ErrTimeout:              "the call has timed out",
	abi.ErrTopology:             "invalid topology",
	abi.ErrTruncate:             "a message is longer than its buffer",
	abi.ErrType:                 "invalid datatype",
	abi.ErrUnknown:              "unknown error",
	abi.ErrUnsupportedDatarep:   "the data representation is not supported",
	abi.ErrUnsupportedOperation: "the call is not supported",
	abi.ErrValueTooLarge:        "a value is too large to store",
	abi.ErrWin:                  "invalid window",
	abi.TErrCannotInit:          "the library has no interface for tools",
	abi.TErrCvarSetNever:        "the variable can never be set",
	abi.TErrCvarSetNotNow:       "the variable cannot be set now",
	abi.TErrInvalid:             "invalid use of the interface for tools",
	abi.TErrInvalidHandle:       "invalid handle",
	abi.TErrInvalidIndex:        "invalid index",
	abi.TErrInvalidItem:         "invalid item",
	abi.TErrInvalidName:         "invalid name",
	abi.TErrInvalidSession:      "invalid session",
	abi.TErrMemory:              "out of memory",
	abi.TErrNotAccessible:       "the variable is not accessible",
	abi.TErrNotInitialized:      "the interface for tools is not initialized",
	abi.TErrNotSupported:        "the request is not supported",
	abi.TErrOutOfHandles:        "out of handles",
	abi.TErrOutOfSessions:       "out of sessions",
	abi.TErrPvarNoAtomic:        "the variable cannot be read and reset at once",
	abi.TErrPvarNoStartstop:     "the variable cannot be started or stopped",
	abi.TErrPvarNoWrite:         "the variable cannot be written",
}
