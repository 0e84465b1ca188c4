package layout

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// model is a Selection beside its plain twin, the index of each element.
type model struct {
	Selection
	width   int
	indices []int
	history string
}

func whole(count, width int) model {
	m := model{Selection: Selection{End: count * width}, width: width, history: fmt.Sprintf("%d of %d bytes", count, width)}
	for i := range count {
		m.indices = append(m.indices, i)
	}
	return m
}

// factor returns a random divisor of n.
func factor(random *rand.Rand, n int) int {
	d := 1 + random.IntN(min(n, 40))
	for n%d != 0 {
		d--
	}
	return d
}

// narrowed applies one random method to m, which is not empty.
func (m model) narrowed(t *testing.T, random *rand.Rand) model {
	t.Helper()
	n := len(m.indices)
	e := Elements{n, m.width}
	var picks []int
	pick := func(start, length int) {
		for i := range length {
			picks = append(picks, start+i)
		}
	}
	var s Selection
	var err error
	switch random.IntN(6) {
	case 0:
		start := random.IntN(n)
		length := 1 + random.IntN(n-start)
		s = e.bytes(start, length)
		pick(start, length)
		m.history += fmt.Sprintf(" [%d:%d]", start, start+length)
	case 1, 2:
		length, stride := 1+random.IntN(min(n, 5)), random.IntN(12)
		if random.IntN(2) == 0 {
			stride = factor(random, n)
		}
		count := (n-length)/max(stride, 1) + 1
		s, err = e.Strided(count, length, stride)
		for i := range count {
			pick(i*stride, length)
		}
		m.history += fmt.Sprintf(" strided(%d, %d, %d)", count, length, stride)
	case 3:
		picks = random.Perm(n)[:1+random.IntN(n)]
		if random.IntN(2) == 0 {
			slices.Sort(picks)
		}
		s, err = e.Indexed(picks)
		m.history += " indexed"
	case 4:
		var offsets, lengths []int
		for range 1 + random.IntN(6) {
			offset := random.IntN(n)
			length := random.IntN((n-offset)/3 + 2)
			offsets, lengths = append(offsets, offset), append(lengths, length)
			pick(offset, length)
		}
		s, err = e.Blocks(offsets, lengths)
		m.history += fmt.Sprint(" blocks", offsets, lengths)
	default:
		inner := factor(random, n)
		middle := factor(random, n/inner)
		shape := []int{n / inner / middle, middle, inner}
		start, size := make([]int, 3), slices.Clone(shape)
		for axis, length := range shape {
			if random.IntN(3) > 0 {
				start[axis] = random.IntN(length/2 + 1)
				size[axis] = 1 + random.IntN(length-start[axis])
			}
		}
		s, err = e.Patch(shape, start, size)
		for i := range size[0] {
			for j := range size[1] {
				pick(((start[0]+i)*middle+start[1]+j)*inner+start[2], size[2])
			}
		}
		m.history += fmt.Sprint(" patch", shape, start, size)
	}
	if err != nil {
		t.Fatalf("%s: %v", m.history, err)
	}
	indices := make([]int, len(picks))
	for i, p := range picks {
		indices[i] = m.indices[p]
	}
	m.Selection, m.indices = m.Layout.Choose(s).Shifted(m.Start), indices
	return m
}

func (m model) packed(memory []byte) (packed []byte) {
	for _, i := range m.indices {
		packed = append(packed, memory[i*m.width:][:m.width]...)
	}
	return packed
}

func (m model) repeats() bool {
	return len(slices.Compact(slices.Sorted(slices.Values(m.indices)))) < len(m.indices)
}

// forRandomViews calls check with a few views of one array at a time.
func forRandomViews(t *testing.T, arrays int, check func(random *rand.Rand, memory []byte, views []model)) {
	t.Helper()
	for seed := range arrays {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		widths := []int{1, 1, 2, 3, 4, 8, 8, 12, 16, 24, 40, 100}
		all := whole([]int{12, 60, 360, 2520}[seed%4], widths[random.IntN(len(widths))])
		memory := make([]byte, all.End)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(memory)
		var views []model
		for range 2 {
			for m, depth := all, 0; depth < 4 && len(m.indices) > 0 && len(m.indices) < 5000; depth++ {
				m = m.narrowed(t, random)
				views = append(views, m)
			}
		}
		check(random, memory, views)
	}
}

