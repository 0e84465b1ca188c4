package backend

// OpShortConv is the operation of a [Convolver].
const OpShortConv Op = "short convolutions"

// A Convolution is causal, and treats each channel by itself. Its part of a recurrent
// state is its latest inputs, by their positions modulo Kept.
type Convolution struct {
	Channels, Taps int
	// Weights has a padded row for each tap, the oldest first. Bias is one such row, or empty.
	Weights, Bias Vector
	Linear        bool // or else SiLU follows
	Offset        int  // of its part of a state
}

// Kept returns how many inputs the earliest token that can be taken back may need.
func (c *Convolution) Kept() int { return c.Taps - 1 + MaxRewind }

// StateBytes returns the size of its part of a state.
func (c *Convolution) StateBytes() int { return 4 * c.Kept() * Stride(c.Channels) }

// A Convolver is a Device with [OpShortConv].
type Convolver interface {
	// ShortConv replaces x by the convolution of x·before, times after.
	ShortConv(c *Convolution, s DeltaSpan, x, before, after Rows)
}
