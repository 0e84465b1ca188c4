package schedule

// Blocks cuts a buffer into one block for each rank.
type Blocks struct {
	starts   []int // of each block, and then the total; nil if they are even
	total, n int
	merged   []int // if not nil, block i starts where block merged[i] would
	offsets  []int // if not nil, where each block lies in its buffer
}

// Even cuts total elements into n blocks that differ by at most one.
func Even(total, n int) Blocks { return Blocks{total: total, n: n} }

// Uneven cuts a buffer at starts, which begins with 0 and ends with its length.
func Uneven(starts []int) Blocks {
	return Blocks{starts: starts, total: starts[len(starts)-1], n: len(starts) - 1}
}

// Placed is Uneven where block i lies at offsets[i]. The blocks may be in any
// order, with gaps, and each rank may have offsets of its own.
func Placed(starts, offsets []int) Blocks {
	b := Uneven(starts)
	b.offsets = offsets
	return b
}

// At returns where block i lies in its buffer.
func (b *Blocks) At(i int) int {
	if b.offsets != nil {
		return b.offsets[i]
	}
	return b.Start(i)
}

// Start returns the elements in the blocks before i, which may be the one after the last.
func (b *Blocks) Start(i int) int {
	if b.merged != nil {
		i = b.merged[i]
	}
	if b.starts != nil {
		return b.starts[i]
	}
	return b.total * i / b.n
}

// Len returns the elements in block i.
func (b *Blocks) Len(i int) int { return b.between(i, i+1) }

func (b *Blocks) between(first, end int) int { return b.Start(end) - b.Start(first) }

func (b *Blocks) longest() (count int) {
	for i := range b.n {
		count = max(count, b.Len(i))
	}
	return count
}

// piece is consecutive elements of a buffer that is seen as a ring.
type piece struct {
	at, count int
	laps      int // 1 if it was reached by wrapping around, or else 0
}

// run returns n blocks from first on, in a ring of size blocks. They lie in one
// piece, or in two if they wrap around. first may itself have wrapped.
func (b *Blocks) run(pieces *[2]piece, first, n, size int) []piece {
	laps := first / size
	first -= laps * size
	pieces[0] = piece{b.Start(first), b.between(first, min(first+n, size)), laps}
	if first+n <= size {
		return pieces[:1]
	}
	pieces[1] = piece{0, b.Start(first + n - size), 1}
	return pieces[:]
}

// slice returns at most chunk elements of block i, after the first skip.
func (b *Blocks) slice(i, skip, chunk int) (at, count int) {
	skip = min(skip, b.Len(i))
	return b.At(i) + skip, min(chunk, b.Len(i)-skip)
}
