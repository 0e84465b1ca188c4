package backend

// FeedForward is the weights of one network. It may lack the Gate, and any bias.
type FeedForward struct {
	Gate, Up, Down             Matrix
	GateBias, UpBias, DownBias Vector
}

// A Unit is how a network makes a hidden unit from its products: the activation of the
// gate's, times the other's. With no gate, it is the activation of that other.
type Unit struct {
	Activation Activation
	// Limit, unless 0, first bounds the gate's product from above, and the other on both sides.
	Limit float32
	// Offset is then added to the other.
	Offset float32
}

// Plain reports whether every device's Gate computes such units.
func (u Unit) Plain() bool { return u == Unit{Activation: SiLU} || u == Unit{Activation: GELU} }

// OpNetworks is any Unit and any FeedForward, in [Networks] and in a [Mixture].
const OpNetworks Op = "networks with biases, limits or no gate"

// Networks is a Device with [OpNetworks].
type Networks interface {
	// Hidden sets dst to a network's hidden units. It does not use Down.
	Hidden(dst, x Rows, f *FeedForward, u Unit)
}
