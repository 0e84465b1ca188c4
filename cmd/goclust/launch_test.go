package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestDryRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(file, []byte("ops@a slots=2\nb slots=2"), 0o600); err != nil {
		t.Fatal(err)
	}
	try := func(want string, args ...string) {
		t.Helper()
		var lines strings.Builder
		for rank, host := range strings.Fields(want) {
			fmt.Fprintf(&lines, "%d\t%s\n", rank, host)
		}
		if stdout, stderr, _ := commandLine(t, append([]string{"launch", "--dry-run"}, args...)...); stdout != lines.String() || stderr != "" {
			t.Errorf("%q: got %q and %q, want %s", args, stdout, stderr, want)
		}
	}
	t.Setenv("SLURM_JOB_NODELIST", "")
	t.Setenv("PBS_NODEFILE", "")
	try("localhost")
	try("localhost localhost", "-np", "2", "program", "-n", "5")
	try("a a b b", "--hosts", file, "help")
	try("a b", "-hostfile", file, "-n", "2")
	try("a a a b b", "-machinefile", file, "--ranks", "5", "--oversubscribe")
	try("a a n1 n3", "-H", "a:2", "-H", "n[1,3]")

	t.Setenv("SLURM_JOB_NODELIST", "z,n[01,03]")
	t.Setenv("SLURM_TASKS_PER_NODE", "2,1(x2)")
	try("z z n01 n03")
	try("a", "--host", "a")
}

func TestRelaunch(t *testing.T) {
	for flags, want := range map[string]string{
		"":                             "rankof",
		"--ranks 1":                    "rankof",
		"--ranks 3":                    "rank0of3 rank1of3 rank2of3",
		"--host localhost:4,127.0.0.1": "rank0of2 rank1of2",
		"--host localhost:4 --ranks 2": "rank0of2 rank1of2",
	} {
		dir := t.TempDir()
		cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"probe", "--dir", dir}, strings.Fields(flags)...)...)
		out, err := cmd.CombinedOutput()
		files, _ := fs.Glob(os.DirFS(dir), "*")
		if got := strings.Join(files, " "); err != nil || got != want {
			t.Errorf("%q: got %q, want %q (%v: %s)", flags, got, want, err, out)
		}
	}
}

func TestSecondProgramIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{
		"-n 1 a : -n 2 b":          true,
		"a -v : -np 2 b x":         true,
		"a : --ranks=2 b":          true,
		"a : -x V=1 -H h -n 2 b":   true,
		"a : -env V 1 -host h sh":  true,
		"a : /bin/sh":              true,
		"sh a.sh : sh b.sh":        true,
		"cut -d : -f1 : -n 2 b":    true,
		"a : --mca btl tcp -n 2 b": true,
		"a : -genv A B -n 2 b":     true,
		"a : -c 2 b":               true,
		"a : only-on-the-hosts":    true,
		"a -v : --host h b":        true,
		"a -v : --new 1 -n 2 b":    true,
		"a -v : /bin/sh":           true,
		"cut -d : -f1":             false,
		"cut -d : -c 1 file":       false,
		"sort -t : -n file":        false,
		"sort -t : -n -k 2 file":   false,
		"awk -F : {print} file":    false,
		"echo :":                   false,
		"-n 1 -- echo a : -n 2 b":  false,
		"-n 2 -n 2 a -n 3 -n 4 -x": false,
	} {
		_, stderr, status := commandLine(t, strings.Fields("launch --dry-run --host localhost:2 "+line)...)
		if refused && (status != 2 || !strings.Contains(stderr, "GOCLUST_RANK")) || !refused && status != 0 {
			t.Errorf("%s: got status %d and %q", line, status, stderr)
		}
	}
}

func TestNoSlotsBarsThisMachineUnderEveryName(t *testing.T) {
	stdout, stderr, _ := commandLine(t, "launch", "--dry-run", "--host", "localhost:0,127.0.0.1,other")
	if stdout != "0\tother\n" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	if _, stderr, status := commandLine(t, "launch", "--dry-run", "--host", "localhost:0,127.0.0.1"); status == 0 || !strings.Contains(stderr, "slots=0") {
		t.Errorf("with no other host, got status %d and %q", status, stderr)
	}
}
