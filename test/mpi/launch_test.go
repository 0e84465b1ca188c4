//go:build mpi

package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// launchMPI returns "goclust launch --mpi" with args.
func launchMPI(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, built(t, "goclust"), append([]string{"launch", "--mpi"}, args...)...)
}

// prints checks the lines that a command prints, in any order.
func prints(t *testing.T, cmd *exec.Cmd, want ...string) {
	t.Helper()
	got := strings.Split(strings.TrimSpace(succeeds(t, cmd)), "\n")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s printed %q, not %q", cmd, got, want)
	}
}

// onOurs returns what whose.c prints as one program on our library.
func onOurs(ranks int) (lines []string) {
	for rank := range ranks {
		lines = append(lines, fmt.Sprintf("goclust %d/%d program 0", rank, ranks))
	}
	return lines
}

// withRPATH and withRUNPATH link to a library of the real MPICH, in ways that lead to it.
func withRPATH(t *testing.T, flags ...string) []string {
	return append(withRUNPATH(t, flags...), "-Wl,--disable-new-dtags")
}

func withRUNPATH(t *testing.T, flags ...string) []string {
	lib := mpich(t, "lib")
	return append(flags, "-I", mpich(t, "include"), "-L", lib, "-Wl,--allow-shlib-undefined,--enable-new-dtags,-rpath,"+lib)
}

// standIn builds a copy of whose.c that needs an MPI by another name, and finds none.
func standIn(t *testing.T, name string) string {
	t.Helper()
	const functions = "MPI_Init_thread MPI_Finalize MPI_Abort MPI_Barrier MPI_Comm_rank MPI_Comm_size MPI_Comm_get_attr MPI_Get_library_version MPI_Sendrecv_replace"
	library := filepath.Join(t.TempDir(), name)
	cc := command(t, need.Program(t, "cc"), "-shared", "-fPIC", "-Wl,-soname,"+name, "-o", library, "-xc", "-")
	cc.Stdin = strings.NewReader("void " + strings.ReplaceAll(functions, " ", "() {} void ") + "() {}")
	succeeds(t, cc)
	return compileC(t, "whose.c", "-I", mpich(t, "include"), library)
}

func TestOurLibraryComesFirst(t *testing.T) {
	for name, program := range map[string]string{
		"no path":      compile(t, "whose.c"),
		"RUNPATH":      compileC(t, "whose.c", withRUNPATH(t, "-lmpi")...),
		"RPATH":        compileC(t, "whose.c", withRPATH(t, "-lmpi")...),
		"standard ABI": compileC(t, "whose.c", withRPATH(t, "-DMPI_ABI", "-lmpi_abi")...),
		"C++, Fortran": compileC(t, "whose.c", withRPATH(t, "-Wl,--no-as-needed", "-lmpicxx", "-lmpifort", "-lmpi")...),
		"sanitized":    compileC(t, "whose.c", withRPATH(t, "-fsanitize=address", "-lmpi")...),
		"Debian's":     standIn(t, "libmpich.so.12"),
		"Cray's":       standIn(t, "libmpi_gnu_123.so.12"),
	} {
		t.Run(name, func(t *testing.T) {
			prints(t, launchMPI(t, "-n", "2", "-x", "ASAN_OPTIONS=detect_leaks=0", program), onOurs(2)...)
			script := `LD_LIBRARY_PATH=$1:$LD_LIBRARY_PATH; "$0"` // as "module load" does
			prints(t, launchMPI(t, "-n", "2", "-x", "ASAN_OPTIONS=detect_leaks=0", "sh", "-c", script, program, mpich(t, "lib")), onOurs(2)...)
		})
	}
}

func TestOurLibraryIsOpenedInPlaceOfAnother(t *testing.T) {
	module := compileC(t, "whose.c", withRPATH(t, "-shared", "-fPIC", "-lmpi")...)
	standard := compileC(t, "whose.c", withRPATH(t, "-shared", "-fPIC", "-DMPI_ABI", "-lmpi_abi")...)
	opener := compileC(t, "opener.c", "-ldl", "-Wl,--enable-new-dtags,-rpath,"+filepath.Dir(module))
	prints(t, launchMPI(t, "-n", "2", opener, standard), onOurs(2)...)
	prints(t, launchMPI(t, "-n", "2", opener, filepath.Base(module)), onOurs(2)...) // by the opener's own RUNPATH
	versioned, err := filepath.EvalSymlinks(mpich(t, "lib/libmpi.so"))
	if err != nil {
		t.Fatal(err)
	}
	for _, library := range []string{"libmpi.so", "libmpi.so.40,libmpich.so.12", mpich(t, "lib/libmpi.so.12"), mpich(t, "lib/libmpi_abi.so.1"), versioned} {
		prints(t, launchMPI(t, opener, library), "goclust")
	}
}

func TestAProfilerStaysInFront(t *testing.T) {
	profiler := compileC(t, "profiler.c", "-shared", "-fPIC", "-I", mpich(t, "include"))
	linked := compileC(t, "whose.c", withRPATH(t, profiler, "-lmpi")...)
	prints(t, launchMPI(t, linked), "goclust 0/1 program 0", "profiled")
	preloaded := compileC(t, "whose.c", withRPATH(t, "-lmpi")...)
	prints(t, launchMPI(t, "-x", "LD_PRELOAD="+profiler, preloaded), "goclust 0/1 program 0", "profiled")
}

