//go:build amd64 || arm64

package panel

import "unsafe"

// moveWords is moveWordsGo with 128-bit vectors, which every such processor has.
func moveWords(f *Format, dst, src unsafe.Pointer, stride int) {
	if f.Words < 4 {
		moveWordsGo(f, dst, src, stride)
		return
	}
	for w := 0; w < f.Words; w += 4 {
		first := min(w, f.Words-4) // the last four may overlap those before
		transposeFour(dst, unsafe.Add(src, 4*first), stride, &f.places[first])
	}
	if len(f.placedSwaps) > 0 {
		swapAll(dst, &f.placedSwaps[0], len(f.placedSwaps))
	}
}

// transposeFour takes four words of each row to their places in dst.
//
//go:noescape
func transposeFour(dst, src unsafe.Pointer, stride int, places *int)

//go:noescape
func swapAll(block unsafe.Pointer, swaps *placedSwap, n int)
