package hub

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// The umask narrows these, so that a group can share a cache.
const (
	folderMode = 0o777
	fileMode   = 0o666
)

// cache is one repository's place in huggingface_hub's cache:
//
//	models--OWNER--NAME/blobs/HASH             a file's content
//	models--OWNER--NAME/snapshots/COMMIT/FILE  a link to its blob
//	models--OWNER--NAME/refs/main              the commit last seen
//	.locks/models--OWNER--NAME/HASH.lock       held while that blob is written
type cache struct{ dir, locks string }

func newCache(root, repo string) cache {
	folder := "models--" + strings.Replace(repo, "/", "--", 1)
	return cache{filepath.Join(root, folder), filepath.Join(root, ".locks", folder)}
}

func (c cache) blob(f file) string { return filepath.Join(c.dir, "blobs", f.hash) }
func (c cache) lock(f file) string { return filepath.Join(c.locks, f.hash+".lock") }
func (c cache) mainRef() string    { return filepath.Join(c.dir, "refs", "main") }

func (c cache) snapshot(commit, name string) string {
	return filepath.Join(c.dir, "snapshots", commit, filepath.FromSlash(name))
}

// main lists the files that are present of the commit last seen.
func (c cache) main() (revision, error) {
	ref, err := os.ReadFile(c.mainRef())
	if err != nil {
		return revision{}, err
	}
	rev := revision{strings.TrimSpace(string(ref)), map[string]file{}}
	if !hashPattern.MatchString(rev.commit) {
		return revision{}, fmt.Errorf("%s does not hold a commit", c.mainRef())
	}
	return rev, fs.WalkDir(os.DirFS(c.snapshot(rev.commit, "")), ".", func(name string, _ fs.DirEntry, err error) error {
		if info, err := os.Stat(c.snapshot(rev.commit, name)); err == nil && info.Mode().IsRegular() {
			rev.files[name] = file{name: name, size: info.Size()}
		}
		return err
	})
}

// setMain records the commit, unless the cache is another's to write.
func (c cache) setMain(commit string) error {
	if old, err := os.ReadFile(c.mainRef()); err == nil && string(old) == commit {
		return nil
	}
	// Outside refs, where huggingface_hub would take it for a branch.
	draft := filepath.Join(c.dir, "main."+rand.Text())
	defer os.Remove(draft)
	err := os.MkdirAll(filepath.Dir(c.mainRef()), folderMode)
	if err == nil {
		err = os.WriteFile(draft, []byte(commit), fileMode)
	}
	if err == nil {
		err = os.Rename(draft, c.mainRef())
	}
	if err == nil || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return diskError(err)
}

// link puts a blob in a snapshot. The caller holds the blob's lock.
func (c cache) link(commit string, f file) error {
	path := c.snapshot(commit, f.name)
	target, err := filepath.Rel(filepath.Dir(path), c.blob(f))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return diskError(err)
	}
	if present(path, f) {
		return nil
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diskError(err)
	}
	if os.Symlink(target, path) == nil || present(path, f) {
		return nil
	}
	// Some file systems, such as the exFAT of memory cards, have no links.
	return diskError(os.Rename(c.blob(f), path))
}

// present reports whether path holds f. The checksum was tested when it was written.
func present(path string, f file) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == f.size
}

// checkRoom fails early where a download would fill the disk.
func checkRoom(dir string, needed int64) error {
	if free, known := disk.Free(dir); known && uint64(needed) > free {
		return fmt.Errorf("it needs %d MiB more and %s has %d MiB free; make room, or set HF_HUB_CACHE to a larger disk", needed>>20, dir, free>>20)
	}
	return nil
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; set HF_HUB_CACHE to a folder that is writable and has room", err)
}
