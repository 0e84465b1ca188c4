// Package latent holds the single-threaded kernels of attention over a latent cache, where
// many queries read one vector for each position. All of it is the key, and its start is also
// the value. No call allocates once its memory has grown to size.
//
// That takes a thousand multiplications for each query and position, so they are done in 16-bit
// integers, at twice the rate of floats on x86. Each part of a vector is scaled to a fixed length.
// No sum can then overflow, and the rounding is about that of float16.
package latent

//go:generate go run ../gen

const (
	// ChunkRows is the most positions that a [Tile] takes at once.
	ChunkRows = 128
	// TileQueries is the most queries in a [Tile].
	TileQueries = 2 * groupQueries

	groupQueries = 32 // lie side by side, one to a lane
	scoredRows   = 8  // in one call
	mixedQueries = 4  // at a time
	stripDims    = 64 // of the values, in one call
	scoreUnroll  = 4  // words for each prefetch
	mixUnroll    = 2  // likewise
	largestInt   = 32000
	largestSum   = 65000 // of a query's weights in a chunk
)

// Kernels are the kernels for one instruction set. plain.go says what each does.
//
// They take memory as words, each of which is a float or a pair of 16-bit integers.
// Strides are in bytes.
type Kernels struct {
	Name string

	lanes                                                  int // queries that weigh takes
	scoreFloats, scoreFewFloats, scorePairs, scoreFewPairs scorer
	weighFloats, weighPairs                                weigher
	mixFloats, mixPairs                                    mixer
	pairRows                                               func(dst, rows []float32, stride, pairs int)
	widen                                                  func(dst, quants, multipliers []float32, blocks int)
}

type (
	scorer  func(scores, keys, queries, keyScales, queryScales, fetch []float32, keyStride, sharedWords, keyOnlyWords, fetchStep int)
	weigher func(scores, valueScales, running []float32, rows int)
	mixer   func(sums, weights, values, running, fetch []float32, sumStride, valueStride, steps, queries, fetchStep int)
)

// What a group's softmax keeps has these rows, with a number for each query.
const (
	largestRow = iota * groupQueries // score so far
	totalRow                         // of the weights
	keepRow                          // the factor by which the last chunk shrank those before it
	gainRow                          // the worth of 1 in its rounded weights
	runningFloats
)

// All returns the kernels that this CPU can run, the fastest first and plain Go last.
func All() []*Kernels { return append(assemblyKernels(), &plainKernels) }
