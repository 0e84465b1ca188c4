package hub

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

const lockPoll = 50 * time.Millisecond

// lock takes the lock of a blob; closing the result releases it. While another
// process has it, lock reports that one's progress, and fails if that stops.
// Without locks a download goes ahead, since writers of one partial file put
// the same bytes in the same places.
func (r *resolver) lock(ctx context.Context, f file) (*os.File, error) {
	if err := os.MkdirAll(r.cache.locks, folderMode); err != nil {
		return nil, diskError(err)
	}
	seen, seenAt := int64(-1), time.Now()
	for {
		if held, err := disk.TryLock(r.cache.lock(f), disk.Alone, fileMode); held != nil || err != nil {
			return held, diskError(err)
		}
		if done := r.cache.arrived(f); done != seen {
			seen, seenAt = done, time.Now()
			r.report(f, done)
		}
		if time.Since(seenAt) > r.lockPatience {
			return nil, fmt.Errorf("another process holds %s and has downloaded nothing for %v; stop that process and run again", r.cache.lock(f), r.lockPatience)
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return nil, err
		}
	}
}

// arrived returns the size of the partial copy of f that was written last.
// Those of huggingface_hub have a random part in their names.
func (c cache) arrived(f file) int64 {
	entries, _ := os.ReadDir(filepath.Dir(c.blob(f))) // if there is no folder, nothing has arrived
	var size int64
	var latest time.Time
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), f.hash) || !strings.HasSuffix(entry.Name(), partialSuffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(latest) {
			size, latest = info.Size(), info.ModTime()
		}
	}
	return size
}
