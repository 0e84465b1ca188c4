//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/gputest"
)

// A newcomer swaps buffers with rank 0, and freezes with a loan on its way. Rank 0
// goes on, and may use that memory for other messages, so the thawed rank must not take it.
func TestNewcomerBorrowsOnlyWhileItIsInTheJob(t *testing.T) {
	gputest.NeedDouble(t)
	ctx, d := t.Context(), gputest.Open(t, 0)
	if os.Getenv("GOCLUST_NEWCOMER") != "" {
		borrowAndFreeze(ctx, t, d)
		return
	}
	c, err := ranks.Join(ctx, &ranks.Config{Growable: true, Secret: "s", LostAfter: 2 * time.Second})
	check(t, err)
	defer c.Close(ctx)
	for range 2 {
		var output strings.Builder
		newcomer := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
		newcomer.Env = append(os.Environ(), "GOCLUST_NEWCOMER=1", "GOCLUST_SECRET=s", "GOCLUST_ADDR="+c.Addr())
		newcomer.Stdout, newcomer.Stderr = &output, &output
		check(t, newcomer.Start())
		check(t, c.AwaitNewcomer(ctx))
		c, err = c.Grow(ctx)
		check(t, err)
		check(t, swaps(ctx, t, c, d, 17, lent))

		sending := ranks.StartSend(c, 1, 1, gputest.Upload(t, d, gputest.Counting(0, lent)))
		check(t, ranks.Send(ctx, c, 1, 2, []byte{}))
		if _, err := sending.Wait(ctx); !errors.Is(err, ranks.ErrRankLost) {
			t.Fatalf("the send to a frozen rank gave %v", err)
		}
		c, err = c.Shrink(ctx)
		check(t, err)
		if err := errors.Join(newcomer.Process.Signal(syscall.SIGCONT), newcomer.Wait()); err != nil {
			t.Errorf("%v\n%s", err, &output)
		}
	}
}

func borrowAndFreeze(ctx context.Context, t *testing.T, d *cuda.Device) {
	c, err := ranks.Join(ctx, nil)
	check(t, err)
	defer c.Close(ctx)
	check(t, swaps(ctx, t, c, d, 17, lent))
	if direct, _ := received(t, d); direct == 0 {
		t.Error("nothing came by IPC")
	}
	dst := gputest.Upload(t, d, make([]int32, lent))
	_, err = ranks.Recv(ctx, c, 0, 2, []byte{})
	check(t, err)

	// Rank 0 is held up until this rank has asked for the loan, and frozen.
	const stop = `kill -STOP $1; while grep -q '^State:.[RSD]' /proc/$1/task/*/status; do sleep 0.01; done; `
	check(t, exec.CommandContext(ctx, "sh", "-c", stop, "sh", fmt.Sprint(os.Getppid())).Run())
	receiving := ranks.StartRecv(c, 0, 1, dst)
	check(t, exec.CommandContext(ctx, "sh", "-c", stop+"kill -CONT $2", "sh", fmt.Sprint(os.Getpid()), fmt.Sprint(os.Getppid())).Run())
	if _, err := receiving.Wait(ctx); !errors.Is(err, ranks.ErrRankLost) {
		t.Errorf("the receive gave %v", err)
	}
}
