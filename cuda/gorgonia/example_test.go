//go:build gorgonia

package gorgonia_test

import (
	"context"
	"fmt"
	"log"
	"runtime"

	"gorgonia.org/cu"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/cuda/gorgonia"
	"github.com/goclust/goclust/ranks"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Package cu fills its own memory on its own stream, and goclust sums it.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	must(err)
	gpu, err := cuda.ForRank(ctx, c)
	must(err)

	runtime.LockOSThread() // package cu uses the thread's context
	defer runtime.UnlockOSThread()
	must(cu.SetCurrentContext(gorgonia.Context(gpu)))
	ptr, err := cu.MemAlloc(3)
	must(err)
	stream, err := cu.MakeStream(cu.NonBlocking)
	must(err)
	must(cu.MemsetD8Async(ptr, 7, 3, stream))

	buf, err := gorgonia.Wrap[uint8](gpu, ptr, 3, stream)
	must(err)
	must(collectives.AllReduce(ctx, c, buf, buf, ranks.Sum)) // waits for the stream
	sums := make([]uint8, 3)
	must(cuda.Copy(ctx, sums, buf))
	fmt.Println(sums)

	must(cu.MemFree(ptr))
	must(cu.SetCurrentContext(cu.CUContext{}))
	must(gpu.Close())
	must(c.Close(ctx))
	// Output: [7 7 7]
}
