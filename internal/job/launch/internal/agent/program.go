package agent

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// cacheLife is how long a copied program is kept after its last use.
const cacheLife = 14 * 24 * time.Hour

// findProgram returns the path of the file that the ranks run, copying it from
// the launcher if need be.
func findProgram(plan *protocol.Plan, launcher io.ReadWriter) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// A remote agent runs from the cache, so its own path says where that is.
	cache := filepath.Dir(filepath.Dir(self))
	if filepath.Base(cache) == bootstrap.CacheFolder && strings.HasPrefix(filepath.Base(filepath.Dir(cache)), "goclust") {
		markUsed(self)
		defer prune(cache)
	}
	if plan.Program == protocol.FromAgent {
		return self, nil
	}
	name := plan.Args[0]
	own, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		own, err = filepath.Abs(own) // the user's PATH asks for it
	}
	switch {
	case err != nil && plan.Program == protocol.FromHost:
		return "", lookError(name, err)
	case err == nil && plan.Program != protocol.FromLauncher:
		return own, nil
	}
	return fetchProgram(name, own, cache, launcher)
}

func lookError(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%q is not executable; run chmod +x on it", name)
	case !strings.Contains(name, "/"):
		return fmt.Errorf("%q is not on PATH (%s); give its path, as in ./%s", name, os.Getenv("PATH"), name)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("cannot run %q: %w", name, err)
}

// fetchProgram returns a file with the same contents as the launcher's. The one
// at own is preferred, since a program may look for files beside itself.
func fetchProgram(name, own, cache string, launcher io.ReadWriter) (string, error) {
	in := bufio.NewReader(launcher)
	var offer protocol.Offer
	if _, err := launcher.Write([]byte{0}); err != nil {
		return "", err
	}
	if err := gob.NewDecoder(in).Decode(&offer); err != nil {
		return "", err
	}
	if offer.Refusal != "" {
		return "", errors.New(offer.Refusal)
	}
	if _, err := os.Stat(offer.Loader); offer.Loader != "" && err != nil {
		return "", bootstrap.LoaderError(name, offer.Loader)
	}
	if matches(own, offer) {
		return own, nil
	}
	path := filepath.Join(cache, offer.Hash, filepath.Base(name))
	if info, err := os.Stat(path); err == nil && info.Size() == offer.Size {
		markUsed(path)
		return path, nil
	}
	if _, err := launcher.Write([]byte{0}); err != nil {
		return "", err
	}
	if err := store(path, in, offer); err != nil {
		return "", fmt.Errorf("cannot copy %q here: %w", name, err)
	}
	return path, nil
}

func matches(path string, offer protocol.Offer) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != offer.Size {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	hash, err := bootstrap.Hash(f)
	return err == nil && hash == offer.Hash
}

// store puts the file at path whole or not at all.
func store(path string, from io.Reader, offer protocol.Offer) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "part.")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	hash, err := bootstrap.Hash(io.TeeReader(io.LimitReader(from, offer.Size), f))
	if err := cmp.Or(err, f.Chmod(0o700), f.Close()); err != nil {
		return err
	}
	if hash != offer.Hash {
		return errors.New("it changed while it was being copied; launch again")
	}
	// Hosts that share a home folder race here. To replace a file that another
	// is already running would break it under NFS.
	if os.Link(f.Name(), path) == nil || matches(path, offer) {
		return nil
	}
	return os.Rename(f.Name(), path)
}

func markUsed(program string) {
	_ = os.Chtimes(filepath.Dir(program), time.Time{}, time.Now())
}

// prune keeps old builds from filling a small disk for ever.
func prune(cache string) {
	entries, _ := os.ReadDir(cache)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.RemoveAll(filepath.Join(cache, entry.Name()))
		}
	}
}
