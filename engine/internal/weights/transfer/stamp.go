package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// ErrChanged is wrapped by the error for a file that no longer has the bytes
// that it had, or may not.
var ErrChanged = errors.New("changed while it was in use")

// A fileState is what the file system says of an open file. It leaves out the
// device, whose number may change at each mount.
type fileState struct {
	inode uint64
	size  int64
	// Programs can set the time of modification, but not that of change.
	modified, changed int64

	links   uint64
	inPlace bool
}

// stateOf returns zero for a file that cannot be asked, as on NFS once another
// host has removed it.
func stateOf(file *os.File) fileState {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return fileState{}
	}
	return fileState{
		inode: stat.Ino, size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(),
		links: uint64(stat.Nlink), inPlace: disk.InPlace(file), //nolint:unconvert // it is narrower on other systems
	}
}

// unwrittenSince reports whether nothing has happened to the file, or only to
// its names. Renaming and removing a file set its time of change too.
func (s fileState) unwrittenSince(old fileState) bool {
	renamed := s.links != old.links || s.inPlace != old.inPlace
	return s.size == old.size && s.modified == old.modified && (s.changed == old.changed || renamed)
}

// tick is how coarse the file's times are: a tick of the kernel's clock, or up
// to two seconds.
func (s fileState) tick() time.Duration {
	if s.changed%int64(time.Second) == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}

func (l *localCopy) currentStates() (states []fileState) {
	for _, file := range l.file.WeightFiles() {
		states = append(states, stateOf(file))
	}
	return states
}

// CopyState changes whenever this rank's own copy of the model is written to.
func (m *Model) CopyState() string {
	if m.local == nil {
		return ""
	}
	return fmt.Sprint(m.local.currentStates())
}

// stamp changes whenever the files do.
func (l *localCopy) stamp() uint64 {
	hash := xxhash.New()
	host, _ := os.Hostname() // the rest tells files apart too
	fmt.Fprintln(hash, host)
	for _, s := range l.states {
		fmt.Fprintln(hash, s.inode, s.size, s.modified, s.changed)
	}
	return hash.Sum64()
}

// changedAround reports whether a file may have been written to since a time.
func (l *localCopy) changedAround(since time.Time) bool {
	return slices.ContainsFunc(l.states, func(s fileState) bool {
		changed := time.Unix(0, s.changed)
		return since.Sub(changed) < s.tick() && time.Until(changed) < s.tick() // a server's clock may be far ahead
	})
}

// settle waits until a further write would get a later time than the files have.
func (l *localCopy) settle(ctx context.Context) error {
	for _, s := range l.states {
		if age := time.Since(time.Unix(0, s.changed)); age.Abs() < s.tick() {
			select {
			case <-time.After(s.tick() - age):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// checkUnchanged shows that what was read since l.states were taken is what the
// files held then.
func (l *localCopy) checkUnchanged() error {
	if !l.used.Load() {
		return nil
	}
	for i, now := range l.currentStates() {
		// With a manifest, it is safer to load again than to explain a change.
		if !now.unwrittenSince(l.states[i]) || l.proofs != nil && now.changed != l.states[i].changed {
			return errBeingWritten(l.file.WeightFiles()[i].Name())
		}
		l.states[i] = now
	}
	return nil
}

func errBeingWritten(path string) error {
	return fmt.Errorf("%s %w; start again once it is written", path, ErrChanged)
}
