package launch

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
)

// rankArg makes the test binary a rank, which meets the other at rank 0's socket.
const rankArg = "be-a-rank"

func TestMain(m *testing.M) {
	ServeIfAgent()
	if slices.Contains(os.Args, rankArg) {
		if err := meet(); err != nil {
			panic(err)
		}
		return
	}
	if i := slices.Index(os.Args, callArg); i >= 0 {
		if err := playPart(os.Args[i+1]); err != nil {
			panic(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

func meet() error {
	if os.Getenv(jobenv.Rank) != "0" {
		conn, err := net.Dial("tcp", os.Getenv(jobenv.Addr))
		if err != nil {
			return err
		}
		_, err = io.WriteString(conn, "met")
		return err
	}
	fd, _ := strconv.Atoi(os.Getenv(jobenv.ListenFD))
	listener, err := net.FileListener(os.NewFile(uintptr(fd), "listener"))
	if err != nil {
		return err
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return errors.New("a job on one host listens beyond it")
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}

func localJob(ranks int, stdout io.Writer, args ...string) Job {
	shares := []hostfile.Share{{Host: hostfile.Host{Name: "localhost"}, Count: ranks}}
	return Job{Shares: shares, Programs: []Program{{Args: args}}, Stdout: stdout, Stderr: os.Stderr}
}

func TestRankZeroInheritsItsSocket(t *testing.T) {
	var out strings.Builder
	if err := Run(t.Context(), localJob(2, &out, Self, rankArg)); err != nil || out.String() != "met" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestRunLeavesNoFileOpen(t *testing.T) {
	idle, typist, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	defer typist.Close()
	openFiles := func() int {
		entries, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	before := openFiles()
	for program, wantErr := range map[string]bool{"true": false, "false": true, "./absent": true} {
		job := localJob(2, io.Discard, program)
		job.Stdin = idle
		if err := Run(t.Context(), job); (err != nil) != wantErr {
			t.Errorf("%s gives %v", program, err)
		}
	}
	if after := openFiles(); after != before {
		t.Errorf("%d files are open, and %d were before", after, before)
	}
}

// stuckWriter cancels the job, and then takes nothing until the test ends.
type stuckWriter struct {
	cancel func()
	until  <-chan struct{}
}

func (w stuckWriter) Write([]byte) (int, error) {
	w.cancel()
	<-w.until
	return 0, io.ErrClosedPipe
}

func TestCancelEndsAJobWhoseOutputIsStuck(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := Run(ctx, localJob(1, stuckWriter{cancel, t.Context().Done()}, "yes")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCancelBeforeTheStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if err := Run(ctx, localJob(1, &out, "echo", "ran")); !errors.Is(err, context.Canceled) || out.Len() > 0 {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestLocalNames(t *testing.T) {
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	isLocal := localNames()
	for host, want := range map[hostfile.Host]bool{
		{Name: "LocalHost"}:             true,
		{Name: "::1"}:                   true,
		{Name: name}:                    true,
		{Name: name + "-2"}:             false,
		{Name: "203.0.113.77"}:          false,
		{Name: "localhost", Port: 2222}: false,
		{Name: name, User: "ops"}:       false,
	} {
		if isLocal(host) != want {
			t.Errorf("%+v: want local %v", host, want)
		}
	}
}
