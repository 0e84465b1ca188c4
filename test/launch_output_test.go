package test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// filesIn returns the contents of each file under dir, by its path from there.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, tree := make(map[string]string), os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := filesIn(t, dir); !maps.Equal(got, want) {
		t.Errorf("got the files %.100q, want %.100q", got, want)
	}
}

func TestOutputDirKeepsEachStartsStreams(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "logs")
	cmd := launchCmd(t, "--output-dir", dir, "--max-restarts", "1", "--tag", "-n", "2", "sh", "-c",
		`echo out$GOCLUST_RANK; [ $GOCLUST_RANK = 0 ] || { printf err$TORCHELASTIC_RESTART_COUNT >&2; kill -9 $$; }`)
	var both sharedBuffer // one pipe, as after 2>&1
	cmd.Stdout, cmd.Stderr = &both, &both
	if status := begin(t, cmd).wait(); status != 137 || strings.Count(both.String(), "[1] out1\n") != 2 {
		t.Errorf("got status %d and %q", status, both.String())
	}
	want := map[string]string{
		"rank-0.out": "out0\n", "rank-0.err": "", "rank-1.out": "out1\n", "rank-1.err": "err0",
		"restart-1/rank-0.out": "out0\n", "restart-1/rank-0.err": "", "restart-1/rank-1.out": "out1\n", "restart-1/rank-1.err": "err1",
	}
	wantFiles(t, dir, want)

	job := begin(t, launchCmd(t, "--output-filename", dir, "echo", "ran"))
	job.fails(1, "rank-0.err is the output of another job")
	wantFiles(t, dir, want)
	if job.stdout.String() != "" {
		t.Error("a job with nowhere to write was started")
	}
}

func TestOutputDirIsFreeAfterAFailedStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	notes := writeProgram(t, dir, "notes", "mine")
	begin(t, launchCmd(t, "--output-dir", notes, "true")).fails(1, "not a directory", "--output-dir")
	begin(t, launchCmd(t, "--output-dir", dir, "-n", "2", "./absent")).fails(1, "no such file")

	input := everyByte(1 << 20)
	cmd := launchCmd(t, "--output-dir", dir, "cat")
	cmd.Stdin = strings.NewReader(input)
	begin(t, cmd).succeeds()
	wantFiles(t, dir, map[string]string{"notes": "mine", "rank-0.out": input, "rank-0.err": ""})
}

func TestLogDirHoldsManyJobs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 2 {
		begin(t, launchCmd(t, "--log-dir", dir, "echo", "ran")).succeeds()
	}
	if found, _ := filepath.Glob(filepath.Join(dir, "*", "rank-0.out")); len(found) != 2 {
		t.Errorf("got %q", filesIn(t, dir))
	}
}

func TestOutputThatCannotBeKeptEndsTheJob(t *testing.T) {
	t.Parallel()
	// A limit on the size of files fails a write as a full disk does.
	script := fmt.Sprintf(`ulimit -f 8; exec '%s' launch --output-dir "$0" --max-restarts 2 sh -c 'head -c 100000 /dev/zero; exec sleep 600'`, bin)
	begin(t, exec.CommandContext(untilHung(t), "sh", "-c", script, t.TempDir())).fails(1, "cannot keep the ranks' output", "rank-0.out")
}
