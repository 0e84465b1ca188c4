package test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func TestLaunchRunsSeveralPrograms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	const script = "#!/bin/sh\necho $GOCLUST_RANK/$GOCLUST_SIZE ./${0##*/} $* $OWN $ALL ${PWD##*/}\n"
	writeProgram(t, dir, "first", script)
	writeProgram(t, dir, "sub/second", script)
	cmd := launchCmd(t, strings.Fields("-n 1 -x OWN=a ./first -d : -f1 : -np 2 -wdir sub -genv ALL all ./second : -env OWN c -- ./first x : y")...)
	cmd.Dir = dir
	top := filepath.Base(dir)
	wantLines(t, begin(t, cmd).succeeds(),
		"0/4 ./first -d : -f1 a all "+top, "1/4 ./second all sub", "2/4 ./second all sub", "3/4 ./first x : y c all "+top)

	begin(t, launchCmd(t, "true", ":", "-n", "2", "sh", "-c", "exit $((GOCLUST_RANK / 2 * 5))")).fails(5, "rank 2 (localhost)")

	job := begin(t, launchCmd(t, "echo", "ran", ":", "--workdir", filepath.Join(dir, "absent"), "true"))
	job.fails(1, "host localhost", "absent")
	if job.stdout.String() != "" {
		t.Error("one program started though the other could not")
	}
}

func TestLaunchRunsPythonAsTorchrunDoes(t *testing.T) {
	t.Parallel()
	need.Program(t, "python3")
	dir := t.TempDir()
	script := "import os, sys\nprint(os.environ['GOCLUST_RANK'], *sys.argv[1:])\n"
	if err := os.WriteFile(filepath.Join(dir, "train.py"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := launchCmd(t, strings.Fields("--standalone --nnodes=1 --nproc_per_node=2 train.py --lr 3 : -m train -m")...)
	cmd.Dir = dir
	wantLines(t, begin(t, cmd).succeeds(), "0 --lr 3", "1 -m")
}

func TestLaunchStartsARankForEachCPU(t *testing.T) {
	t.Parallel()
	cmd := launchCmd(t, "--nproc-per-node", "cpu", "sh", "-c", "[ $GOCLUST_RANK != 0 ] || echo $GOCLUST_SIZE")
	wantLines(t, begin(t, cmd).succeeds(), strconv.Itoa(min(runtime.NumCPU(), runtime.GOMAXPROCS(0))))

	begin(t, launchCmd(t, "--ranks-per-host", "gpu", "-x", "CUDA_VISIBLE_DEVICES=", "true")).fails(1, "host localhost", "no GPU")
}
