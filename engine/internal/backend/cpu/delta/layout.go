package delta

// The kernels see a state as panels: each has blockSize columns of values, and
// a row for each dimension of the keys. Columns do not affect each other, so a
// panel takes a chunk of tokens while it is in the nearest cache.
//
// They see a chunk's keys, queries or values as tiles: each has blockSize
// dimensions, and a row for each token. Both sizes of a head are padded with
// zeros to whole blocks. gen/kernels.go has the same constants.
const (
	blockSize   = 32
	chunkSize   = 8
	tileFloats  = chunkSize * blockSize
	blockFloats = blockSize * blockSize // of a panel
)

// Where solve finds its factors. The first two are matrices of a chunk by a
// chunk, and the others have a number for each token.
const (
	recallAt     = 0
	attendAt     = recallAt + chunkSize*chunkSize
	betaAt       = attendAt + chunkSize*chunkSize
	keyScaleAt   = betaAt + chunkSize
	queryScaleAt = keyScaleAt + chunkSize
	carryAt      = queryScaleAt + chunkSize
	factorFloats = carryAt + chunkSize
)

func blocksIn(dim int) int { return (dim + blockSize - 1) / blockSize }

// StateFloats returns the size of a head's state. All zeros is the empty state.
// A state is fastest on a boundary of 64 bytes.
func StateFloats(keyDim, valueDim int) int {
	return blocksIn(keyDim) * blocksIn(valueDim) * blockFloats
}

// ScratchFloats returns the size of the scratch that Advance needs, which is
// also fastest on a boundary of 64 bytes.
func ScratchFloats(keyDim, valueDim int) int {
	return (2*blocksIn(keyDim)+blocksIn(valueDim)+2)*tileFloats + 2*chunkSize + factorFloats
}

// A chunk is up to chunkSize tokens of a head, in scratch.
type chunk struct {
	keyBlocks, valueBlocks int

	keys, queries      []float32
	values             []float32 // which become the outputs
	keySums, querySums []float32 // a tile each
	gates              []float32 // each token's decay and beta
	factors            []float32
}

func newChunk(h *Head, scratch []float32) chunk {
	take := func(n int) []float32 {
		part := scratch[:n]
		scratch = scratch[n:]
		return part
	}
	keyBlocks, valueBlocks := blocksIn(h.KeyDim), blocksIn(h.ValueDim)
	return chunk{
		keyBlocks:   keyBlocks,
		valueBlocks: valueBlocks,
		keys:        take(keyBlocks * tileFloats),
		queries:     take(keyBlocks * tileFloats),
		values:      take(valueBlocks * tileFloats),
		keySums:     take(tileFloats),
		querySums:   take(tileFloats),
		gates:       take(2 * chunkSize),
		factors:     take(factorFloats),
	}
}

func (c *chunk) panel(state []float32, i int) []float32 {
	size := c.keyBlocks * blockFloats
	return state[i*size:][:size]
}

func (c *chunk) valueTile(i int) []float32 { return c.values[i*tileFloats:][:tileFloats] }

// pack copies a vector to a token's row of the tiles.
func pack(tiles []float32, token int, vector []float32) {
	for at := token * blockSize; len(vector) > 0; at += tileFloats {
		row := tiles[at:][:blockSize]
		n := copy(row, vector)
		clear(row[n:])
		vector = vector[n:]
	}
}

func unpack(vector, tiles []float32, token int) {
	for at := token * blockSize; len(vector) > 0; at += tileFloats {
		vector = vector[copy(vector, tiles[at:][:blockSize]):]
	}
}
