package modelfile

import (
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func willNeed(file *os.File, offset, size int64) {
	advice := unix.Radvisory_t{Offset: offset, Count: int32(min(size, math.MaxInt32))}
	//nolint:staticcheck // only this call keeps the argument in place
	_, _, _ = unix.Syscall(unix.SYS_FCNTL, file.Fd(), unix.F_RDADVISE, uintptr(unsafe.Pointer(&advice))) // only a hint
}
