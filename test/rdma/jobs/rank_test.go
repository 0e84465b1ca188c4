//go:build rdma

package jobs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
	_ "github.com/goclust/goclust/transport/rdma"
)

var tasks = map[string]func(context.Context, *ranks.Comm) error{
	"outgrow": outgrow, "freeze": freeze, "die": die, "faint": faint, "links": printLinks, "mix": printLinks, "apart": printLinks,
	"relieve": relieve,
}

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "task" {
		os.Exit(m.Run())
	}
	ctx, task, cfg := context.Background(), os.Args[2], new(ranks.Config)
	switch rank := os.Getenv("GOCLUST_RANK"); {
	case task == "mix" && rank == "2":
		cfg.Transport.RDMA = "absent"
	case task == "mix":
		cfg.Transport.RDMA = "gid=1,mtu=" + map[string]string{"0": "512", "1": "2048"}[rank]
	case task == "apart":
		cfg.Transport.RDMA = "rxe" + rank
	}
	c, err := ranks.Join(ctx, cfg)
	if err == nil {
		if err = tasks[task](ctx, c); err != nil {
			c.Revoke(err)
		}
		if closing := c.Close(ctx); task != "relieve" { // which closes the Comm that it ends with
			err = cmp.Or(err, closing)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func noise(seed, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(b)
	return b
}

func printLinks(ctx context.Context, c *ranks.Comm) error {
	got := make([]byte, 5000*c.Size())
	if err := collectives.AllToAll(ctx, c, got, bytes.Repeat(noise(c.Rank(), 5000), c.Size())); err != nil {
		return err
	}
	var links []string
	for rank := range c.Size() {
		links = append(links, c.Link(rank))
		if !bytes.Equal(got[5000*rank:][:5000], noise(rank, 5000)) {
			return fmt.Errorf("the block of rank %d is wrong", rank)
		}
	}
	fmt.Println(links)
	return nil
}

// outgrow uses registered memory and windows that fit a limit of 8 MiB, and then
// some that do not. The remaining pairs must still be able to connect.
func outgrow(ctx context.Context, c *ranks.Comm) error {
	const used = 200_000
	next, last := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	for _, size := range []int{3 << 20, 9 << 20} {
		w, err := window.New[byte](ctx, c, size)
		if err != nil {
			return err
		}
		defer w.Close(ctx)
		memory := make([]byte, size)
		defer ranks.Register(memory)()
		out, back := memory[:used], memory[used:][:used]
		copy(out, noise(c.Rank(), used))
		if err := cmp.Or(window.Put(ctx, w, next, size-used, out), window.Get(ctx, w, next, size-used, back), w.Fence(ctx)); err != nil {
			return err
		}
		if !bytes.Equal(back, out) || !bytes.Equal(w.Local()[size-used:], noise(last, used)) {
			return fmt.Errorf("a window of %d bytes is wrong", size)
		}
	}
	if err := printLinks(ctx, c); err != nil {
		return err
	}
	fmt.Println("verified")
	return nil
}

func awaitStop(pid int64) (err error) {
	for stat := []byte(nil); err == nil && !strings.Contains(string(stat), ") T "); time.Sleep(10 * time.Millisecond) {
		stat, err = os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	}
	return err
}

// freeze puts and gets while the target's process is stopped.
func freeze(ctx context.Context, c *ranks.Comm) error {
	data, back, pid := noise(0, 700_000), make([]byte, 700_000), []int64{int64(os.Getpid())}
	w, err := window.New[byte](ctx, c, len(data))
	if err != nil {
		return err
	}
	if err := cmp.Or(collectives.Broadcast(ctx, c, pid, 1), window.Get(ctx, w, 1, 0, back[:1])); err != nil {
		return err
	}
	if c.Rank() == 0 {
		err = cmp.Or(syscall.Kill(int(pid[0]), syscall.SIGSTOP), awaitStop(pid[0]),
			window.Put(ctx, w, 1, 0, data), w.Flush(ctx), window.Get(ctx, w, 1, 0, back), syscall.Kill(int(pid[0]), syscall.SIGCONT))
	}
	if err = cmp.Or(err, w.Fence(ctx)); err == nil && !bytes.Equal(data, [][]byte{back, w.Local()}[c.Rank()]) {
		err = errors.New("the bytes are wrong")
	}
	if err == nil {
		fmt.Println("verified")
	}
	return cmp.Or(err, w.Close(ctx))
}

// die kills rank 2 while rank 0 writes straight to its buffer and rank 1 reads its window.
func die(ctx context.Context, c *ranks.Comm) error {
	buf := make([]byte, 2<<20)
	defer ranks.Register(buf)()
	w, err := window.New[byte](ctx, c, len(buf))
	for round := 0; err == nil; round++ {
		switch c.Rank() {
		case 0:
			err = ranks.Send(ctx, c, 2, 0, buf)
		case 1:
			err = window.Get(ctx, w, 2, 0, buf)
		case 2:
			if round == 1 {
				time.AfterFunc(5*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
			}
			_, err = ranks.Recv(ctx, c, 0, 0, buf)
		}
	}
	return tellLoss(err)
}

// faint stops rank 2, whose card goes on answering, with an offer of a message
// open. Rank 0 gives it a place to write to, and rank 1 fills its ring. Once it
// has been given up, it wakes.
func faint(ctx context.Context, c *ranks.Comm) error {
	buf, pid := bytes.Repeat([]byte{byte(c.Rank())}, 2<<20), []int64{int64(os.Getpid())}
	defer ranks.Register(buf)()
	if err := cmp.Or(printLinks(ctx, c), collectives.Broadcast(ctx, c, pid, 2), collectives.Barrier(ctx, c)); err != nil {
		return err
	}
	if c.Rank() == 2 {
		send := ranks.StartSend(c, 0, 0, buf)
		if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
			return err
		}
		_, err := send.Wait(ctx)
		return err
	}
	err := awaitStop(pid[0])
	if c.Rank() == 1 {
		for err == nil {
			err = ranks.Send(ctx, c, 2, 0, buf[:100_000])
		}
		return tellLoss(err)
	}
	if err == nil {
		_, err = ranks.Recv(ctx, c, 2, 0, buf)
	}
	for syscall.Kill(int(pid[0]), syscall.SIGCONT) == nil { // until it has ended
		time.Sleep(10 * time.Millisecond)
	}
	if bytes.Count(buf, []byte{0}) == len(buf) {
		fmt.Println("untouched")
	}
	return tellLoss(err)
}

// relieve has the last rank leave while data flows, and come back as a newcomer
// in the same process, again and again.
func relieve(ctx context.Context, c *ranks.Comm) (err error) {
	const rounds = 4
	for range rounds {
		if err := printLinks(ctx, c); err != nil {
			return err
		}
		if c, err = replaceLast(ctx, c); err != nil {
			return err
		}
	}
	return cmp.Or(outgrow(ctx, c), c.Close(ctx))
}

func replaceLast(ctx context.Context, c *ranks.Comm) (_ *ranks.Comm, err error) {
	last, buf := c.Size()-1, make([]byte, 300_000)
	defer ranks.Register(buf)()
	if c.Rank() == last {
		for rank := range last {
			if _, err := ranks.Recv(ctx, c, rank, 0, buf); err != nil {
				return nil, err
			}
		}
		if err := c.Leave(ctx); err != nil {
			return nil, err
		}
		return ranks.Join(ctx, &ranks.Config{Newcomer: true, Addr: c.Addr()})
	}
	for err == nil {
		err = ranks.Send(ctx, c, last, 0, buf)
	}
	if !errors.Is(err, ranks.ErrRankLost) {
		return nil, err
	}
	if c, err = c.Shrink(ctx); err != nil {
		return nil, err
	}
	if err := c.AwaitNewcomer(ctx); err != nil {
		return nil, err
	}
	return c.Grow(ctx)
}

func tellLoss(err error) error {
	if op, ok := errors.AsType[*ranks.OpError](err); ok && errors.Is(err, ranks.ErrRankLost) && len(op.Peers) == 1 {
		fmt.Println("lost", []int{op.Peers[0].Rank})
	}
	return err
}
