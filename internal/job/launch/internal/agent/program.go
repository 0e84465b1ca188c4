package agent

import (
	"bufio"
	"cmp"
	"encoding/binary"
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
	"github.com/goclust/goclust/internal/sys/cure"
)

// cacheLife is how long a copied program is kept after its last use.
const cacheLife = 14 * 24 * time.Hour

// program is one of the job's programs, as this host runs it.
type program struct {
	protocol.Program
	index  int
	path   string
	folder string // "" for the agent's own

	speaksPMI bool // it is linked to an MPI that is served
}

// findPrograms finds those of this host's ranks, copying them from the launcher if need be.
func (j *job) findPrograms() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A remote agent runs from the cache, so its own path says where that is.
	cache := filepath.Dir(filepath.Dir(self))
	if filepath.Base(cache) == bootstrap.CacheFolder && strings.HasPrefix(filepath.Base(filepath.Dir(cache)), "goclust") {
		markUsed(self)
		defer prune(cache)
	}
	if err := j.findLibrary(cache); err != nil {
		return err
	}
	j.programs = make(map[int]*program)
	for i := j.plan.ProgramOf(j.plan.First); i <= j.plan.ProgramOf(j.plan.First+j.plan.Count-1); i++ {
		p := &program{Program: j.plan.Programs[i], index: i}
		if err := p.checkFolder(); err != nil {
			return err
		}
		if p.path, err = p.find(self, cache, j.session.Program); err != nil {
			return err
		}
		if err := j.refuseMPI(p); err != nil {
			return err
		}
		j.programs[i] = p
	}
	return nil
}

func (p *program) checkFolder() (err error) {
	if p.Dir == "" {
		return nil
	}
	if p.folder, err = filepath.Abs(p.Dir); err != nil {
		return err
	}
	// The dot asks for the right to enter it, and fails for a file.
	if _, err := os.Stat(p.folder + "/."); err != nil {
		return cure.Add(fmt.Errorf("cannot start ranks in %s: %w", p.folder, errors.Unwrap(err)), "make that folder on this host, or name another")
	}
	return nil
}

// find returns the path of the file that the ranks run.
func (p *program) find(self, cache string, launcher io.ReadWriter) (string, error) {
	if p.Source == protocol.FromAgent {
		return self, nil
	}
	for _, variable := range p.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			defer os.Setenv("PATH", os.Getenv("PATH"))
			os.Setenv("PATH", path)
		}
	}
	own, err := p.lookPath()
	switch {
	case err != nil && p.Source == protocol.FromHost:
		return "", lookError(p.Args[0], err)
	case err == nil && p.Source != protocol.FromLauncher:
		return own, nil
	}
	return p.fetch(own, cache, launcher)
}

// lookPath looks for a relative path in the program's folder, and then in the agent's.
func (p *program) lookPath() (string, error) {
	name := p.Args[0]
	if p.folder != "" && strings.Contains(name, "/") && !filepath.IsAbs(name) {
		if own, err := exec.LookPath(p.folder + "/" + name); err == nil {
			return own, nil
		}
	}
	own, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) || err == nil && p.folder != "" { // the user's PATH may ask for the first
		return filepath.Abs(own)
	}
	return own, err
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

// fetch returns a file with the same contents as the launcher's. The one
// at own is preferred, since a program may look for files beside itself.
func (p *program) fetch(own, cache string, launcher io.ReadWriter) (string, error) {
	name, in := p.Args[0], bufio.NewReader(launcher)
	var offer protocol.Offer
	if err := binary.Write(launcher, binary.BigEndian, protocol.Wish{Index: uint32(p.index)}); err != nil {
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
	if isStored(path, offer) {
		markUsed(path)
		return path, nil
	}
	if err := binary.Write(launcher, binary.BigEndian, protocol.Wish{Index: uint32(p.index), Contents: true}); err != nil {
		return "", err
	}
	if err := store(path, in, offer); err != nil {
		return "", fmt.Errorf("cannot copy %q here: %w", name, err)
	}
	return path, nil
}

// isStored is for a path in the cache, whose folder says what its contents are.
func isStored(path string, offer protocol.Offer) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == offer.Size
}

func matches(path string, offer protocol.Offer) bool {
	if !isStored(path, offer) {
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
