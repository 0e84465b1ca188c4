//go:build gpu

package cuda_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/gputest"
)

func TestPatternsGoBackwardsOnAGPU(t *testing.T) {
	backwards, err1 := ranks.Consecutive(1).Repeat(5, -2)
	forwards, err2 := ranks.Consecutive(1).Repeat(5, 2)
	both, err3 := ranks.JoinPatterns(backwards.Shift(9), forwards)
	v, got := gputest.Upload(t, gputest.Open(t, 0), gputest.Counting(0, 10)), make([]int32, 10)
	check(t, errors.Join(err1, err2, err3, cuda.Copy(t.Context(), got, v.Select(both))))
	if !slices.Equal(got, []int32{9, 7, 5, 3, 1, 0, 2, 4, 6, 8}) {
		t.Errorf("it gathers %v", got)
	}
	check(t, cuda.Copy(t.Context(), v.Select(both), gputest.Counting(0, 10)))
	check(t, holds(t, v, []int32{5, 4, 6, 3, 7, 2, 8, 1, 9, 0}))
}
