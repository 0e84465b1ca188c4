package backend

// MaxRewind is the most tokens that a recurrent state can take back. The state
// itself lags behind them, and their inputs wait beside it in a log.
const MaxRewind = 24

// DeltaNet describes some heads of one layer's gated delta net.
type DeltaNet struct {
	KeyHeads         int
	Group            int // value heads for each key head
	KeyDim, ValueDim int
	Taps             int
	Conv             Vector // by key head, tap and channel
	// A value head's state decays by exp(Rate·softplus(its step + StepBias)).
	Rate, StepBias Vector
	Norm           Vector // of a value head's result
	Epsilon        float32
	Gate           Activation // SiLU or Sigmoid
	Columns        []int      // where each value head goes in a row of results
	Offset         int        // of the layer's part of a state
}

// Channels returns the size of a key head's query, key and values.
func (d *DeltaNet) Channels() int { return 2*d.KeyDim + d.Group*d.ValueDim }

// DeltaInputs is the projections of some tokens. Value heads are in the order of
// their key heads.
type DeltaInputs struct {
	Mixed      Rows // each key head's Channels
	Gate       Rows // of the results
	Step, Beta Rows // one number for each value head
}

// A DeltaSpan says how consecutive tokens of one sequence meet its state.
type DeltaSpan struct {
	State    Buffer
	Position int // of the first
	// Logged is how many tokens of the log come before these. Of the two together,
	// the first Commit go into the state, and the rest become the log.
	Logged, Commit int
}

// Recurrent is a Device with [OpDeltaNet].
type Recurrent interface {
	DeltaNet(d *DeltaNet, s DeltaSpan, dst Rows, in DeltaInputs)
}

// RecurrentSizes is the Sizes of such a device.
type RecurrentSizes interface {
	DeltaStateBytes(d *DeltaNet) int
}
