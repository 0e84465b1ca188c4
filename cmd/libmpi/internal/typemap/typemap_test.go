//go:build mpi

package typemap

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
)

// flat is a type map as the standard writes it, beside the Map that is meant to equal it.
type flat struct {
	Map
	entries      []entry
	lower, upper int
	hasBounds    bool
	history      string
}

type entry struct{ offset, size int }

var scalars = func() (all []flat) {
	for _, size := range []int{1, 2, 4, 8} {
		m := Scalar(Value(uint32(size), Plain, size, size), size)
		all = append(all, flat{m, []entry{{0, size}}, 0, size, true, fmt.Sprint(size)})
	}
	return all
}()

// add appends length elements of old from an offset.
func (f *flat) add(old *flat, length, offset int) {
	for i := range length {
		at := offset + i*(old.upper-old.lower)
		for _, e := range old.entries {
			f.entries = append(f.entries, entry{at + e.offset, e.size})
		}
	}
	if length == 0 || !old.hasBounds {
		return
	}
	reach := (length - 1) * (old.upper - old.lower)
	lower, upper := offset+old.lower+min(reach, 0), offset+old.upper+max(reach, 0)
	if f.hasBounds {
		lower, upper = min(lower, f.lower), max(upper, f.upper)
	}
	f.lower, f.upper, f.hasBounds = lower, upper, true
}

func randomFlat(t *testing.T, random *rand.Rand, depth int) flat {
	t.Helper()
	if depth == 0 {
		return scalars[random.IntN(len(scalars))]
	}
	old := randomFlat(t, random, depth-1)
	few := func() int { return (random.IntN(25) + 5) / 6 } // seldom none
	offset := func() int { return random.IntN(16*max(old.Extent, 1)) - 4*old.Extent }
	var f flat
	var err error
	switch random.IntN(6) {
	case 0:
		count := few()
		f.Map, err = old.Contiguous(count)
		f.add(&old, count, 0)
		f.history = fmt.Sprintf("contiguous(%d, %s)", count, old.history)
	case 1:
		count, length, stride := few()*few(), few(), offset()
		f.Map, err = old.Vector(count, length, stride)
		for i := range count {
			f.add(&old, length, i*stride)
		}
		f.history = fmt.Sprintf("vector(%d, %d, %d, %s)", count, length, stride, old.history)
	case 2:
		var lengths, offsets []int
		for i := range few() {
			lengths, offsets = append(lengths, few()), append(offsets, random.IntN(20)-5)
			f.add(&old, lengths[i], offsets[i]*old.Extent)
		}
		f.Map, err = old.Indexed(lengths, offsets, old.Extent)
		f.history = fmt.Sprintf("indexed(%v, %v, %s)", lengths, offsets, old.history)
	case 3:
		var blocks []Block
		alignment := 1
		for range few() {
			field := randomFlat(t, random, random.IntN(depth))
			b := Block{&field.Map, few(), offset()}
			blocks = append(blocks, b)
			f.add(&field, b.Length, b.Offset)
			if b.Length > 0 {
				alignment = max(alignment, field.alignment)
			}
			f.history += fmt.Sprintf("{%d at %d: %s}", b.Length, b.Offset, field.history)
		}
		for f.upper > f.lower && (f.upper-f.lower)%alignment != 0 {
			f.upper++
		}
		f.Map, err = Struct(blocks)
	case 4:
		lower, extent := offset(), offset()/4
		f = flat{entries: old.entries, lower: lower, upper: lower + extent, hasBounds: true}
		f.Map, err = old.Resized(lower, extent)
		f.history = fmt.Sprintf("resized(%d, %d, %s)", lower, extent, old.history)
	default:
		rows, columns, length, processes := 1+few(), 1+few()*few(), 1+random.IntN(3), 1+random.IntN(3)
		start, process := random.IntN(rows), random.IntN(processes)
		axes := []Axis{Dealt(columns, length, process, processes), Range(rows, start, random.IntN(rows-start+1))}
		f.Map, err = old.Array(axes)
		for i := start * columns; i < (start+axes[1].Length)*columns; i++ {
			if i%columns/length%processes == process {
				f.add(&old, 1, i*old.Extent)
			}
		}
		f.lower, f.upper, f.hasBounds = 0, rows*columns*old.Extent, true
		f.history = fmt.Sprintf("array(%v, %s)", axes, old.history)
	}
	if err != nil {
		t.Fatalf("%s: %v", f.history, err)
	}
	return f
}

