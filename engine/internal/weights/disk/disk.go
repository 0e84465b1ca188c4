// Package disk holds what the caches of downloads and of weights both ask of a
// file system, which may be a network's: locks between processes, and its room.
package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A Hold says who else may have a lock at the same time.
type Hold int

// The ways to hold a lock.
const (
	Alone  Hold = unix.LOCK_EX
	Shared Hold = unix.LOCK_SH
)

// TryLock locks the file at path, which it makes with perm if need be. It
// returns nil if the lock is taken: a blocking flock could not be cancelled, so
// callers poll. Closing the result releases the lock, and its holder may remove
// the file first. On a file system without locks it always succeeds.
func TryLock(path string, hold Hold, perm os.FileMode) (*os.File, error) {
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, perm)
	if err != nil {
		return nil, err
	}
	err = unix.Flock(int(lock.Fd()), int(hold)|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) || !InPlace(lock) {
		return nil, lock.Close()
	}
	return lock, nil
}

// InPlace reports whether the path that a file was opened by still names it.
func InPlace(file *os.File) bool {
	opened, errOpened := file.Stat()
	named, errNamed := os.Stat(file.Name())
	return errOpened == nil && errNamed == nil && os.SameFile(opened, named)
}

// Free returns the bytes that may still be written under dir. Some network file
// systems do not say.
func Free(dir string) (bytes uint64, known bool) {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return 0, false
	}
	return stat.Bavail * uint64(stat.Bsize), true
}
