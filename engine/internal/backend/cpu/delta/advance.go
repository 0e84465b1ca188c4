package delta

import "math"

// A Head is N tokens of one value head. Q and K are L2-normalised, and Q is scaled.
type Head struct {
	KeyDim, ValueDim, N int
	Out, Q, K, V        Rows
	LogDecay, Beta      Rows // one number in each row
}

// StateFloats returns the size of a head's state. All zeros is the empty state.
func StateFloats(keyDim, valueDim int) int { return keyDim * valueDim }

// ScratchFloats returns the size of the scratch that Advance needs.
func ScratchFloats(_, valueDim int) int { return valueDim }

// Advance runs the gated delta rule over the head's tokens:
//
//	S *= exp(LogDecay)
//	S += k ⊗ Beta·(v − Sᵀk)
//	out = Sᵀq
//
// It reads the state from from and leaves it in to, which may be the same
// slice. If h.Out.Data is nil there are no outputs, and Q is not read.
func (k *Kernels) Advance(to, from []float32, h *Head, scratch []float32) {
	copy(to, from[:StateFloats(h.KeyDim, h.ValueDim)])
	state := Rows{to, h.ValueDim}
	update := scratch[:h.ValueDim]
	for t := range h.N {
		decay := float32(math.Exp(float64(h.LogDecay.row(t, 1)[0])))
		beta := h.Beta.row(t, 1)[0]
		copy(update, h.V.row(t, h.ValueDim))
		for i, key := range h.K.row(t, h.KeyDim) {
			row := state.row(i, h.ValueDim)
			for j := range row {
				row[j] *= decay
				update[j] -= key * row[j]
			}
		}
		for i, key := range h.K.row(t, h.KeyDim) {
			row := state.row(i, h.ValueDim)
			for j := range row {
				row[j] += key * beta * update[j]
			}
		}
		if h.Out.Data == nil {
			continue
		}
		out := h.Out.row(t, h.ValueDim)
		clear(out)
		for i, query := range h.Q.row(t, h.KeyDim) {
			for j, s := range state.row(i, h.ValueDim) {
				out[j] += query * s
			}
		}
	}
}