func TestTheUsersVariablesAreKept(t *testing.T) {
	lib := built(t, "mpi/lib")
	prints(t, launchMPI(t, "-x", "LD_LIBRARY_PATH=/a:/b", "-x", "LD_PRELOAD=libm.so.6", "printenv", "LD_LIBRARY_PATH", "LD_PRELOAD"),
		lib+":/a:/b", lib+"/libgoclust-preload.so:libm.so.6")
	prints(t, launchMPI(t, "-n", "2", "sh", "-c", "echo $PMI_RANK $MPI_LOCALRANKID/$MPI_LOCALNRANKS"), "0 0/2", "1 1/2")
}

func TestSeveralProgramsAndRestarts(t *testing.T) {
	first, second := compile(t, "whose.c"), compileC(t, "whose.c", withRPATH(t, "-DMPI_ABI", "-lmpi_abi")...)
	prints(t, launchMPI(t, "-n", "1", first, ":", "-n", "2", second), "goclust 0/3 program 0", "goclust 1/3 program 1", "goclust 2/3 program 1")
	prints(t, launchMPI(t, "-n", "2", "--max-restarts", "1", first, "fail at first"), onOurs(2)...)
	prints(t, launchMPI(t, "-n", "2", "sh", "-c", `"$0" && "$0"`, first), append(onOurs(2), onOurs(2)...)...)
	fails(t, launchMPI(t, "-n", "1", first, ":", "-n", "1", "true"), "rank 1")
	fails(t, launchMPI(t, "--heal", first), "cannot take in new ranks", "--max-restarts")
}

func TestTheFlagIsAlsoAVariable(t *testing.T) {
	program := compileC(t, "whose.c", withRUNPATH(t, "-lmpi")...)
	with := func(value string, args ...string) *exec.Cmd {
		cmd := command(t, built(t, "goclust"), slices.Concat([]string{"launch"}, args, []string{program})...)
		cmd.Env = append(os.Environ(), "GOCLUST_MPI="+value)
		return cmd
	}
	prints(t, with("1"), onOurs(1)...)
	prints(t, with("1", "--mpi=false"), "MPICH V 0/1 program 0")
	fails(t, with("yes"), `--mpi (GOCLUST_MPI) is "yes"`)
}

func TestAnotherABIIsRefused(t *testing.T) {
	home := os.Getenv("OPENMPI_HOME")
	if home == "" {
		need.Skip(t, "OPENMPI_HOME is not set")
	}
	lib := filepath.Join(home, "lib")
	program := compileC(t, "whose.c", "-I", filepath.Join(home, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-lmpi")
	fails(t, launchMPI(t, "env", program), "whose is linked to libmpi.so.40", "build it with MPICH", "mpirun")
	fails(t, launchMPI(t, "sh", "-c", program), "asks for "+lib+"/libmpi.so.40", "build it with MPICH")
	fails(t, launchMPI(t, compileC(t, "opener.c", "-ldl"), lib+"/libmpi.so.40"), "libmpi.so.40", "build it with MPICH")
	fails(t, launchMPI(t, standIn(t, "libmpich.so.10")), "linked to libmpich.so.10")
	fails(t, launchMPI(t, compileC(t, "opener.c", "-ldl", "-Wl,--defsym=PMPI_Finalize=main")), "has an MPI linked into it")
}

func TestAnMPIThatSlipsPastFails(t *testing.T) {
	fails(t, launchMPI(t, "-n", "2", "env", "-u", "LD_PRELOAD", compileC(t, "whose.c", withRPATH(t, "-lmpi")...)), "PMI")
}

// install copies the binary to a folder, and returns its path there.
func install(t *testing.T, folder string) string {
	t.Helper()
	succeeds(t, command(t, "install", "-D", "-t", folder, built(t, "goclust")))
	return filepath.Join(folder, "goclust")
}

// A cache is pruned, and an installation replaced, while jobs run.
func TestAJobOutlivesTheLibrarysFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "lib")
	succeeds(t, command(t, "cp", "-R", built(t, "mpi/lib"), folder))
	cmd := command(t, compile(t, "removed.c"), folder)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+folder)
	if o := run(t, cmd); o.status != 0 || o.stdout != "passed on 1\n" || strings.Count(o.stderr, "libgoclust-mark.so:") != 1 {
		t.Errorf("want success and one warning: %v", o)
	}
}

func TestWhereTheLibraryIsFound(t *testing.T) {
	prefix, program := filepath.Join(t.TempDir(), "a: b"), compileC(t, "whose.c", withRPATH(t, "-lmpi")...)
	goclust := install(t, filepath.Join(prefix, "bin"))
	fails(t, command(t, goclust, "launch", "--mpi", program), "not beside "+goclust, "make libmpi")
	succeeds(t, command(t, "sh", "-c", `mkdir -p "$1" && cp -R "$0" "$1"`, built(t, "mpi"), filepath.Join(prefix, "lib/goclust")))
	prints(t, command(t, goclust, "launch", "--mpi", "-n", "2", program), onOurs(2)...)
}
