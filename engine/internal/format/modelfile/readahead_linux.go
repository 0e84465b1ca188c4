package modelfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func willNeed(file *os.File, offset, size int64) {
	const step = 128 << 10 // the kernel cuts a request to the disk's read-ahead, by default this
	for done := int64(0); done < size; done += step {
		_ = unix.Fadvise(int(file.Fd()), offset+done, min(step, size-done), unix.FADV_WILLNEED) // only a hint
	}
}
