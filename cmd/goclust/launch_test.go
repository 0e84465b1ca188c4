package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/launch"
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

// placed returns the words after each rank's number in a dry run.
func placed(t *testing.T, line string) string {
	t.Helper()
	stdout, stderr, status := commandLine(t, strings.Fields("launch --dry-run "+line)...)
	if status != 0 || stderr != "" {
		t.Errorf("%s: got status %d and %q", line, status, stderr)
	}
	var ranks []string
	for rank, text := range slices.Collect(strings.Lines(stdout)) {
		text, ok := strings.CutPrefix(text, fmt.Sprint(rank, "\t"))
		if !ok {
			t.Errorf("%s: the ranks are out of order in %q", line, stdout)
		}
		ranks = append(ranks, strings.Join(strings.Fields(text), "/"))
	}
	return strings.Join(ranks, " ")
}

func TestPlacementFlags(t *testing.T) {
	t.Setenv("SLURM_JOB_NODELIST", "s[1-3]")
	t.Setenv("SLURM_TASKS_PER_NODE", "2(x3)")
	for line, want := range map[string]string{
		"-H a,b:4 --ranks-per-host 2":              "a a b b",
		"-H a:4,b:4,c:4 -N 2 -n 3":                 "a a b",
		"-hosts a,b -ppn 3 -np 2":                  "a a",
		"-H a,b:0,c --map-by ppr:2:node":           "a a c c",
		"-H a:2,b:2 -pernode":                      "a b",
		"-H a,b --map-by :OVERSUBSCRIBE -c 3":      "a a b",
		"--nnodes 2":                               "s1 s2",
		"--nnodes 2 -n 3":                          "s1 s1 s2",
		"--nnodes=2:2 --nproc_per_node=3":          "s1 s1 s1 s2 s2 s2",
		"--standalone --nproc-per-node 2":          "localhost localhost",
		"-H a,b -N 2 --heal x":                     "a a b b",
		"-H a:2,b:2 -n 1 x : -n 3 y":               "a/x a/y b/y b/y",
		"-H a,b,c -N 2 x : y : -N 2 -n 2 z":        "a/x a/y b/z b/z",
		"-H a:2 x : -H b,c y":                      "a/x a/x b/y c/y",
		"-H a,b x : -n 3 -H b:2,c:2 y":             "a/x b/x b/y b/y c/y",
		"-N 2 -H a x : -H b y":                     "a/x a/x b/y b/y",
		"--standalone goclust serve : -n 1 ./pump": "localhost/goclust localhost/./pump",
	} {
		if got := placed(t, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestLaunchRefusals(t *testing.T) {
	t.Setenv("SLURM_JOB_NODELIST", "")
	t.Setenv("PBS_NODEFILE", "")
	for line, want := range map[string]string{
		"-N 0 x":                                "from 1",
		"-N many x":                             "cpu, gpu or auto",
		"-N gpu x":                              "contacts no host",
		"-H a,b -N 2 -n 5 --oversubscribe x":    "more than the 4",
		"-H a,b -N 1048576 x":                   "from 1 to 1048576",
		"--nnodes 2 x":                          "run it once",
		"--standalone -H a x":                   "this machine alone",
		"-n 0 x : -n 2 y":                       "from 1",
		"-H a x : -n 2 y":                       "more slots",
		"x : -H b y":                            "x has no hosts",
		"-H a,b x : -H a y":                     "ranks of a would not be consecutive",
		"-H a x : -n 2 -H b y":                  "for y, 2 ranks",
		"--bind-to board x":                     "hwthread, core",
		"--timeout soon x":                      "give seconds",
		"--timeout -5 x":                        "give seconds",
		"--timeout 1e99 x":                      "give seconds",
		"--max-restarts -1 x":                   "0 or more",
		"--max_restarts x x":                    `"x" for --max_restarts`,
		"--workdir= x":                          "name a folder",
		"--output-dir= x":                       "name a folder",
		"--output-dir a --log-dir a x":          "not both",
		"--heal x : y":                          "several programs cannot heal",
		"x : -x GOCLUST_HEAL=1 y":               "several programs cannot heal",
		"goclust serve --accept :7070 : -n 1 y": "several programs cannot heal",
		"--heal --max-restarts 1 x":             "does not heal",
		"--heal --log-dir d x":                  "come and go",
		"--output-dir d goclust serve":          "--heal=false",
		"--heal --standalone x":                 "every host that answers",
	} {
		stdout, stderr, status := commandLine(t, strings.Fields("launch --dry-run "+line)...)
		if status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: got status %d, %q and %q; want %q", line, status, stdout, stderr, want)
		}
	}
	if _, stderr, _ := commandLine(t, "launch", "--dry-run", "-H", "a slots=1 max_slots=2", "-N", "3"); !strings.Contains(stderr, "max_slots of 2") {
		t.Errorf("past max_slots, got %q", stderr)
	}
}

func TestParseTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "0": 0, "-1": 0, "90": 90 * time.Second, "0.5": time.Second / 2, "1h30m": 90 * time.Minute} {
		if got, ok := parseTimeout(text); got != want || !ok {
			t.Errorf("%q: got %v and %v", text, got, ok)
		}
	}
}

func TestEveryProgramKeepsItsSecrets(t *testing.T) {
	t.Setenv(apiKeyVariable, "KEY")
	var job launch.Job
	for _, line := range []string{
		"goclust generate -p FIRST",
		"numactl goclust generate -p SECOND",
		"goclust launch goclust tokenize : -n 1 goclust serve --api-key=THIRD",
	} {
		job.Programs = append(job.Programs, launch.Program{Args: strings.Fields(line)})
	}
	keepPrivate(cli.NewContext(&cli.App{Commands: commands()}, nil, nil), &job)
	secrets := regexp.MustCompile("FIRST|SECOND|THIRD|=KEY")
	for i, c := range []struct {
		given []string
		want  string
	}{
		{job.Rank0Env, "FIRST"}, {job.Env, ""},
		{job.Programs[0].Env, ""}, {job.Programs[1].Env, ""}, {job.Programs[2].Env, "THIRD"},
		{slices.Concat(job.Programs[0].Args, job.Programs[1].Args, job.Programs[2].Args), ""},
	} {
		if got := secrets.FindAllString(strings.Join(c.given, " "), -1); strings.Join(got, " ") != c.want {
			t.Errorf("case %d: got %q, which should hold only %q", i, c.given, c.want)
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
