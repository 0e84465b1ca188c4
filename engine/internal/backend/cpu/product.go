package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend/cpu/kernel"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// groupBytes is the weights that stay in the L2 cache while all the tokens pass
// over them.
const groupBytes = 256 << 10

// An input is activations in the form that one family of weights takes.
type input struct {
	kernels *kernel.Set
	family  panel.Family
	source  Rows
	data    []byte
	stride  int
}

// prepare converts x once for each family among the matrices.
func (d *Device) prepare(x Rows, matrices ...*Matrix) {
	var done [panel.Families]bool
	for _, m := range matrices {
		if done[m.Family] {
			continue
		}
		done[m.Family] = true
		in := &d.inputs[m.Family]
		if m.Family == panel.Float {
			in.data, in.stride = offheap.As[byte](x.Data), 4*x.stride()
			continue
		}
		stride := m.blocks * m.InputBytes()
		*in = input{d.kernels, m.Family, x, resize(in.data, x.N*stride), stride}
		d.pool.Run(x.N, x.grain(), in)
	}
}

func (in *input) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		in.kernels.Quantise(in.family, in.data[t*in.stride:], in.source.Row(t))
	}
}

// multiply writes the products of one panel and some of the prepared tokens.
func (d *Device) multiply(out []float32, outStride int, m *Matrix, p, firstToken, tokens int) {
	in := &d.inputs[m.Family]
	m.Multiply(out, outStride, m.panel(p), in.data[firstToken*in.stride:], in.stride, m.blocks, tokens)
}

// A Product is one matrix of a projection and where its result goes.
type Product struct {
	Dst     Rows
	Weights *Matrix
}

// Project multiplies x by up to three matrices, as one job.
func (d *Device) Project(x Rows, products ...Product) {
	if x.Width == 0 { // a rank with no share adds nothing to the sum
		for _, p := range products {
			clear(p.Dst.Data)
		}
		return
	}
	var matrices [3]*Matrix
	panels := 0
	for i, p := range products {
		matrices[i] = p.Weights
		panels += p.Weights.panels
	}
	d.prepare(x, matrices[:len(products)]...)
	d.project = projectJob{d, append(d.project.products[:0], products...), x.N}
	d.pool.Run(panels, panelGrain(matrices[0], x.N), &d.project)
}

// panelGrain returns how many panels are worth handing to another thread.
func panelGrain(m *Matrix, tokens int) int { return 1 + (32<<10)/(m.panelBytes()*tokens) }

type projectJob struct {
	*Device
	products []Product
	tokens   int
}

// Do numbers the panels of all the matrices in one row.
func (j *projectJob) Do(_, lo, hi int) {
	for _, p := range j.products {
		m, stride := p.Weights, p.Dst.stride()
		group, end := max(1, groupBytes/m.panelBytes()), min(hi, m.panels)
		tileTokens := m.Tokens()
		for first := max(lo, 0); first < end; first += group {
			for t := 0; t < j.tokens; t += tileTokens {
				for i := first; i < min(first+group, end); i++ {
					j.multiply(p.Dst.Data[t*stride+i*panel.Rows:], stride, m, i, t, min(tileTokens, j.tokens-t))
				}
			}
		}
		lo, hi = lo-m.panels, hi-m.panels
	}
}

// Gate sets dst to the SiLU or GELU of x·gate, times x·up, without storing
// either product.
func (d *Device) Gate(dst, x Rows, gate, up *Matrix, gelu bool) {
	d.prepare(x, gate, up)
	d.gated = gatedJob{d, dst, gate, up, kernel.SiLU}
	if gelu {
		d.gated.activation = kernel.GELU
	}
	d.pool.Run(gate.panels, panelGrain(gate, 2*x.N), &d.gated)
}

type gatedJob struct {
	*Device
	dst        Rows
	gate, up   *Matrix
	activation kernel.Activation
}

func (j *gatedJob) Do(worker, lo, hi int) {
	group := max(1, groupBytes/(j.gate.panelBytes()+j.up.panelBytes()))
	tileTokens := min(j.dst.N, max(j.gate.Tokens(), j.up.Tokens()))
	work := j.workspace(worker, 2*tileTokens*group*panel.Rows)
	gates, ups := work[:len(work)/2], work[len(work)/2:]
	for first := lo; first < hi; first += group {
		panels := min(group, hi-first)
		width := panels * panel.Rows
		for t := 0; t < j.dst.N; t += tileTokens {
			tokens := min(tileTokens, j.dst.N-t)
			for i := range panels {
				j.multiply(gates[i*panel.Rows:], width, j.gate, first+i, t, tokens)
			}
			for i := range panels {
				j.multiply(ups[i*panel.Rows:], width, j.up, first+i, t, tokens)
			}
			for i := range tokens {
				dst := j.dst.Data[(t+i)*j.dst.stride()+first*panel.Rows:][:width]
				j.kernels.Gate(j.activation, dst, gates[i*width:], ups[i*width:])
			}
		}
	}
}
