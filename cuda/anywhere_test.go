//go:build gpu

package cuda_test

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/test/gputest"
)

func TestViewAtFindsTheMemory(t *testing.T) {
	if !gputest.Alone(t) { // its Devices stay open
		return
	}
	host := make([]int32, 1<<20) // too large for a stack, which may move
	defer runtime.KeepAlive(host)
	onHost := func() {
		t.Helper()
		v, err := cuda.ViewAt[int32](uintptr(unsafe.Pointer(&host[1])), 2)
		check(t, err)
		host[2]++
		if got := gputest.Download[int32](t, v); cuda.Pointer(v) != 0 || !slices.Equal(got, host[1:3]) {
			t.Errorf("got %v at %#x, want %v on the host", got, cuda.Pointer(v), host[1:3])
		}
	}
	onHost()
	if driver.InProcess() {
		t.Error("it has loaded the driver")
	}

	for ordinal := range gputest.Need(t) {
		start := cuda.Pointer(gputest.Upload(t, gputest.Open(t, ordinal), gputest.Counting(0, 8)))
		v, err := cuda.ViewAt[int32](start+4, 7)
		check(t, err)
		if got := gputest.Download[int32](t, v.Strided(3, 1, 2)); cuda.Pointer(v) != start+4 || !slices.Equal(got, []int32{1, 3, 5}) {
			t.Errorf("GPU %d has %v at %#x", ordinal, got, cuda.Pointer(v))
		}
		_, err = cuda.ViewAt[int32](start+1, 1)
		wantError(t, err, "not aligned")
		_, err = cuda.ViewAt[int32](start, 1<<40)
		wantError(t, err, "end outside it")
	}
	onHost()
	_, err := cuda.ViewAt[int32](0, 1)
	wantError(t, err, "cannot lie at 0x0")
}
