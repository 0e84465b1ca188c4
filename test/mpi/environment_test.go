//go:build mpi

package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/chrometrace"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestEnvironment(t *testing.T) { conforms(t, "environment.c", 2, 1) }

// MPICH adds in the program's own arithmetic, and so would trap.
func TestTheProcessIsUndisturbed(t *testing.T) {
	program := compile(t, "guest.c")
	passes(t, 1, alone(t, program))
	passes(t, 2, launch(t, 2, program))
}

// alone returns the command that runs a program on our library, with no launcher.
func alone(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := command(t, program, args...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+built(t, "mpi/lib"))
	return cmd
}

// cite returns the place of the line in mishaps.c that has a mark.
func cite(t *testing.T, mark string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/mishaps.c")
	at := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.Contains(line, "/* "+mark+" */") })
	if at < 0 {
		t.Fatalf("no line has the mark %q: %v", mark, err)
	}
	return fmt.Sprint("mishaps.c:", at+1)
}

func TestMishapsAreExplained(t *testing.T) {
	program := compile(t, "mishaps.c")
	for _, c := range []struct {
		mishap        string
		ranks, status int
		once          []string
	}{
		{"early", 1, 1, []string{"MPI_Comm_rank at " + cite(t, "early"), "before MPI_Init"}},
		{"early-abort", 1, 4, []string{"called MPI_Abort at"}},
		{"late", 1, 1, []string{"MPI_Barrier at " + cite(t, "late"), "after MPI_Finalize"}},
		{"twice", 3, 1, []string{"initialized only once"}},
		{"abort", 3, 42, []string{"rank 1 (localhost) called MPI_Abort at " + cite(t, "abort") + " with code 42"}},
		{"alarm", 3, 9, []string{"rank 1 (localhost) called MPI_Abort at " + cite(t, "alarm")}},
		{"rank", 4, 1, []string{"failed in MPI_Send at " + cite(t, "rank") + " with MPI_ERR_RANK"}},
		{"file", 3, 1, []string{"MPI_File_open at " + cite(t, "file"), "docs/mpi-library.md"}},
		{"handler", 3, 1, []string{"MPI_Comm_call_errhandler at " + cite(t, "handler"), "MPI_ERR_IO"}},
		{"kind", 1, 1, []string{"MPI_ERR_ARG: errhandler was made for a window"}},
		{"string", 1, 1, []string{"is not from MPI_Add_error_class"}},
		{"pointer", 2, 1, []string{"rank 1 (localhost) failed in MPI_Ssend at " + cite(t, "pointer") + " with MPI_ERR_BUFFER"}},
		{"result", 2, 1, []string{"MPI_Comm_rank at " + cite(t, "result"), "cannot use the memory"}},
		{"exit", 3, 1, []string{"rank 1 (localhost) exited without calling MPI_Finalize", "MPIX_ERR_PROC_FAILED: rank 1"}},
		{"crash", 3, 139, []string{"rank 1 (localhost) was killed by SIGSEGV"}},
		{"kill", 4, 137, []string{"with MPIX_ERR_PROC_FAILED: rank 0"}},
		{"kill", 2, 137, []string{"MPI_Recv at " + cite(t, "lost") + " with MPIX_ERR_PROC_FAILED: rank 0"}},
		{"fork", 2, 0, []string{"a child of rank 0 (localhost) called MPI_Barrier after fork"}},
		{"mismatch", 2, 1, []string{
			"rank 0 (localhost) called MPI_Allreduce #1 (Sum of 1 int32) at " + cite(t, "allreduce"),
			"rank 1 (localhost) called MPI_Bcast #1 (4 uint8 from root 1) at " + cite(t, "bcast"),
		}},
		{"returned", 2, 0, []string{"MPI_ERR_NOT_SAME in MPI_Bcast at mishaps.c:", "called MPI_Barrier #1"}},
		{"deadlock", 2, 1, []string{
			"in MPI_Recv (tag 7) at " + cite(t, "recv") + " for rank 1",
			"in MPI_Waitall on MPI_Ibarrier #1 at " + cite(t, "waitall") + " for rank 0",
			"MPI_Sendrecv or MPI_Isend",
		}},
	} {
		t.Run(c.mishap, func(t *testing.T) {
			o := run(t, launch(t, c.ranks, program, c.mishap))
			if o.status != c.status || strings.Count(o.stderr, " failed in ") > 1 || strings.Contains(o.stderr, "goroutine") {
				t.Errorf("want status %d and one explanation: %v", c.status, o)
			}
			for _, phrase := range c.once {
				if strings.Count(o.stderr, phrase) != 1 {
					t.Errorf("want %q once: %v", phrase, o)
				}
			}
		})
	}

	t.Run("no launcher ends the job after code 0, yet it ends with its output", func(t *testing.T) {
		stdout := succeeds(t, launch(t, 3, program, "abort-0"))
		if strings.Count(stdout, "unflushed words") != 3 {
			t.Errorf("it printed %q", stdout)
		}
	})
	t.Run("the library is never an agent", func(t *testing.T) {
		if stdout := succeeds(t, alone(t, program, "--goclust-agent", "version")); !regexp.MustCompile(`^goclust \S+.*\npassed on 1\n$`).MatchString(stdout) {
			t.Errorf("it printed %q", stdout)
		}
		cmd := alone(t, program, "nothing")
		cmd.Env = append(cmd.Env, "GOCLUST_HOSTS="+filepath.Join(t.TempDir(), "hosts"))
		fails(t, cmd, "MPI_Init_thread", "goclust launch --hosts")
	})
	t.Run("a trace has the calls and their lines", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "trace.json")
		succeeds(t, launch(t, 2, "--trace", path, program, "traced"))
		trace := chrometrace.Read(t, path)
		for name, mark := range map[string]string{"MPI_Irecv": "irecv", "MPI_Waitall": "traced waitall", "MPI_Allreduce": "traced allreduce"} {
			if !slices.ContainsFunc(trace.Calls, func(total chrometrace.Total) bool {
				return total.Name == name && total.Line == cite(t, mark) && total.Count == 10
			}) {
				t.Errorf("want 10 calls of %s at %s, among %+v", name, cite(t, mark), trace.Calls)
			}
		}
		for _, total := range trace.Calls {
			if !strings.HasPrefix(total.Name, "MPI_") {
				t.Errorf("%+v is no call of MPI", total)
			}
			if (total.Name == "MPI_Init_thread" || total.Name == "MPI_Finalize") && total.Count != 2 {
				t.Errorf("%+v is not one call on each rank", total)
			}
		}
	})
}

func TestCallersAreFoundInAnyBinary(t *testing.T) {
	mpi := []string{"-I", built(t, "mpi/include"), "-L", built(t, "mpi/lib"), "-lmpi"}
	line := regexp.QuoteMeta(cite(t, "early"))
	library := compileC(t, "mishaps.c", append(mpi, "-shared", "-fPIC", "-gz")...)
	loader := filepath.Join(t.TempDir(), "loader")
	succeeds(t, command(t, need.Program(t, "cc"), "-o", loader, library, "-Wl,--allow-shlib-undefined"))
	for program, place := range map[string]string{
		loader: line,
		compileC(t, "mishaps.c", append(mpi, "-no-pie", "-O2", "-gdwarf-4")...): line,
		compileC(t, "mishaps.c", append(mpi, "-O0", "-g0")...):                  `before_init\+0x\w+ in mishaps`,
		compileC(t, "mishaps.c", append(mpi, "-O0", "-s")...):                   `mishaps\+0x\w+`,
	} {
		if o := fails(t, alone(t, program, "early")); !regexp.MustCompile("MPI_Comm_rank at " + place + " with").MatchString(o.stderr) {
			t.Errorf("want the place %s: %v", place, o)
		}
	}
}
