package rendezvous

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/goclust/goclust/internal/job/jobsecret"
)

// note is an addressStore for hosts that share the user's home folder: a small file that
// lasts until the ranks have met.
type note struct {
	dir, name string
	posted    bool
}

const (
	// noteFolder's number is the version of what is in it.
	noteFolder = "meet-v1"
	// noteLife is how long the note of a rank 0 that was killed is kept.
	noteLife = 24 * time.Hour
)

// newNote names the file by the job's own secret, so no two jobs share one.
func newNote(secret string) *note {
	sum := sha256.Sum256([]byte("note " + secret))
	n := &note{name: fmt.Sprintf("%x", sum[:12])}
	if folder := jobsecret.Folder(); folder != "" {
		n.dir = filepath.Join(folder, noteFolder)
	}
	return n
}

func (n *note) path() string { return filepath.Join(n.dir, n.name) }

func (n *note) post(_ context.Context, addrs string) error {
	if n.dir == "" {
		return errors.New("rank 0 has no HOME to leave its address in")
	}
	entries, _ := os.ReadDir(n.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > noteLife {
			_ = os.Remove(filepath.Join(n.dir, entry.Name()))
		}
	}
	n.posted = true
	part := n.path() + ".part"
	if err := cmp.Or(os.MkdirAll(n.dir, 0o700), os.WriteFile(part, []byte(addrs), 0o600), os.Rename(part, n.path())); err != nil {
		_ = os.Remove(part)
		return fmt.Errorf("rank 0 cannot leave its address for the others: %w", err)
	}
	return nil
}

func (n *note) read(context.Context) (string, error) {
	if n.dir == "" {
		return "", errors.New("there is no HOME to find its address in")
	}
	// To open a folder makes NFS forget that a name in it was missing.
	for _, dir := range []string{filepath.Dir(n.dir), n.dir} {
		if f, err := os.Open(dir); err == nil {
			f.Close()
		}
	}
	addrs, err := os.ReadFile(n.path())
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("it has left no address in %s, which the hosts must share", n.dir)
	}
	return string(addrs), err
}

func (n *note) close() {
	if n.posted {
		_ = os.Remove(n.path())
	}
}
