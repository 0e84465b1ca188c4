//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/gputest"
)

var check = gputest.Check

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestDevicesHaveDistinctUUIDs(t *testing.T) {
	seen := make(map[string]bool)
	for i, info := range gputest.Need(t) {
		wellFormed := regexp.MustCompile(`^GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(info.UUID)
		if !wellFormed || seen[info.UUID] || info.Ordinal != i || info.Name == "" || info.MemoryBytes == 0 || info.Capability < 50 {
			t.Errorf("device %d is %#v", i, info)
		}
		seen[info.UUID] = true
	}
	_, err := cuda.Open(len(seen))
	wantError(t, err, "ForRank")
}

func TestUnavailableSaysWhy(t *testing.T) {
	gputest.NeedDouble(t)
	for variable, cure := range map[string]string{
		"CUDA_VISIBLE_DEVICES=":      "CUDA_VISIBLE_DEVICES",
		"CUDA_DOUBLE_INIT_ERROR=803": "reboot",
		"CUDA_DOUBLE_INIT_ERROR=34":  "stubs folder",
		"CUDA_DOUBLE_CAPABILITY=35":  "needs 5.0",
	} {
		t.Run(variable, func(t *testing.T) {
			if gputest.Alone(t, variable) {
				_, err := cuda.Open(0)
				wantError(t, err, cure)
				if !errors.Is(err, cuda.ErrUnavailable) {
					t.Errorf("%v is not ErrUnavailable", err)
				}
			}
		})
	}
}

func roundTrips(t *testing.T) {
	a, b := gputest.Open(t, 0), gputest.Open(t, 1)
	for _, n := range []int{0, 1, 1 << 18, 1<<18 + 1, 5<<19 + 3} {
		want := gputest.Counting(int32(n), n)
		other, err := cuda.Alloc[int32](b, n)
		check(t, err)
		if !slices.Equal(gputest.Download[int32](t, other), make([]int32, n)) {
			t.Fatalf("%d new elements are not zero", n)
		}
		check(t, cuda.Copy(t.Context(), other, gputest.Upload(t, a, want)))
		check(t, cuda.Copy(t.Context(), other.Slice(n/3, n), other.Slice(0, n-n/3)))
		copy(want[n/3:], want)
		if !slices.Equal(gputest.Download[int32](t, other), want) {
			t.Fatalf("%d elements changed on their way", n)
		}
		check(t, b.Free(other))
	}
}

func TestCopy(t *testing.T) { roundTrips(t) }

func TestJetsonNano(t *testing.T) {
	gputest.NeedDouble(t)
	if !gputest.Alone(t, gputest.Nano()) {
		return
	}
	roundTrips(t)
	d := gputest.Open(t, 0)
	if info := d.Info(); !info.Integrated || info.Driver != "10.2" || info.Capability != 53 {
		t.Errorf("got %#v", info)
	}
	if _, err := gputest.NewWork(t, d).Record(func() error { return nil }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("recording gives %v", err)
	}
}

// There are more goroutines than staging slots, and they change threads.
func TestManyGoroutinesShareADevice(t *testing.T) {
	d := gputest.Open(t, 0)
	var all errgroup.Group
	for i := range int32(40) {
		want := gputest.Counting(i, 300_000)
		v := gputest.Upload(t, d, make([]int32, len(want)))
		all.Go(func() error {
			got := make([]int32, len(want))
			if err := errors.Join(cuda.Copy(t.Context(), v, want), cuda.Copy(t.Context(), got, v)); err != nil || slices.Equal(got, want) {
				return err
			}
			return fmt.Errorf("goroutine %d read back other values", i)
		})
	}
	check(t, all.Wait())
}

func TestCopyWaitsForTheStreamOrTheContext(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 100)))
	release := work.Hold()
	work.Count(v, 7)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if err := cuda.Copy(ctx, make([]int32, 100), v); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a copy from a busy stream gives %v", err)
	}
	release()
	if got := gputest.Download[int32](t, v); !slices.Equal(got, gputest.Counting(7, 100)) {
		t.Errorf("got %v", got)
	}
}

func TestMisuseIsRefused(t *testing.T) {
	d := gputest.Open(t, 0)
	v, host := gputest.Upload(t, d, make([]int32, 16)), make([]int32, 16)
	wrap := func(d *cuda.Device, ptr uintptr, n int, stream uintptr) error {
		_, err := cuda.Wrap[int32](d, ptr, n, stream)
		return err
	}
	check(t, wrap(d, cuda.Pointer(v)+4, 15, 0))
	wantError(t, wrap(d, cuda.Pointer(v), 1<<36, 0), "past the end")
	one, other := cuda.Pointer(v), cuda.Pointer(gputest.Upload(t, d, host))
	wantError(t, wrap(d, min(one, other), int(max(one, other)-min(one, other))/4+1, 0), "past the end")
	wantError(t, wrap(d, cuda.Pointer(v)+1, 1, 0), "aligned")
	wantError(t, wrap(d, cuda.Pointer(v), -1, 0), "-1 elements")
	wantError(t, wrap(d, cuda.Pointer(v), 1, 2), "per-thread")
	wantError(t, wrap(d, uintptr(unsafe.Pointer(&host[0])), 1, 0), "not in a GPU's memory")
	if len(gputest.Need(t)) > 1 {
		wantError(t, wrap(gputest.Open(t, 1), cuda.Pointer(v), 1, 0), "is on GPU 0")
	}
	wantError(t, cuda.Copy(t.Context(), v, make([]float32, 16)), "make them alike")
	wantError(t, d.Free(v.Slice(1, 2)), "not from cuda.Alloc")
	wantError(t, d.Free(ranks.ViewOf(host)), "not from cuda.Alloc")

	if _, err := cuda.Alloc[uint8](d, int(d.Info().MemoryBytes)*2); !errors.Is(err, driver.OutOfMemory) {
		t.Errorf("allocating twice the GPU's memory gives %v", err)
	}
	check(t, d.Free(v))
	wantError(t, d.Free(v), "freed already")
	v = gputest.Upload(t, d, host)
	check(t, d.Close())
	wantError(t, cuda.Copy(t.Context(), v, host), "has been closed")
	wantError(t, cuda.Copy(t.Context(), host, v), "has been closed")
}

func TestCloseFreesEverything(t *testing.T) {
	gputest.NeedDouble(t) // other processes use a real GPU too
	watcher, d := gputest.NewWork(t, gputest.Open(t, 0)), gputest.Open(t, 0)
	before, err := watcher.FreeMemory()
	check(t, err)
	v := gputest.Upload(t, d, make([]int32, 1<<20))
	check(t, cuda.Copy(t.Context(), v.Slice(1, v.Len()), v.Slice(0, v.Len()-1))) // takes scratch memory
	during, _ := watcher.FreeMemory()
	check(t, d.Close())
	if after, _ := watcher.FreeMemory(); during >= before || after != before {
		t.Errorf("%d, then %d and then %d bytes are free", before, during, after)
	}
}
