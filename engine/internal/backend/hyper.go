package backend

// OpHyperConnections is the work of [HyperConnected].
const OpHyperConnections Op = "hyper-connections"

// A HyperConnection says how a token's logits weigh its streams. The logits are the weights
// with which the streams are read, then those with which a result is written to them, and then
// a matrix from each stream to each. One that only reads has only the first.
type HyperConnection struct {
	Streams     int
	Weights     Matrix  // makes the logits from all the streams
	NormEpsilon float32 // the logits are divided by the root mean square of all the streams
	Scales      Vector  // of the three kinds of logit
	Biases      Vector
	// The matrix is made doubly stochastic in so many rounds. Epsilon is added to it, to the
	// divisors, and to the weights for reading.
	Rounds  int
	Epsilon float32
}

// HyperConnected is a Device with [OpHyperConnections].
type HyperConnected interface {
	// Collapse sets dst to a weighted sum of the streams of x. It sets mixing for Expand, unless that has no columns.
	Collapse(h *HyperConnection, dst, mixing, x Rows)
	// Expand sets each stream of x to a weighted sum of them all and y.
	Expand(x, y, mixing Rows)
}
