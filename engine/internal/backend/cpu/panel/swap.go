package panel

// A Swap exchanges bits between the bytes of two words. Of each run of 2·width
// bits, word a gives its upper half and word b its lower half.
type Swap struct{ a, b, width int }

// swaps pairs each of n words with the one that is distance away.
func swaps(first, n, distance, width int) (all []Swap) {
	for i := range n {
		if i&distance == 0 {
			all = append(all, Swap{first + i, first + i + distance, width})
		}
	}
	return all
}

// move returns where a field is after the swap.
func (s Swap) move(f Field) Field {
	upper := f.From&s.width != 0
	if f.Word == s.a && upper || f.Word == s.b && !upper {
		f.Word, f.From = s.a+s.b-f.Word, f.From^s.width
	}
	return f
}

// A placedSwap is a Swap as assembly reads it: with where the words are in a
// panel, and the bits that b gives.
type placedSwap struct{ a, b, width, mask int }

func (f *Format) place(s Swap) placedSwap {
	return placedSwap{f.WordOffset(s.a), f.WordOffset(s.b), s.width, 0xffffffff / (1<<s.width + 1)}
}
