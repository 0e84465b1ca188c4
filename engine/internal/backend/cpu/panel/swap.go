package panel

// A Swap exchanges bits between the bytes of two words. Of each run of 2·width
// bits, word a gives its upper half and word b its lower half.
type Swap struct {
	a, b  int
	width int // 2 or 4
}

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

// A wordRun is one word of every row.
type wordRun [Rows / 2]uint64

func (s Swap) apply(a, b *wordRun) {
	if s.width == 4 {
		for i := range a {
			differ := (a[i]>>4 ^ b[i]) & 0x0f0f0f0f0f0f0f0f
			a[i], b[i] = a[i]^differ<<4, b[i]^differ
		}
		return
	}
	for i := range a {
		differ := (a[i]>>2 ^ b[i]) & 0x3333333333333333
		a[i], b[i] = a[i]^differ<<2, b[i]^differ
	}
}