// checkMoves packs, walks and unpacks each view, and counts its kind.
func checkMoves(t *testing.T, random *rand.Rand, memory []byte, views []model, kinds map[kind]int) {
	t.Helper()
	for _, m := range views {
		want, own, l := m.packed(memory), memory[m.Start:m.End], m.Layout
		if l == nil {
			if !bytes.Equal(own, want) {
				t.Fatalf("%s is the wrong run", m.history)
			}
			continue
		}
		kinds[l.kind]++
		if first := m.indices[0]; slices.Equal(m.indices, whole(first+len(m.indices), 1).indices[first:]) {
			t.Errorf("%s is one run, but has a Layout", m.history)
		}
		decoded, err := Decode(l.Append(nil))
		if err != nil || l.Size() != len(want) || l.Extent() != len(own) || decoded.Extent() != len(own) {
			t.Fatalf("%s has size %d and extent %d: %v", m.history, l.Size(), l.Extent(), err)
		}
		var walked []byte
		got, unpacked := make([]byte, len(want)), make([]byte, len(memory))
		for at, n := 0, 0; at < len(want); at += n { // in pieces that cut elements
			n = 1 + random.IntN(len(want)-at)
			decoded.Pack(got[at:][:n], own, at)
			l.Unpack(unpacked[m.Start:m.End], at, want[at:][:n])
			for offset, length := range l.Runs(at, n) {
				walked = append(walked, own[offset:][:length]...)
			}
		}
		wantUnpacked := make([]byte, len(memory))
		for _, i := range m.indices {
			copy(wantUnpacked[i*m.width:][:m.width], memory[i*m.width:])
		}
		if !bytes.Equal(got, want) || !bytes.Equal(walked, want) || !bytes.Equal(unpacked, wantUnpacked) {
			t.Fatalf("%s: packed %t, walked %t, unpacked %t", m.history,
				bytes.Equal(got, want), bytes.Equal(walked, want), bytes.Equal(unpacked, wantUnpacked))
		}
	}
}

func TestViewsMoveTheElementsThatTheyName(t *testing.T) {
	t.Parallel()
	kinds := make(map[kind]int)
	forRandomViews(t, 400, func(random *rand.Rand, memory []byte, views []model) {
		checkMoves(t, random, memory, views, kinds)
	})
	if min(kinds[repeated], kinds[listed], kinds[nested]) < 20 {
		t.Errorf("too few of some kind: %v", kinds)
	}
}

func TestCopyBetweenAnyTwoLayouts(t *testing.T) {
	t.Parallel()
	for _, width := range []int{1, 3, 8, 40, longRun} {
		e := Elements{120, width}
		views := []Selection{
			e.bytes(5, 24), must(e.Strided(12, 2, 3)), must(e.Strided(12, 2, 10)), must(e.Strided(8, 3, 4)),
			must(e.Patch([]int{4, 6, 5}, []int{1, 1, 1}, []int{3, 4, 2})), must(e.Patch([]int{3, 10, 4}, []int{0, 2, 0}, []int{3, 4, 2})),
			must(e.Blocks([]int{90, 0}, []int{7, 17})),
		}
		src := make([]byte, e.Count*width)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src)
		for i, from := range views {
			packed := make([]byte, from.Size())
			Copy(packed, nil, src[from.Start:from.End], from.Layout)
			for j, to := range views {
				got, want := make([]byte, len(src)), make([]byte, len(src))
				Copy(want[to.Start:to.End], to.Layout, packed, nil)
				Copy(got[to.Start:to.End], to.Layout, src[from.Start:from.End], from.Layout)
				if !bytes.Equal(got, want) {
					t.Errorf("from view %d to view %d of %d bytes is wrong", i, j, width)
				}
			}
		}
	}
}

