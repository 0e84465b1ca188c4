package agree

// Bits is a set of small numbers.
type Bits []byte

// Set adds i.
func (b *Bits) Set(i int) {
	b.grow(i/8 + 1)
	(*b)[i/8] |= 1 << (i % 8)
}

// Has reports whether i is in b.
func (b Bits) Has(i int) bool { return i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }

func (b *Bits) include(other Bits) {
	b.grow(len(other))
	for i, bits := range other {
		(*b)[i] |= bits
	}
}

func (b *Bits) grow(bytes int) { *b = append(*b, make(Bits, max(bytes-len(*b), 0))...) }
