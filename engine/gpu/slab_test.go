//go:build gpu

package gpu

import (
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/test/gputest"
)

func TestSlabsFitPiecesOfAnySize(t *testing.T) {
	for n := alignment; n < 1<<30; n = roundUp(n+n/50+1, alignment) {
		for _, n := range []int{n, roundUp(n, granule) + alignment} {
			if first := slabSize(n, 0); first != roundUp(n, granule) {
				t.Fatalf("a piece of %d alone takes %d", n, first)
			}
			if size := slabSize(n, 64); size%granule != 0 || size < n || size%n > size/wasteParts || size > roundUp(n, granule)+wasteParts*granule {
				t.Fatalf("pieces of %d take slabs of %d", n, size)
			}
		}
	}
}

// Each of these is a little over a granule or half of one, so that alone they
// would take nearly twice their size.
func TestMatricesAndPagesTakeWhatIsPlanned(t *testing.T) {
	gputest.NeedDouble(t) // other processes use a real GPU too
	g, err := newCard(gputest.Open(t, 0))
	gputest.Check(t, err)
	p := g.newProcessor()
	defer p.Close()
	before, _ := g.Facts()
	var pieces [][2]address
	asked := 0
	note := func(at address, n int) { pieces, asked = append(pieces, [2]address{at, at + address(n)}), asked+n }
	for i := range 60 {
		m := p.newMatrix(dtype.Q4_K, 1024, 2048)
		page, err := p.NewBuffer(9 << 18)
		gputest.Check(t, err)
		note(m.low, m.bytes)
		note(address(page.At), page.Bytes)
		note(p.alloc(100*i+1), 100*i+1)
	}
	// The last slab of each size may be nearly empty.
	if after, _ := g.Facts(); int(before.Free-after.Free) > asked+asked/wasteParts+16*granule {
		t.Errorf("%d bytes take %d", asked, before.Free-after.Free)
	}
	slices.SortFunc(pieces, func(a, b [2]address) int { return int(a[0] - b[0]) })
	for i, piece := range pieces {
		if piece[0]%alignment != 0 || i > 0 && piece[0] < pieces[i-1][1] {
			t.Fatalf("piece %d of %#x is out of place", i, pieces)
		}
	}
}

func TestFreedPagesGoBackToTheDriver(t *testing.T) {
	gputest.NeedDouble(t)
	g, err := newCard(gputest.Open(t, 0))
	gputest.Check(t, err)
	p := g.newProcessor()
	defer p.Close()
	free := func() uint64 {
		facts, err := g.Facts()
		gputest.Check(t, err)
		return facts.Free
	}
	take := func(n int) (pages []backend.Buffer) {
		for range n {
			page, err := p.NewBuffer(9 << 18)
			gputest.Check(t, err)
			pages = append(pages, page)
		}
		return pages
	}
	empty, pages := free(), take(40)
	full := free()
	p.Free(pages[20])
	if again := take(1); again[0] != pages[20] || free() != full {
		t.Errorf("after %+v was freed, the next page is %+v", pages[20], again)
	}
	for _, page := range pages {
		p.Free(page)
	}
	if left := empty - free(); left != 0 || p.err != nil {
		t.Errorf("%d bytes stay taken: %v", left, p.err)
	}
}
