//go:build gpu

package kernel_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/cuda/kernel"
	"github.com/goclust/goclust/test/gputest"
)

func TestGraphRunsOnlyWhenLaunched(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 3)))
	refusal := errors.New("second thoughts")
	_, err := work.Record(func() error { return refusal })
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	if !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	graph, err := work.Record(func() error { work.Count(v, 1); return nil })
	gputest.Check(t, err)
	before := gputest.Download[int32](t, v)
	gputest.Check(t, graph.Launch())
	if after := gputest.Download[int32](t, v); !slices.Equal(before, []int32{0, 0, 0}) || !slices.Equal(after, []int32{1, 2, 3}) {
		t.Errorf("got %v and then %v", before, after)
	}
	gputest.Check(t, graph.Close())
}

func TestFailuresNameTheirCause(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	_, compiling := kernel.Load(d.Context(), []byte(".version 6.5\n.target sm_50\n.address_size 64\nnonsense\n"))
	_, finding := work.Find("absent")
	launching := work.Launch(work.Kernel("count_from"), kernel.Dim{X: 1}, 2048, uintptr(0), int32(0), int32(0))
	for cause, err := range map[string]error{"nonsense": compiling, "absent": finding, "count_from": launching} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
	gputest.Check(t, work.Close())
	if err := work.Wait(t.Context()); !errors.Is(err, driver.ErrClosed) {
		t.Errorf("a closed Runner gives %v", err)
	}
}
