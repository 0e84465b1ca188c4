// Package store is the cache of weights on a host's disk. Each model has a
// folder, in which a file holds one range of a tensor and is named after that
// range and its checksum. Any number of processes, on any hosts, may use one
// cache at once. docs/weights.md describes the format.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// version names the folder of this format. Any change to it takes a new one.
const version = "weights-v1"

// Dir returns the root of goclust's cache, which need not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("GOCLUST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for a cache: %w; set GOCLUST_CACHE to a folder", err)
	}
	return filepath.Join(dir, "goclust"), nil
}

const makeRoom = `run "goclust cache prune" on that host, or set GOCLUST_CACHE to a larger disk`

// explain adds the cure to an error from writing under root.
func explain(root string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
		return fmt.Errorf("the disk of the cache %s is full; %s", root, makeRoom)
	}
	return fmt.Errorf("cannot write to the cache: %w; set GOCLUST_CACHE to a folder that is writable", err)
}

// CheckRoom refuses a transfer that cannot fit, before it starts.
func (f *Folder) CheckRoom(needed int64) error {
	if free, known := disk.Free(f.dir); known && uint64(needed) > free {
		return fmt.Errorf("its share needs %.1f MiB more, and the disk of the cache %s has %.1f MiB free; %s",
			float64(needed)/(1<<20), f.root, float64(free)/(1<<20), makeRoom)
	}
	return nil
}
