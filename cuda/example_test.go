package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
)

// Each rank sums on its own GPU, or in the host's memory if it has none.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	values := []float32{1, 2, 3}
	buf := ranks.ViewOf(values)

	gpu, err := cuda.ForRank(ctx, c)
	if err == nil {
		buf, err = cuda.Alloc[float32](gpu, len(values))
	}
	if err != nil && !errors.Is(err, cuda.ErrUnavailable) {
		log.Fatal(err)
	}

	err = errors.Join(
		cuda.Copy(ctx, buf, values),
		collectives.AllReduce(ctx, c, buf, buf, ranks.Sum),
		cuda.Copy(ctx, values, buf),
		c.Close(ctx))
	if gpu != nil {
		err = errors.Join(err, gpu.Close())
	}
	fmt.Println(values, err)
	// Output: [1 2 3] <nil>
}

func ExampleDevices() {
	all, err := cuda.Devices()
	if err != nil {
		log.Fatal(err) // it says why there is none
	}
	for _, info := range all {
		fmt.Printf("%d: %v, %d MiB\n", info.Ordinal, info, info.MemoryBytes>>20)
	}
}

// Memory that another library fills can be sent as soon as its kernel is queued.
func ExampleWrap() {
	var (
		ctx         = context.Background()
		c           *ranks.Comm
		gpu         *cuda.Device
		ptr, stream uintptr // that library's CUdeviceptr and CUstream
	)
	buf, err := cuda.Wrap[float32](gpu, ptr, 1024, stream)
	if err == nil {
		err = ranks.Send(ctx, c, 1, 0, buf) // waits for the stream
	}
	if err != nil {
		log.Fatal(err)
	}
}
