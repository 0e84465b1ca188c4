package agent

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/mpicheck"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// findLibrary finds goclust's MPI library for a job that runs on it, copying it from the launcher if need be.
func (j *job) findLibrary(cache string) (err error) {
	if !j.plan.OwnMPI {
		return nil
	}
	j.library = j.plan.LocalLibrary
	if !j.plan.Local {
		if j.library, err = fetchLibrary(cache, j.session.Program); err != nil {
			return err
		}
	}
	// The loader takes these for separators, and has no way to quote them.
	if strings.ContainsAny(j.library, " :;$") {
		if j.openLibrary, err = os.Open(j.library); err != nil {
			return err
		}
		j.library = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), j.openLibrary.Fd())
	}
	return nil
}

// fetchLibrary returns a folder in the cache with the same files as the launcher's.
func fetchLibrary(cache string, launcher io.ReadWriter) (string, error) {
	in := bufio.NewReader(launcher)
	var library protocol.Library
	if err := binary.Write(launcher, binary.BigEndian, protocol.Wish{Library: true}); err != nil {
		return "", err
	}
	if err := gob.NewDecoder(in).Decode(&library); err != nil {
		return "", err
	}
	if library.Refusal != "" {
		return "", errors.New(library.Refusal)
	}
	folder := filepath.Join(cache, library.Hash, bootstrap.LibraryFolder)
	err := os.MkdirAll(folder, 0o700)
	markUsed(folder)
	for i := 0; i < len(library.Files) && err == nil; i++ {
		file, path := library.Files[i], filepath.Join(folder, library.Files[i].Name)
		if file.Link != "" {
			if err = os.Symlink(file.Link, path); errors.Is(err, fs.ErrExist) {
				err = nil
			}
		} else if !isStored(path, file.Offer) {
			if err = binary.Write(launcher, binary.BigEndian, protocol.Wish{Library: true, Index: uint32(i), Contents: true}); err == nil {
				err = store(path, in, file.Offer)
			}
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot copy the MPI library here: %w", err)
	}
	return folder, nil
}

// refuseOtherABI fails for a program that goclust's MPI library cannot serve.
func (j *job) refuseOtherABI(p *program) error {
	const rebuild = "build it with MPICH's shared library or the mpicc beside goclust's, or "
	path, name := mpicheck.Unwrap(p.path, p.Args)
	for _, library := range mpicheck.Libraries(path) {
		if _, err := os.Stat(filepath.Join(j.library, library)); err == nil {
			return nil
		}
		if mpicheck.IsImplementation(library) {
			return fmt.Errorf("%s is linked to %s, and --mpi has only MPICH's ABI and the standard one; "+
				rebuild+"start it with its own MPI's mpirun", name, library)
		}
	}
	if mpicheck.HasOwnMPI(path) {
		return fmt.Errorf("%s has an MPI linked into it, which --mpi cannot replace; "+rebuild+"leave out --mpi", name)
	}
	return nil
}

// addLibrary puts goclust's MPI library before any other. See preload.c in cmd/libmpi/loader.
func (j *job) addLibrary(v *variables) {
	prepend := func(name, text string) { v.set(name, strings.TrimSuffix(text+":"+v.get(name), ":")) }
	prepend("LD_LIBRARY_PATH", j.library)
	prepend("LD_PRELOAD", filepath.Join(j.library, bootstrap.Preload))
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0") // or it refuses to follow any preloaded library
}
