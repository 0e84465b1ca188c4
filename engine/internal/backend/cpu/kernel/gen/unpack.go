package main

import "github.com/goclust/goclust/engine/internal/backend/cpu/panel"

// What the unpackers of all instruction sets share.

// wordBytes is the size of one word of every row.
const wordBytes = 4 * panel.Rows

// The least byte whose leading trit is 1, and 2.
const oneThird, twoThirds = 86, 171

// quantsAt returns where the weights start in an unpacked block.
func quantsAt(f *panel.Format) int { return f.Into.WordOffset(f.Into.Quants[0][0].Word) }

// highWords returns the number of words of high bits, or 1 if there are none,
// and how many words of indices share each.
func highWords(f *panel.Format) (words, shared int) {
	words = max(1, f.SignWord()-f.IndexWords())
	return words, f.IndexWords() / words
}

// linesEach returns how many cache lines each of n loops must prefetch to cover a block.
func linesEach(f *panel.Format, n int) int { return (f.BlockBytes() + 64*n - 1) / (64 * n) }
