package fold

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
)

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
}

func typeFor[T any](t *testing.T) elem.Type {
	t.Helper()
	typ, err := elem.TypeOf[T]()
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func combined[T any](t *testing.T, op elem.Op, a, b T) T {
	t.Helper()
	typ := typeFor[T](t)
	if err := Check(typ, op); err != nil {
		t.Fatal(err)
	}
	dst := []T{a}
	For(typ, op)(bytesOf(dst), bytesOf(dst), bytesOf([]T{b}))
	return dst[0]
}

func wantCombined[T comparable](t *testing.T, op elem.Op, a, b, want T) {
	t.Helper()
	for _, got := range []T{combined(t, op, a, b), combined(t, op, b, a)} {
		if got != want {
			t.Errorf("%v of %v and %v is %v, want %v", op, a, b, got, want)
		}
	}
}

type best[T any] struct {
	Value T
	Index int
}

func TestOperationsOnTheOtherTypes(t *testing.T) {
	type point struct{ X, Y, Z int16 }
	wantCombined(t, elem.Sum, 1+2i, 3-5i, 4-3i)
	wantCombined[complex64](t, elem.Product, 1+2i, 3-5i, 13+1i)
	wantCombined(t, elem.Product, [2]complex128{1i, 2}, [2]complex128{1i, 3i}, [2]complex128{-1, 6i})
	wantCombined(t, elem.And, [2]bool{true, true}, [2]bool{true, false}, [2]bool{true, false})
	wantCombined(t, elem.Or, true, false, true)
	wantCombined(t, elem.Xor, true, true, false)
	wantCombined(t, elem.Min, point{1, -2, 3}, point{0, 5, 3}, point{0, -2, 3})
	wantCombined(t, elem.MinLoc, best[int8]{-1, 9}, best[int8]{1, 2}, best[int8]{-1, 9})
	wantCombined(t, elem.MaxLoc, best[uint64]{1 << 63, 9}, best[uint64]{1<<63 - 1, 2}, best[uint64]{1 << 63, 9})
	wantCombined(t, elem.MaxLoc, best[float32]{2, 9}, best[float32]{2, -2}, best[float32]{2, -2})
}

func TestLocatingFindsWhatMinAndMaxDo(t *testing.T) {
	values := []float64{math.NaN(), math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1)}
	alike := func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	}
	for _, a := range values {
		for _, b := range values {
			for op, want := range map[elem.Op]float64{elem.MinLoc: min(a, b), elem.MaxLoc: max(a, b)} {
				index := slices.IndexFunc([]float64{a, b}, func(x float64) bool { return alike(x, want) })
				x, y := best[float64]{a, 0}, best[float64]{b, 1}
				for _, got := range []best[float64]{combined(t, op, x, y), combined(t, op, y, x)} {
					if !alike(got.Value, want) || got.Index != index {
						t.Errorf("%v of %v and %v is %v", op, x, y, got)
					}
				}
			}
		}
	}
}

func TestDivide(t *testing.T) {
	waves := []complex128{3 - 6i}
	Divide(elem.Complex128, bytesOf(waves), 3)
	halves := []uint16{elem.ToFloat16(6), elem.ToBFloat16(6)}
	Divide(elem.Float16, bytesOf(halves[:1]), 4)
	Divide(elem.BFloat16, bytesOf(halves[1:]), 4)
	if waves[0] != 1-2i || elem.FromFloat16(halves[0]) != 1.5 || elem.FromBFloat16(halves[1]) != 1.5 {
		t.Errorf("got %v and %x", waves, halves)
	}
}

func TestCheckSaysWhatWouldApply(t *testing.T) {
	type particle struct {
		ID int
		X  float64
	}
	own := elem.NewOp(elem.UserOp{Name: "own", Type: elem.Int32, Combine: sum[int32]})
	for _, c := range []struct {
		typ  elem.Type
		op   elem.Op
		want string
	}{
		{elem.Int32, elem.Mean, "use Sum, Product"},
		{elem.Float32, elem.MinLoc, "ranks.Located"},
		{elem.Float32, elem.Xor, "use Sum, Mean"},
		{elem.Complex64, elem.Max, "use Sum, Mean or Product"},
		{elem.Bool, elem.Sum, "use And, Or or Xor"},
		{typeFor[best[int]](t), elem.Sum, "use MinLoc or MaxLoc"},
		{typeFor[particle](t), elem.Sum, "NewOp"},
		{elem.Float32, own, `"own" combines int32, but the buffer holds float32`},
		{elem.Int32, own.Shared(), "does not apply"},
		{elem.Int32, 0, "Op(0) does not apply"},
		{elem.Int32, 1<<16 | elem.Sum, "does not apply"},
	} {
		if err := Check(c.typ, c.op); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v of %v: got %v, want %q", c.op, c.typ, err, c.want)
		}
	}
}
