package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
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
	source  rows
	data    []byte
	stride  int
}

// prepare converts x once for each family among the matrices.
func (d *Device) prepare(x rows, matrices ...*Matrix) {
	var done [panel.Families]bool
	for _, m := range matrices {
		if done[m.Family] {
			continue
		}
		done[m.Family] = true
		in := &d.inputs[m.Family]
		if m.Family == panel.Float {
			in.data, in.stride = offheap.As[byte](x.Data), 4*x.Stride()
			continue
		}
		stride := m.blocks * m.InputBytes()
		*in = input{d.kernels, m.Family, x, resize(in.data, x.N*stride), stride}
		d.pool.Run(x.N, grain(x), in)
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
	for t := 0; m.scale != 0 && t < tokens; t++ {
		scale(out[t*outStride:][:panel.Rows], m.scale)
	}
}

type product struct {
	Dst     rows
	Weights *Matrix
}

// Project does all the products as one job.
func (d *Device) Project(x backend.Rows, products backend.Products) {
	var matrices [len(products)]*Matrix
	own, panels := d.project.products[:0], 0
	for i, p := range products {
		if p.Weights == nil {
			break
		}
		matrices[i] = p.Weights.(*Matrix)
		own = append(own, product{host(p.Dst), matrices[i]})
		panels += matrices[i].panels
	}
	d.project = projectJob{d, own, x.N}
	if x.Width == 0 {
		for _, p := range own {
			clear(p.Dst.Data)
		}
		return
	}
	d.prepare(host(x), matrices[:len(own)]...)
	d.pool.Run(panels, panelGrain(matrices[0], x.N), &d.project)
}

// panelGrain returns how many panels are worth handing to another thread.
func panelGrain(m *Matrix, tokens int) int { return 1 + (32<<10)/(m.panelBytes()*tokens) }

type projectJob struct {
	*Device
	products []product
	tokens   int
}

// Do numbers the panels of all the matrices in one row.
func (j *projectJob) Do(_, lo, hi int) {
	for _, p := range j.products {
		m, stride := p.Weights, p.Dst.Stride()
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

var activations = [...]kernel.Activation{backend.SiLU: kernel.SiLU, backend.GELU: kernel.GELU}

// Gate stores neither product.
func (d *Device) Gate(dst, x backend.Rows, gate, up backend.Matrix, a backend.Activation) {
	d.gated = gatedJob{d, host(dst), gate.(*Matrix), up.(*Matrix), activations[a], 0}
	d.prepare(host(x), d.gated.gate, d.gated.up)
	d.pool.Run(d.gated.gate.panels, panelGrain(d.gated.gate, 2*x.N), &d.gated)
}

type gatedJob struct {
	*Device
	dst        rows
	gate, up   *Matrix
	activation kernel.Activation
	firstInput int // the prepared token that dst begins with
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
				j.multiply(gates[i*panel.Rows:], width, j.gate, first+i, j.firstInput+t, tokens)
			}
			for i := range panels {
				j.multiply(ups[i*panel.Rows:], width, j.up, first+i, j.firstInput+t, tokens)
			}
			for i := range tokens {
				dst := j.dst.Data[(t+i)*j.dst.Stride()+first*panel.Rows:][:width]
				j.kernels.Gate(j.activation, dst, gates[i*width:], ups[i*width:])
			}
		}
	}
}