func checkOverlaps(t *testing.T, memory []byte, views []model) {
	t.Helper()
	for i, a := range views {
		if a.Layout.Repeats() != a.repeats() {
			t.Fatalf("%s repeats: %t", a.history, a.Layout.Repeats())
		}
		chosen := make([]bool, len(memory))
		for _, index := range a.indices {
			chosen[index] = true
		}
		for _, b := range views[i:] {
			want := slices.ContainsFunc(b.indices, func(index int) bool { return chosen[index] })
			if Meet(a.Selection, b.Selection) != want || Meet(b.Selection, a.Selection) != want {
				t.Fatalf("%s and %s meet: want %t", a.history, b.history, want)
			}
		}
	}
}

func TestOverlapsAreExact(t *testing.T) {
	t.Parallel()
	forRandomViews(t, 200, func(_ *rand.Rand, memory []byte, views []model) {
		checkOverlaps(t, memory, views)
	})
}

func must(s Selection, err error) Selection {
	if err != nil {
		panic(err)
	}
	return s
}

// These are far too large to list, so each would run out of time or memory.
func TestRegularShapesStayRegular(t *testing.T) {
	t.Parallel()
	const n = 1 << 18
	shape := []int{n, n, n}
	cube := Elements{n * n * n, 8}
	inside := must(cube.Patch(shape, []int{1, 1, 1}, []int{n - 2, n - 2, n - 2}))
	face := inside.Layout.Choose(must(Elements{inside.Size() / 8, 8}.Strided((n-2)*(n-2), 1, n-2))).Shifted(inside.Start)
	want := must(cube.Patch(shape, []int{1, 1, 1}, []int{n - 2, n - 2, 1}))
	if face.Start != want.Start || !bytes.Equal(face.Layout.Append(nil), want.Layout.Append(nil)) {
		t.Errorf("a face of a patch is %v, want %v", face.Layout.Append(nil), want.Layout.Append(nil))
	}
	for axis := range shape {
		start, size := []int{1, 1, 1}, []int{n - 2, n - 2, n - 2}
		start[axis], size[axis] = 0, 1
		if ghosts := must(cube.Patch(shape, start, size)); Meet(ghosts, inside) || Meet(face, ghosts) || ghosts.Layout.Repeats() {
			t.Errorf("the ghosts along axis %d overlap", axis)
		}
	}
	ragged := inside.Layout.Choose(Selection{Start: 24, End: inside.Size() - 40})
	if encoded := ragged.Layout.Append(nil); len(encoded) > 64 || ragged.Layout.Repeats() {
		t.Errorf("a slice of a patch takes %d bytes", len(encoded))
	}
}

