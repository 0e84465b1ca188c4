package gputest

import (
	"context"
	_ "embed"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/cuda/kernel"
	"github.com/goclust/goclust/ranks"
)

//go:generate go run ../../internal/cuda/ptxgen compute_50 testdata/kernels.ptx testdata/kernels.cu
//go:embed testdata/kernels.ptx
var kernels []byte

// Work is a stream that stands for a user's own. It goes with its GPU's context.
type Work struct {
	*kernel.Runner
	t      testing.TB
	device *cuda.Device
}

// NewWork returns an idle stream.
func NewWork(t testing.TB, d *cuda.Device) *Work {
	t.Helper()
	r, err := kernel.Load(d.Context(), kernels)
	Check(t, err)
	return &Work{r, t, d}
}

// Bind returns a View of the same int32s, whose users wait for w.
func (w *Work) Bind(v ranks.View) ranks.View {
	w.t.Helper()
	bound, err := cuda.Wrap[int32](w.device, cuda.Pointer(v), v.Len(), w.Stream())
	Check(w.t, err)
	return bound
}

// Kernel finds one in testdata/kernels.cu.
func (w *Work) Kernel(name string) *kernel.Function {
	w.t.Helper()
	f, err := w.Find(name)
	Check(w.t, err)
	return f
}

// Run queues a kernel as one block of 64 threads.
func (w *Work) Run(name string, v ranks.View, args ...any) {
	w.t.Helper()
	Check(w.t, w.Launch(w.Kernel(name), kernel.Dim{X: 1}, 64, append([]any{cuda.Pointer(v)}, args...)...))
}

// Count queues a kernel that fills int32s with first and the numbers after it.
func (w *Work) Count(dst ranks.View, first int32) { w.Run("count_from", dst, int32(dst.Len()), first) }

// Hold keeps the stream busy until release is called. Meanwhile the test must not
// allocate or free, for which a real driver may wait for every stream.
func (w *Work) Hold() (release func()) {
	w.Kernel("count_from") // loading it may wait too
	flag := Upload(w.t, w.device, []int32{0})
	Check(w.t, w.Launch(w.Kernel("hold"), kernel.Dim{X: 1}, 1, cuda.Pointer(flag)))
	release = func() {
		if err := cuda.Copy(context.Background(), flag, []int32{1}); err != nil {
			w.t.Error(err)
		}
	}
	w.t.Cleanup(release)
	return release
}

// Counting returns what [Work.Count] writes.
func Counting(first int32, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = first + int32(i)
	}
	return values
}
