package batch

import (
	"slices"
	"unique"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A text is tokens in pages that all the texts of one salt have in common. So many
// that begin alike take little memory, and are quick to compare.
type text struct {
	pages  []unique.Handle[textPage]
	length int
}

type textPage struct {
	salt   string
	tokens [backend.PageTokens]int32
}

func newText(salt string, tokens []int32) text {
	t := text{pages: make([]unique.Handle[textPage], 0, backend.Pages(len(tokens))), length: len(tokens)}
	for some := range slices.Chunk(tokens, backend.PageTokens) {
		page := textPage{salt: salt}
		copy(page.tokens[:], some)
		t.pages = append(t.pages, unique.Make(page))
	}
	return t
}

// common returns how many tokens two texts of one salt begin with alike.
func (t text) common(other text) int {
	n := min(t.length, other.length)
	for i := range backend.Pages(n) {
		if t.pages[i] != other.pages[i] {
			a, b := t.pages[i].Value(), other.pages[i].Value()
			return min(n, i*backend.PageTokens+CommonPrefix(a.tokens[:], b.tokens[:]))
		}
	}
	return n
}

// CommonPrefix returns how many tokens two texts begin with alike.
func CommonPrefix(a, b []int32) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}
