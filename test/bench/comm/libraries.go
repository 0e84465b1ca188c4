package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The libraries, with goclust in three forms.
const (
	ours = iota
	openMPI
	mpich
	encrypted
	libmpi
	libraryCount
)

var libraryNames = [libraryCount]string{"goclust", "Open MPI", "MPICH", "Encrypted", "libmpi"}

// A library returns the command lines that run a job, one for each of its
// settings that may be the fastest.
type library func(j job, seconds string) [][]string

//go:embed testdata/mpibench.c
var mpibench string

// prepare compiles mpibench for the peers, into dir. Those that take no part are nil.
func prepare(ctx context.Context, goclust, dir string, withLibmpi bool) (libraries [libraryCount]library, err error) {
	libraries[ours] = func(j job, seconds string) [][]string {
		return [][]string{{goclust, "bench", "comm", "--json", "--ranks", strconv.Itoa(j.ranks), "--links", j.link, "--cases", j.group, "--seconds", seconds}}
	}
	if libraries[mpich], err = compile(ctx, "MPICH_HOME", dir, mpichSettings); err != nil {
		return libraries, err
	}
	if withLibmpi {
		libraries[libmpi] = func(j job, seconds string) [][]string {
			return [][]string{{goclust, "launch", "--mpi", "-n", strconv.Itoa(j.ranks), "--links", j.link, programFor("MPICH_HOME", dir), j.group, seconds}}
		}
		return libraries, nil
	}
	// Within a host, goclust encrypts only if asked. It does between hosts by default.
	libraries[encrypted] = func(j job, seconds string) [][]string {
		if j.link == "shm" {
			return nil
		}
		return [][]string{append(libraries[ours](j, seconds)[0], "--encrypt")}
	}
	libraries[openMPI], err = compile(ctx, "OPENMPI_HOME", dir, openMPISettings)
	return libraries, err
}

func programFor(variable, dir string) string { return filepath.Join(dir, "mpibench-"+variable) }

func compile(ctx context.Context, variable, dir string, settings func(job) []string) (library, error) {
	home := os.Getenv(variable)
	if home == "" {
		return nil, fmt.Errorf("%s is not set; set it to the folder that holds that MPI's bin, include and lib", variable)
	}
	program, lib := programFor(variable, dir), filepath.Join(home, "lib")
	cc := exec.CommandContext(ctx, cmp.Or(os.Getenv("CC"), "cc"), "-O2", "-o", program, "-x", "c", "-",
		"-I", filepath.Join(home, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-Wl,--allow-shlib-undefined", "-lmpi")
	cc.Stdin = strings.NewReader(mpibench)
	if out, err := cc.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling mpibench.c for %s: %w\n%s", home, err, out)
	}
	return func(j job, seconds string) (commands [][]string) {
		for _, flags := range settings(j) {
			command := append([]string{filepath.Join(home, "bin", "mpiexec"), "-n", strconv.Itoa(j.ranks)}, strings.Fields(flags)...)
			commands = append(commands, append(command, program, j.group, seconds))
		}
		return commands
	}, nil
}

func (j job) crowded() bool { return j.ranks > runtime.NumCPU() }
func (j job) oneSided() bool {
	return slices.Contains([]string{"rma", "random", "patch", "own"}, j.group)
}

func openMPISettings(j job) []string {
	flags := "--allow-run-as-root --oversubscribe"
	if j.crowded() {
		flags += " --bind-to none --mca mpi_yield_when_idle 1"
	}
	switch {
	case j.link == "shm":
		flags += " --mca pml ob1 --mca btl sm,self"
		// Copying through its own buffers can beat having the kernel copy once.
		return []string{flags, flags + " --mca smsc ^cma"}
	case j.oneSided(): // these calls would otherwise bypass TCP
		flags += " --mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo"
	default:
		flags += " --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo --mca coll ^sm,han,ucc"
	}
	return []string{flags}
}

func mpichSettings(j job) []string {
	flags := "-bind-to core"
	if j.crowded() { // without these it spins through whole time slices
		flags = "-genv MPIR_CVAR_ENABLE_HEAVY_YIELD 1 -genv MPIR_CVAR_CH4_PROGRESS_THROTTLE 1 -genv MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT 16"
	}
	const bypass = " -genv MPIR_CVAR_NOLOCAL 1" // its own shared memory
	if j.link == "tcp" {
		return []string{flags + bypass + " -genv MPIR_CVAR_CH4_NETMOD ofi -genv FI_PROVIDER tcp -genv FI_TCP_IFACE lo"}
	}
	flags += " -genv MPIR_CVAR_CH4_NETMOD ucx -genv UCX_TLS self,sm"
	if j.group == "p2p" || j.group == "halo" { // UCX's shared memory is quicker for short messages
		return []string{flags, flags + bypass}
	}
	return []string{flags}
}

// time returns each case's median in microseconds, at its best settings.
func (l library) time(ctx context.Context, j job, seconds float64) (map[timed]float64, error) {
	best := make(map[timed]float64)
	for _, command := range l(j, fmt.Sprint(seconds)) {
		out, err := output(ctx, command, time.Duration((30+100*seconds)*float64(time.Second)))
		if err != nil {
			return best, err
		}
		for line := range strings.Lines(out) {
			if what, median, ok := parse(line); ok && (best[what] == 0 || median < best[what]) {
				best[what] = median
			}
		}
	}
	return best, nil
}

func output(ctx context.Context, command []string, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it ends its ranks
	cmd.WaitDelay = 5 * time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// parse reads a line of either benchmark. The MPIs print warnings among them.
func parse(line string) (what timed, median float64, ok bool) {
	var fields struct {
		Op     string
		Bytes  int
		Median float64 `json:"median_us"`
	}
	err := json.Unmarshal([]byte(line), &fields)
	if err != nil {
		_, err = fmt.Sscan(line, &fields.Op, &fields.Bytes, &fields.Median)
	}
	return timed{fields.Op, fields.Bytes}, fields.Median, err == nil
}
