package mpicheck

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"os"
	"strings"
	"testing"
)

func write(t *testing.T, name, contents string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(contents), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestLibraryNames(t *testing.T) {
	type kind struct{ isMPI, needsOwn bool }
	for names, want := range map[string]kind{
		"libmpi.so.12 libmpi.12.dylib libmpich.so.12 libmpichfort.so.12 libmpifort.so.12 libmpi_abi.so.1":        {true, false},
		"libmpi.so.40 libmpi.40.dylib libmpi_mpifh.so.40 libmpi_cray.so.12 libmpi_gnu_123.so.12 libmpi_ibm.so.3": {true, true},
		"libmpir.so.23 libmpfr.so.6 libmpg123.so.0 libgmp.so.10 libopen-pal.so.80":                               {false, false},
	} {
		for name := range strings.FieldsSeq(names) {
			if got := (kind{anyMPI.MatchString(name), NeedsOwnLauncher(name)}); got != want {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

// machoStub is the headers of a macOS program or library that needs one other.
func machoStub(t *testing.T, library string) string {
	name := append([]byte(library), make([]byte, 8-len(library)%8)...)
	command := macho.DylibCmd{Cmd: macho.LoadCmdDylib, Len: uint32(24 + len(name)), Name: 24}
	header := macho.FileHeader{Magic: macho.Magic64, Cpu: macho.CpuArm64, Type: macho.TypeExec, Ncmd: 1, Cmdsz: command.Len}
	var file bytes.Buffer
	for _, part := range []any{header, uint32(0), command, name} {
		if err := binary.Write(&file, binary.LittleEndian, part); err != nil {
			t.Fatal(err)
		}
	}
	return file.String()
}

func TestLinked(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "direct", machoStub(t, "@rpath/libmpi.12.dylib"))
	write(t, "plain", machoStub(t, "/opt/libmpi.so/libc.dylib"))
	write(t, "script", "#!/bin/sh\n")
	for line, want := range map[string]string{
		"./direct":                   "./direct libmpi.12.dylib",
		"env A=b nice -n 5 ./direct": "./direct libmpi.12.dylib",
		"./plain":                    "./plain ",
		"./script ./direct":          "./script ",
		"env":                        "env ",
	} {
		args := strings.Fields(line)
		if program, library := Linked(args[0], args); program+" "+library != want {
			t.Errorf("%s: got %q and %q, want %q", line, program, library, want)
		}
	}
}

func TestAUsersLibraryIsNoImplementation(t *testing.T) {
	for name, want := range map[string]bool{
		"libmpi.so.1": true, "libmpich.so.10": true, "libmpi_abi.so.0": true, "libmpi_mpifh.so.40": true,
		"libmpi_utils.so.1": false, "libmpi_gtl_cuda.so.0": false,
	} {
		if got := IsImplementation(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
