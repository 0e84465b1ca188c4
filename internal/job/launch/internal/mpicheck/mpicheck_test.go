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
	for names, want := range map[string]bool{
		"libmpi.so.12 libmpi.so.40 libmpich.so.12 libmpichfort.so.12 libmpifort.so.12 libmpi_mpifh.so.40 libmpi_abi.so.1": true,
		"libmpi_cray.so.12 libmpi_gnu_123.so.12 libmpich_intel.so.3 libmpi_ibm.so.3 /opt/lib/libmpi.40.dylib":             true,
		"libmpir.so.23 libmpfr.so.6 libmpg123.so.0 libgmp.so.10 libopen-pal.so.80 /opt/libmpi.so/libc.so.6":               false,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := firstMPI([]string{name}) != ""; got != want {
				t.Errorf("%s: got %v", name, got)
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

func TestEvidence(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "direct", machoStub(t, "@rpath/libmpi.12.dylib"))
	write(t, "indirect", machoStub(t, dir+"/direct"))
	write(t, "circular", machoStub(t, dir+"/circular"))
	write(t, "a.py", "#!/usr/bin/env python3\r\nimport sys\r\nfrom mpi4py import MPI\r\n")
	write(t, "b.py", "import numpy as np, mpi4py.MPI\n")
	write(t, "optional.py", "# import mpi4py\ntry:\n    import mpi4py\nexcept ImportError:\n    pass\n")
	for line, want := range map[string]string{
		"./direct":                           "./direct is linked to libmpi.12.dylib",
		"./indirect":                         "./indirect is linked to libmpi.12.dylib",
		"./circular":                         "",
		"env A=b nice -n 5 ./direct":         "./direct is linked to libmpi.12.dylib",
		"cksum ./direct":                     "",
		"./a.py":                             "./a.py imports mpi4py",
		"python3.12 -u -X dev b.py":          "b.py imports mpi4py",
		"python -m mpi4py.bench":             "python -m imports mpi4py",
		"python -c import~os;import~mpi4py":  "python -c imports mpi4py",
		"python optional.py a.py":            "",
		"python -m pip install mpi4py":       "",
		"python -m torch.distributed.run -c": "",
		"python -m":                          "",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "~", " ")
		}
		if got := Evidence(t.Context(), args[0], args); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