func TestMapsAgreeWithTheirEntries(t *testing.T) {
	for seed := range 4000 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		f := randomFlat(t, random, 1+seed%4)
		if f.LowerBound != f.lower || f.UpperBound() != f.upper {
			t.Fatalf("%s has bounds %d and %d, not %d and %d", f.history, f.LowerBound, f.UpperBound(), f.lower, f.upper)
		}
		memory := make([]byte, f.TrueExtent)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(memory)
		var want, wantExternal []byte
		var starts, ends []int
		for i, e := range f.entries {
			values, whole := f.Signature.Values(len(want))
			if _, cut := f.Signature.Values(len(want) + 1); values != i || !whole || cut != (e.size == 1) {
				t.Fatalf("%s has %d values in %d bytes, not %d", f.history, values, len(want), i)
			}
			value := memory[e.offset-f.TrueLowerBound:][:e.size]
			want, wantExternal = append(want, value...), append(wantExternal, value...)
			slices.Reverse(wantExternal[len(want)-e.size:])
			starts, ends = append(starts, e.offset), append(ends, e.offset+e.size)
		}
		if f.Size != len(want) {
			t.Fatalf("%s has size %d, not %d", f.history, f.Size, len(want))
		}
		if f.Size == 0 {
			continue
		}
		if f.TrueLowerBound != slices.Min(starts) || f.TrueExtent != slices.Max(ends)-slices.Min(starts) {
			t.Fatalf("%s has the true lower bound %d and extent %d", f.history, f.TrueLowerBound, f.TrueExtent)
		}
		packed, external, imported := make([]byte, f.Size), make([]byte, f.Signature.ExternalSize(f.Size)), make([]byte, f.Size)
		err := errors.Join(
			cuda.Copy(t.Context(), packed, ranks.ViewOf(memory).Select(f.Bytes.Shift(-f.TrueLowerBound))),
			f.Signature.Export(external, want))
		f.Signature.Import(imported, external)
		if err != nil || !bytes.Equal(packed, want) || !bytes.Equal(external, wantExternal) || !bytes.Equal(imported, want) {
			t.Fatalf("%s packs wrongly: %v", f.history, err)
		}
	}
}

func TestTooLargeIsRefused(t *testing.T) {
	long := &scalars[3].Map
	wide, _ := long.Resized(0, 1<<59)
	failure := func(_ Map, err error) error { return err }
	for i, err := range []error{
		failure(long.Contiguous(1 << 61)), failure(long.Vector(1<<40, 1<<40, 0)), failure(long.Vector(1<<40, 1, -1<<40)),
		failure(long.Vector(2, 1, -1<<63)), failure(long.Resized(1<<62, 8)), failure(wide.Contiguous(33)),
		failure(long.Indexed([]int{1}, []int{1 << 61}, 8)), failure(long.Indexed([]int{1 << 57}, make([]int, 16), 8)),
		failure(long.Array([]Axis{Range(1<<32, 0, 1), Range(1<<32, 0, 1)})),
	} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

// The x87's numbers are written with their high bytes first.
func TestLongDoublesRoundToTheNearest(t *testing.T) {
	s := Value(0, Extended, 16, 16)
	for _, c := range []struct {
		external, native string
		exact            bool
	}{
		{"00000000000000000000000000000000", "00000000000000000000", true},
		{"bfff8000000000000000000000000000", "bfffc000000000000000", true}, // -1.5
		{"3fff0000000000000002000000000000", "3fff8000000000000001", true},
		{"7fff0000000000000000000000000000", "7fff8000000000000000", true},  // infinity
		{"00000000000000000002000000000000", "00000000000000000001", true},  // the least
		{"3fff0000000000000001000000000000", "3fff8000000000000000", false}, // ties go to even
		{"3fff0000000000000003000000000000", "3fff8000000000000002", false},
		{"3fff0000000000000001000000000001", "3fff8000000000000001", false},
		{"3fffffffffffffffffffffffffffffff", "40008000000000000000", false},
		{"7fff0000000000000000000000000001", "7fff8000000000000001", false}, // a NaN
	} {
		external, _ := hex.DecodeString(c.external)
		native, back := make([]byte, 16), make([]byte, 16)
		s.Import(native, external)
		err := s.Export(back, native)
		slices.Reverse(native)
		if got := hex.EncodeToString(native[6:]); got != c.native || err != nil || bytes.Equal(back, external) != c.exact {
			t.Errorf("%s comes in as %s, and goes out as %x: %v", c.external, got, back, err)
		}
	}
}
