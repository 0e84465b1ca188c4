package backend

// OpStreams is for a residual of several streams, which lie side by side in a row.
const OpStreams Op = "several residual streams"

// Streams is a Device with [OpStreams].
type Streams interface {
	// NormStreams is RMSNorm of each run of width numbers, with weights for the whole row.
	NormStreams(dst, x Rows, weights Vector, width int, epsilon float32)
	// Blend sets dst to the sum of the streams of x, each times the sigmoid of its gates,
	// which it overwrites.
	Blend(dst, x, gates Rows)
	// Inject adds y to each stream of x, times twice the sigmoid of that stream's gate.
	// Gates of no columns stand for zeros.
	Inject(x, y, gates Rows)
	// Recall replaces each stream of x by the value, times the sigmoid of the signed root
	// of a score: that stream's product with its key, over the root of their width.
	Recall(x, keys, value Rows)
}

// Streams returns the same memory with a row for each stream. Those must have no padding.
func (r Rows) Streams(width int) Rows { return Rows{r.At, r.N * (r.Width / width), width} }
