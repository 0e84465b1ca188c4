package cpu

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
)

var activations = [...]kernel.Activation{backend.SiLU: kernel.SiLU, backend.GELU: kernel.GELU, backend.QuickGELU: {Linear: 1.702}}

// activateTimes sets dst, which may be either of the others, to the activation of x, times up.
// It may overwrite x.
func (d *Device) activateTimes(a backend.Activation, dst, x, up []float32) {
	x, up = x[:len(dst)], up[:len(dst)]
	switch a {
	case backend.SquaredReLU:
		for i, v := range x {
			bits := math.Float32bits(v)
			v = math.Float32frombits(bits &^ uint32(int32(bits)>>31)) // a branch here is wrong half the time
			dst[i] = v * v * up[i]
		}
	case backend.ExactGELU:
		rowKernels.GELU(x)
		d.kernels.Weigh(dst, x, up, 1)
	default:
		d.kernels.Gate(activations[a], dst, x, up)
	}
}

var ones = slices.Repeat([]float32{1}, 512)

// activate replaces x by its activation.
func (d *Device) activate(a backend.Activation, x []float32) {
	if a == backend.ExactGELU {
		rowKernels.GELU(x)
		return
	}
	for some := range slices.Chunk(x, len(ones)) {
		d.activateTimes(a, some, some, ones)
	}
}

// clampProducts readies a unit's two products for its activation.
func clampProducts(u backend.Unit, gate, up []float32) {
	most := u.Limit
	if most == 0 {
		most = float32(math.Inf(1))
	}
	for i, v := range up[:len(gate)] {
		if gate[i] > most {
			gate[i] = most
		}
		if v > most {
			v = most
		} else if v < -most {
			v = -most
		}
		up[i] = v + u.Offset
	}
}
