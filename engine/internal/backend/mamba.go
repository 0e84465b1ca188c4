package backend

// OpMamba names the operations of a [Scanner].
const OpMamba Op = "Mamba-2"

// Mamba describes some heads of one Mamba-2 layer. The paper calls the keys B, the
// queries C and the values x. The inputs that its convolutions keep serve as its log.
type Mamba struct {
	Heads             int
	Group             int // consecutive heads that have the same key and query
	HeadDim, StateDim int

	// Keys has each group's key and then its query. Steps has one tap, and only adds a bias.
	Values, Keys, Steps Convolution
	// A head's time step is the softplus of its input, within these limits. Its state decays by
	// exp(Rate·step), and its values reach the result directly too, times Skip.
	LeastStep, MostStep float32
	Rate, Skip          Vector

	Column int // where the first head goes in a row of results
	Offset int // of the heads' matrices in a state
}

// MambaInputs is the projections of some tokens.
type MambaInputs struct{ Gate, Values, Keys, Steps Rows }

// A Scanner is a Device with [OpMamba].
type Scanner interface {
	// Mamba sets dst to the heads' results, times the SiLU of their gates. It overwrites the inputs.
	Mamba(m *Mamba, s DeltaSpan, dst Rows, in MambaInputs)
	// NormGroups is RMSNorm in place, from a column on, of each run of size numbers.
	// Each run has its own weights.
	NormGroups(x Rows, column int, weights Vector, size int, epsilon float32)
	// StartNorm and EndNorm are the two halves of a norm over size numbers, of which x has only
	// some. The first clears sum, puts the sum of their squares into its last column, and weighs them.
	// The second sets dst to the first columns of sum, over the root mean square.
	StartNorm(sum, x Rows, weights Vector)
	EndNorm(dst, sum Rows, size int, epsilon float32)
}

// ScannerSizes is the Sizes of such a device.
type ScannerSizes interface {
	// MambaStateBytes leaves out the convolutions.
	MambaStateBytes(m *Mamba) int
}
