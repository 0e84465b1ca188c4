//go:build gorgonia

package gorgonia_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda/gorgonia"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
)

var check = gputest.Check

func read(t *testing.T, ptr cu.DevicePtr, n int) []uint8 {
	got := make([]uint8, n)
	check(t, cu.MemcpyDtoH(unsafe.Pointer(&got[0]), ptr, int64(n)))
	return got
}

// Package cu makes the context, the memory and the stream, and nothing waits for
// its fill but the allreduce.
func TestItsMemoryInACollective(t *testing.T) {
	gpus := len(gputest.Need(t))
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		const n = 300_000
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		own, err := cu.Device(c.Rank() % gpus).MakeContext(cu.SchedAuto)
		check(t, err)
		defer func() { check(t, own.Destroy()) }()
		d, err := gorgonia.Attach(own)
		check(t, err)
		defer func() { check(t, d.Close()) }()
		ptr, err := cu.MemAlloc(n)
		check(t, err)
		stream, err := cu.MakeStream(cu.NonBlocking)
		check(t, err)
		v, err := gorgonia.Wrap[uint8](d, ptr, n, stream)
		check(t, err)
		for round := range uint8(10) {
			check(t, cu.MemsetD8Async(ptr, round+uint8(c.Rank()), n, stream))
			check(t, collectives.AllReduce(ctx, c, v, v, ranks.Sum))
			if got := read(t, ptr, n); slices.Min(got) != 3*round+3 || slices.Max(got) != got[0] {
				t.Errorf("round %d: the sums run from %d to %d", round, slices.Min(got), slices.Max(got))
			}
		}
		if current, _ := cu.CurrentContext(); current != own {
			t.Errorf("the thread's context has become %v", current)
		}
		return nil
	})
}

func TestOurMemoryInItsCalls(t *testing.T) {
	d := gputest.Open(t, 0)
	runtime.LockOSThread() // for good, so that the thread and its context end with the test
	check(t, cu.SetCurrentContext(gorgonia.Context(d)))
	stream, err := cu.MakeStream(cu.NonBlocking)
	check(t, err)
	v, err := gorgonia.Wrap[uint8](d, gorgonia.Pointer(gputest.Upload(t, d, []uint8{1, 2, 3})), 3, stream)
	check(t, err)
	check(t, cu.MemsetD8Async(gorgonia.Pointer(v.Slice(1, 2)), 9, 1, stream))
	if ours, theirs := gputest.Download[uint8](t, v), read(t, gorgonia.Pointer(v), 3); !slices.Equal(ours, []uint8{1, 9, 3}) || !slices.Equal(theirs, ours) {
		t.Errorf("goclust reads %v and cu %v", ours, theirs)
	}
}