func TestBadChoicesAreExplained(t *testing.T) {
	t.Parallel()
	e := Elements{12, 8}
	refused := func(_ Selection, err error) string { return fmt.Sprint(err) }
	for _, c := range [][2]string{
		{refused(e.Strided(3, 3, 5)), "ends at element 13, but there are 12"},
		{refused(e.Strided(2, 1, -1)), "cannot be negative"},
		{refused(e.Strided(math.MaxInt, 1, math.MaxInt)), "more than any memory"},
		{refused(e.Strided(2, math.MaxInt, 1)), "more than any memory"},
		{refused(e.Strided(math.MaxInt, 1, 0)), "more than any memory"},
		{refused(e.Indexed([]int{0, 12})), "indices[1] is 12, but there are 12"},
		{refused(e.Indexed([]int{-1})), "indices[0] is -1"},
		{refused(e.Blocks([]int{0, 1}, []int{1})), "2 offsets and 1 lengths"},
		{refused(e.Blocks([]int{1}, []int{math.MaxInt})), "block 0 has"},
		{refused(e.Blocks([]int{1}, []int{-1})), "block 0 has -1"},
		{refused(e.Patch(nil, nil, nil)), "0 axes"},
		{refused(e.Patch([]int{3, 4}, []int{0}, []int{1, 1})), "2 axes, the start 1"},
		{refused(e.Patch([]int{3, 4}, []int{0, 2}, []int{1, 3})), "axis 1 has 3 elements from 2, but its length is 4"},
		{refused(e.Patch([]int{3, 3}, []int{0, 0}, []int{1, 1})), "holds 9 elements, but there are 12"},
		{refused(e.Patch([]int{1<<62 + 3, 4}, []int{0, 0}, []int{1, 1})), "more than any memory"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestUseDoesNotAllocate(t *testing.T) {
	e := Elements{4000, 8}
	memory, packed, other := make([]byte, 32000), make([]byte, 800), make([]byte, 32000)
	odd := must(e.Strided(1999, 1, 2)).Shifted(8)
	ragged := odd.Layout.Choose(must(Elements{1999, 8}.Blocks([]int{1000, 0}, []int{900, 800}))).Shifted(odd.Start)
	even := must(e.Indexed([]int{2, 0, 3998, 40}))
	if ragged.Layout.kind != nested {
		t.Fatal("that is not nested")
	}
	allocations := testing.AllocsPerRun(10, func() {
		for _, s := range [...]Selection{odd, ragged} {
			s.Layout.Pack(packed, memory, 3)
			s.Layout.Unpack(memory, 3, packed)
			Copy(other, s.Layout, memory, s.Layout) // directly, and in pieces
			for offset, length := range s.Layout.Runs(5, 100) {
				clear(other[offset:][:length])
			}
			if Meet(s, even) || s.Layout.Repeats() {
				t.Error("they overlap")
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzDecode(f *testing.F) {
	e := Elements{4000, 2}
	patch := must(e.Patch([]int{20, 20, 10}, []int{1, 2, 3}, []int{19, 18, 4})).Layout
	for _, l := range []*Layout{
		patch, patch.Choose(Selection{Start: 2, End: 2700}).Layout,
		must(e.Indexed([]int{9, 2, 3, 7})).Layout, must(e.Blocks([]int{90, 2}, []int{50, 1})).Layout,
	} {
		f.Add(l.Append(nil))
	}
	for seed := range uint64(20) {
		if l := placedPattern(rand.New(rand.NewPCG(seed, 2)), 1).Layout; l != nil {
			f.Add(l.Append(nil))
		}
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		l, err := Decode(encoded)
		if err != nil {
			return
		}
		again, err := Decode(l.Append(nil))
		if err != nil || again.Size() != l.Size() || again.Extent() != l.Extent() || l.Size() <= 0 {
			t.Fatalf("it does not survive encoding: %v", err)
		}
		n := min(l.Size(), 1<<10)
		for _, at := range []int{0, (l.Size() - n) / 2, l.Size() - n} {
			seen := 0
			for offset, length := range l.Runs(at, n) {
				if offset < 0 || length <= 0 || offset+length > l.Extent() {
					t.Fatalf("%d bytes at %d, in an extent of %d", length, offset, l.Extent())
				}
				seen += length
			}
			if seen != n {
				t.Fatalf("runs of %d bytes for %d", seen, n)
			}
		}
		if max(l.Size(), l.Extent()) <= 1<<16 {
			memory, written := make([]byte, l.Extent()), bytes.Repeat([]byte{1}, l.Size())
			l.Unpack(memory, 0, written)
			if repeats := bytes.Count(memory, []byte{1}) < l.Size(); repeats != l.Repeats() {
				t.Fatalf("repeats: want %t", repeats)
			}
		}
	})
}

func BenchmarkPackAndUnpack(b *testing.B) {
	const rows = 1 << 10
	for _, width := range []int{4, 8, 24, 48, 512} {
		e := Elements{rows * 17, width}
		memory, packed := make([]byte, e.Count*width), make([]byte, rows*width)
		var offsets, lengths []int
		for i := range rows / 4 {
			offsets, lengths = append(offsets, 17*i), append(lengths, []int{1, 7, 2, 6}[i%4])
		}
		for name, s := range map[string]Selection{
			"strided": must(e.Strided(rows, 1, 17)),
			"uneven":  must(e.Blocks(offsets, lengths)),
			"indexed": must(e.Indexed(rand.New(rand.NewPCG(1, 1)).Perm(e.Count)[:rows])),
		} {
			b.Run(fmt.Sprint(name, "/", width), func(b *testing.B) {
				b.SetBytes(int64(2 * len(packed)))
				for b.Loop() {
					s.Layout.Pack(packed, memory, 0)
					s.Layout.Unpack(memory, 0, packed)
				}
			})
		}
	}
}
