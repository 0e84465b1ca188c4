package store

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// Jobs hold a model's lock shared, and whoever deletes its files holds it alone.
// It lies beside the folder, because NFS cannot remove one with an open file.
const lockSuffix = ".lock"

const (
	lockPoll     = 20 * time.Millisecond
	lockPatience = time.Minute
)

// tryLock returns nil if the lock is taken. On a file system without locks, only
// pruning during a job is unsafe.
func tryLock(dir string, hold disk.Hold) (*os.File, error) {
	return disk.TryLock(dir+lockSuffix, hold, 0o600)
}

func lockShared(ctx context.Context, dir string) (*os.File, error) {
	for start := time.Now(); time.Since(start) < lockPatience; {
		if lock, err := tryLock(dir, disk.Shared); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, fmt.Errorf("another process has held %s for %v", dir+lockSuffix, lockPatience)
}
