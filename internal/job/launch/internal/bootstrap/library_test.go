package bootstrap

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeLibrary makes a folder that passes for the MPI library of a machine.
func writeLibrary(t *testing.T, folder string, machine elf.Machine) {
	header := elf.Header64{Machine: uint16(machine), Version: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64 bits, little-endian, version 1
	contents, err := binary.Append(nil, binary.LittleEndian, header)
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, Preload), contents, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachPlatformGetsItsLibrary(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLibrary(t, "bin/mpi/lib", elf.EM_X86_64)
	writeLibrary(t, "lib/goclust/mpi_linux_arm64/lib", elf.EM_AARCH64)
	writeLibrary(t, "unpacked/mpi/lib", elf.EM_RISCV)
	var binaries BinaryCache
	defer binaries.Close()
	for platform, want := range map[Platform]string{
		"linux_amd64":   "/bin/mpi/lib",
		"linux_arm64":   "/lib/goclust/mpi_linux_arm64/lib",
		"linux_riscv64": "/unpacked/mpi/lib",
		"linux_s390x":   `copy the folder "mpi" of the linux_s390x archive to bin/mpi_linux_s390x`,
		"darwin_arm64":  "only for Linux",
	} {
		got, err := binaries.FindLibrary(platform, "bin/goclust", "unpacked/goclust")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", platform, got, want)
		}
	}
}

// As with the agent's copy beside it, never write this sample again.
func TestStoredLibraryIsStillFound(t *testing.T) {
	const hash = "72747694ce9f99b00aa7cc6363ca2443"
	var binaries BinaryCache
	defer binaries.Close()
	library, _, err := binaries.Library(filepath.Join("testdata/stored", CacheFolder, hash, LibraryFolder))
	if err != nil || library.Hash != hash {
		t.Errorf("got %+v and error %v", library, err)
	}
}
