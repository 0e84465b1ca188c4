package transfer

import (
	"os"

	"golang.org/x/sys/unix"
)

// willNeed starts reading part of a file into the page cache, and does not wait.
func willNeed(file *os.File, offset, size int64) {
	const step = 128 << 10 // the kernel cuts a request to the disk's read-ahead, by default this
	for done := int64(0); done < size; done += step {
		_ = unix.Fadvise(int(file.Fd()), offset+done, min(step, size-done), unix.FADV_WILLNEED) // only a hint
	}
}
