package window

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/goclust/goclust/ranks"
)

// childVariable holds the task of a rank that is a process: a seed for
// randomAccess, or outlive.
const childVariable, outlive = "WINDOW_TEST_CHILD", "outlive"

func runChild(task string) (status int) {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err == nil && task == outlive {
		err = outliveLastRank(ctx, c)
		_ = c.Close(ctx) // it can only repeat the loss
	} else if err == nil {
		seed, _ := strconv.ParseUint(task, 10, 64)
		err = errors.Join(randomAccess(ctx, c, seed), c.Close(ctx))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// outliveLastRank works on the last rank's part, or waits in a Fence, until that
// rank is lost. Meanwhile it waits for locks which that rank holds.
func outliveLastRank(ctx context.Context, c *ranks.Comm) error {
	w, err := New[int64](ctx, c, longPut)
	if err != nil {
		return err
	}
	locked, err := New[float64](ctx, c, 1)
	if err != nil {
		return err
	}
	last := c.Size() - 1
	if l := locked.core.parts[last-1].lock; c.Rank() == last && l != nil {
		l.take(nil) // and dies with it
	}
	if c.Rank() == last {
		err = w.Lock(ctx, 0) // likewise
	}
	if err := errors.Join(err, w.Fence(ctx)); err != nil {
		return err
	}
	fmt.Println("running")
	waiting, queued := make(chan error), make(chan error)
	go func() { queued <- expect(w.Lock(ctx, 0), ranks.ErrRankLost, c.Member(last).String()) }()
	go func() {
		var err error
		for err == nil {
			_, err = FetchAdd(ctx, locked, last-1, 0, 1)
		}
		waiting <- errors.Join(expect(err, ranks.ErrRankLost, c.Member(last).String()), expect(locked.Close(ctx), ranks.ErrRankLost))
	}()
	if c.Rank() == 0 {
		err = w.Fence(ctx)
	} else {
		err = untilFailure(ctx, w, last)
	}
	return errors.Join(expect(err, ranks.ErrRankLost, c.Member(last).String()), <-queued, expect(w.Close(ctx), ranks.ErrRankLost), <-waiting)
}

type child struct {
	*exec.Cmd
	output *bufio.Reader
}

// start does what a launcher does. The end of ctx kills the processes.
func (l setup) start(ctx context.Context, t *testing.T, size int, task string) []child {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	children := make([]child, size)
	for rank := range children {
		cmd := exec.CommandContext(ctx, os.Args[0])
		cmd.Stderr = os.Stderr
		cmd.Env = append(os.Environ(), childVariable+"="+task, "GORACE=atexit_sleep_ms=0",
			fmt.Sprint("GOCLUST_RANK=", rank), fmt.Sprint("GOCLUST_SIZE=", size), "GOCLUST_HOST="+l.host(rank),
			"GOCLUST_ADDR="+listener.Addr().String(), "GOCLUST_SECRET="+t.Name(), "GOCLUST_LINKS="+strings.Join(l.links, ","))
		if rank == 0 {
			cmd.ExtraFiles, cmd.Env = []*os.File{socket}, append(cmd.Env, "GOCLUST_LISTEN_FD=3")
		}
		output, err := cmd.StdoutPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // in case the test ends early
		children[rank] = child{cmd, bufio.NewReader(output)}
	}
	return children
}

func awaitSuccess(t *testing.T, children []child) {
	for rank, child := range children {
		if err := child.Wait(); err != nil {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
}

func TestRandomCallsAmongProcesses(t *testing.T) {
	awaitSuccess(t, inPairs.start(t.Context(), t, 4, "2"))
}

func TestKilledTargetIsNamedOnEveryRank(t *testing.T) {
	for _, l := range []setup{oneHost, inPairs} {
		t.Run(l.name, func(t *testing.T) {
			children := l.start(t.Context(), t, 4, outlive)
			for rank, child := range children {
				if line, _ := child.output.ReadString('\n'); line != "running\n" {
					t.Fatalf("rank %d said %q", rank, line)
				}
			}
			if err := children[3].Process.Kill(); err != nil {
				t.Fatal(err)
			}
			awaitSuccess(t, children[:3])
		})
	}
}
