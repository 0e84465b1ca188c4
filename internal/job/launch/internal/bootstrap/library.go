package bootstrap

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
)

const (
	// LibraryFolder holds a copy of the MPI library, inside the folder of its hash. Raise
	// its number when that layout changes.
	LibraryFolder = "mpi-v1"

	// Preload is the file that puts the MPI library before a program's own.
	Preload = "libgoclust-preload.so"
)

// FindLibrary returns the folder of the MPI library for a platform. It is beside one
// of these builds of goclust, or installed in the lib folder beside theirs.
func (s *BinaryCache) FindLibrary(platform Platform, builds ...string) (string, error) {
	if !strings.HasPrefix(string(platform), "linux_") {
		return "", cure.Add(fmt.Errorf("goclust's MPI library is only for Linux, and this is %s", platform), "leave out --mpi, and install MPICH")
	}
	wanted := "mpi"
	for _, build := range builds {
		for _, place := range []string{"mpi", "mpi_" + string(platform)} {
			for _, root := range []string{".", "../lib/goclust"} {
				folder := filepath.Join(filepath.Dir(build), root, place, "lib")
				preload, err := s.get(filepath.Join(folder, Preload))
				if err == nil && preload.Platform == platform {
					return filepath.Abs(folder)
				}
				if err == nil {
					wanted = "mpi_" + string(platform)
				}
			}
		}
	}
	return "", cure.Add(fmt.Errorf("--mpi needs goclust's MPI library for %s, which is not beside %s", platform, builds[0]),
		`copy the folder "mpi" of the %s archive to %s, or in a checkout run "make libmpi" and use bin/goclust`,
		platform, filepath.Join(filepath.Dir(builds[0]), wanted))
}

// Library describes the shared libraries in a folder, and returns the contents of each, or nil for a link.
func (s *BinaryCache) Library(folder string) (library protocol.Library, contents []*Binary, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return library, nil, err
	}
	listing := LibraryFolder
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".so") {
			continue
		}
		file, path := protocol.LibraryFile{Name: entry.Name()}, filepath.Join(folder, entry.Name())
		if entry.Type() == fs.ModeSymlink {
			file.Link, _ = os.Readlink(path) // if it fails, so will get
		}
		var b *Binary
		if file.Link == "" || strings.Contains(file.Link, "/") {
			if b, err = s.get(path); err != nil {
				return library, nil, err
			}
			file.Link, file.Offer = "", protocol.Offer{Hash: b.Hash, Size: b.Size}
		}
		library.Files = append(library.Files, file)
		contents = append(contents, b)
		listing += fmt.Sprintf("\n%s %s%s", file.Name, file.Link, file.Offer.Hash)
	}
	library.Hash, err = Hash(strings.NewReader(listing))
	return library, contents, err
}
