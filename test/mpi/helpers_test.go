//go:build mpi

package mpi

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
)

// hungAfter only ends a job that would never end.
const hungAfter = 3 * time.Minute

// built returns the path of something that "make libmpi" leaves in bin.
func built(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(need.Root(t), "bin", name)
	if _, err := os.Stat(path); err != nil {
		need.Skip(t, "%v; run make libmpi", err)
	}
	return path
}

// mpich returns a path in the real MPICH.
func mpich(t *testing.T, name string) string {
	t.Helper()
	home := os.Getenv("MPICH_HOME")
	if home == "" {
		need.Skip(t, "MPICH_HOME is not set")
	}
	return filepath.Join(home, name)
}

// command returns one that is killed if it hangs.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), hungAfter)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	return cmd
}

// outcome is how a command ended.
type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("status %d, stdout %q and stderr:\n%s", o.status, o.stdout, o.stderr)
}

func run(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeeds returns the stdout of a command, which must end with status 0.
func succeeds(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	o := run(t, cmd)
	if o.status != 0 {
		t.Fatalf("%s: %v", cmd, o)
	}
	return o.stdout
}

// fails checks that a command ends with another status, and says each phrase.
func fails(t *testing.T, cmd *exec.Cmd, phrases ...string) outcome {
	t.Helper()
	o := run(t, cmd)
	if o.status <= 0 {
		t.Fatalf("%s did not fail by itself: %v", cmd, o)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.stderr, phrase) {
			t.Errorf("%s does not say %q: %v", cmd, phrase, o)
		}
	}
	return o
}

// compileC builds a program in testdata with flags, which follow its name.
func compileC(t *testing.T, source string, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), strings.TrimSuffix(source, ".c"))
	args := append([]string{"-g", "-O1", "-Wall", "-pthread", "-o", program, filepath.Join("testdata", source)}, flags...)
	succeeds(t, command(t, need.Program(t, "cc"), append(args, "-lm")...))
	return program
}

// compile builds a program against the real MPICH, as its users' programs were.
func compile(t *testing.T, source string) string {
	t.Helper()
	return compileC(t, source, "-I", mpich(t, "include"), "-L", mpich(t, "lib"), "-Wl,--allow-shlib-undefined", "-lmpi")
}

// launch returns the command that runs a job on our library. args are any flags of
// "goclust launch", and then the program.
func launch(t *testing.T, ranks int, args ...string) *exec.Cmd {
	t.Helper()
	flags := []string{"launch", "--mpi", "-n", strconv.Itoa(ranks)}
	return command(t, built(t, "goclust"), append(flags, args...)...)
}

// onMPICH returns the command that runs a job on the real MPICH.
func onMPICH(t *testing.T, ranks int, args ...string) *exec.Cmd {
	t.Helper()
	flags := []string{"-n", strconv.Itoa(ranks), "-genv", "LD_LIBRARY_PATH", mpich(t, "lib")}
	return command(t, mpich(t, "bin/mpiexec"), append(flags, args...)...)
}

// passes checks that a program which uses check.h came to its end.
func passes(t *testing.T, ranks int, cmd *exec.Cmd) {
	t.Helper()
	if got, want := succeeds(t, cmd), fmt.Sprintf("passed on %d\n", ranks); !strings.HasSuffix(got, want) {
		t.Errorf("%s printed %q, not %q", cmd, got, want)
	}
}

// conforms runs a program that uses check.h on each number of ranks. The last also runs
// over TCP, built for the standard ABI with our own header. The real MPICH runs it on the first, which checks the program's own beliefs.
func conforms(t *testing.T, source string, sizes ...int) {
	t.Helper()
	program := compile(t, source)
	passes(t, sizes[0], onMPICH(t, sizes[0], program))
	for _, ranks := range sizes {
		passes(t, ranks, launch(t, ranks, program))
	}
	last := sizes[len(sizes)-1]
	standard := compileC(t, source, "-I", built(t, "mpi/include/abi"), "-L", built(t, "mpi/lib"), "-lmpi_abi")
	passes(t, last, launch(t, last, "--links", "tcp", standard))
}
