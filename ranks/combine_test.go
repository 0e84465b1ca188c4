package ranks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/ranks"
)

func TestCombine(t *testing.T) {
	minus := ranks.NewOp("minus", func(a, b int32) int32 { return a - b })
	a, b := []int32{10, 20, 30, 40}, []int32{1, 2, 3, 4}
	if err := ranks.Combine(t.Context(), b, a, b, minus); err != nil || !slices.Equal(b, []int32{9, 18, 27, 36}) {
		t.Errorf("slices gave %v and %v", b, err)
	}
	even, odd := ranks.ViewOf(a).Strided(2, 1, 2), ranks.ViewOf(a[1:]).Strided(2, 1, 2)
	if err := ranks.Combine(t.Context(), even, even, odd, ranks.Sum); err != nil || !slices.Equal(a, []int32{30, 20, 70, 40}) {
		t.Errorf("strided Views gave %v and %v", a, err)
	}
	ctx := t.Context()
	if n := testing.AllocsPerRun(10, func() { _ = ranks.Combine(ctx, a, a, b, ranks.Max) }); n > 0 {
		t.Errorf("slices took %v allocations", n)
	}
}

func TestCombineRefuses(t *testing.T) {
	ctx, floats := t.Context(), make([]float32, 4)
	view := ranks.ViewOf(floats)
	records, twice := ranks.Records(view, 8), view.Indexed([]int{1, 1})
	for phrase, err := range map[string]error{
		"make them alike": ranks.Combine(ctx, floats, floats, floats[:3], ranks.Sum),
		"overlaps":        ranks.Combine(ctx, floats[1:], floats[:3], floats[1:], ranks.Sum),
		"does not apply":  ranks.Combine(ctx, floats, floats, floats, ranks.Xor),
		"use Sum":         ranks.Combine(ctx, floats, floats, floats, ranks.Mean),
		"NewSliceOp":      ranks.Combine(ctx, records, records, records, ranks.Sum),
		"twice":           ranks.Combine(ctx, twice, twice, twice, ranks.Sum),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%v does not say %q", err, phrase)
		}
	}
}

func TestCombineTakesEmptyBuffers(t *testing.T) {
	var none []float32
	if err := ranks.Combine(t.Context(), none, none, none, ranks.Sum); err != nil {
		t.Error(err)
	}
}
