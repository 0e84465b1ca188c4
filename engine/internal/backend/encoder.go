package backend

// OpEncoder is what models need that see each input whole and keep nothing.
const OpEncoder Op = "layer norms and attention without a cache"

// Encoding is a Device with [OpEncoder].
type Encoding interface {
	// LayerNorm sets dst to x less its mean, over its standard deviation, times weights,
	// plus bias, which may be empty.
	LayerNorm(dst, x Rows, weights, bias Vector, epsilon float32)
	// AttendPacked lets the tokens of each input attend to one another. The inputs lie one
	// after another in the rows. Of a, it ignores the cache and the column.
	AttendPacked(a *Attention, p Packing, dst, q, k, v Rows)
}

// A Packing says how the tokens of a step see each other.
type Packing struct {
	Lengths []int // of the inputs
	// Bidirectional says that a token sees as far ahead as it sees back.
	Bidirectional bool
	// RopeParts is into how many parts a head is cut, each of which turns as a head would.
	// The rotation has angles by token, part and pair.
	RopeParts int
}
