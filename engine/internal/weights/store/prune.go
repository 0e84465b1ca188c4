package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// A Model describes a folder of the cache.
type Model struct {
	ID, Name, Path string
	Bytes          int64
	Used           time.Time
	Busy           bool // a job has it open
}

var idPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// List returns the models under root, the last used first.
func List(root string) ([]Model, error) {
	folders, err := os.ReadDir(filepath.Join(root, version))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Model
	for _, folder := range folders {
		if !folder.IsDir() || !idPattern.MatchString(folder.Name()) {
			continue
		}
		dir := filepath.Join(root, version, folder.Name())
		name, _ := os.ReadFile(filepath.Join(dir, nameFile)) // the ID will do
		m := Model{ID: folder.Name(), Name: string(name), Path: dir}
		err := eachFile(dir, func(_ string, info fs.FileInfo) error {
			m.Bytes += info.Size()
			if info.ModTime().After(m.Used) {
				m.Used = info.ModTime()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if lock, err := tryLock(dir, disk.Alone); lock != nil {
			_ = lock.Close()
		} else {
			m.Busy = err == nil
		}
		all = append(all, m)
	}
	slices.SortFunc(all, func(a, b Model) int { return b.Used.Compare(a.Used) })
	return all, nil
}

// Prune removes the files of a listed model that have gone unused for a time,
// or all of them if that is 0. It leaves a busy model alone.
func Prune(root, id string, unused time.Duration) (freed int64, busy bool, err error) {
	if !idPattern.MatchString(id) {
		return 0, false, fmt.Errorf("%.40q is not the ID of a cached model", id)
	}
	dir := filepath.Join(root, version, id)
	lock, err := tryLock(dir, disk.Alone)
	if lock == nil {
		return 0, err == nil, err
	}
	defer lock.Close()
	kept, nameBytes := false, int64(0)
	err = eachFile(dir, func(path string, info fs.FileInfo) error {
		switch {
		case info.Name() == nameFile:
			nameBytes = info.Size()
		case unused > 0 && time.Since(info.ModTime()) < unused:
			kept = true
		default:
			if err := os.Remove(path); err != nil {
				return err
			}
			freed += info.Size()
		}
		return nil
	})
	if err != nil || kept {
		return freed, false, err
	}
	return freed + nameBytes, false, errors.Join(os.RemoveAll(dir), os.Remove(lock.Name()))
}

// eachFile follows no link, and skips files that vanish meanwhile.
func eachFile(dir string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || info.IsDir():
			return err
		}
		return visit(path, info)
	})
}
