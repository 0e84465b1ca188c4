package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// groupBytes is the weights that stay in the L2 cache while all the tokens pass
// over them.
const groupBytes = 256 << 10

// A factor is a matrix with the tokens that it multiplies.
type factor struct {
	*Matrix
	x input
}

// multiply writes the products of one panel and some of the tokens.
func (f factor) multiply(out []float32, outStride, p, firstToken, tokens int) {
	f.Multiply(out, outStride, f.panel(p), f.x.from(firstToken).data, f.x.stride, f.blocks, tokens)
	f.rescale(out, outStride, tokens)
}

// multiplyPair writes the products of panel p and of another matrix's panel q, in the same format.
func (f factor) multiplyPair(out, out2 []float32, outStride, p int, other *Matrix, q, firstToken, tokens int) {
	f.MultiplyPair(out, out2, outStride, f.panel(p), other.panel(q), f.x.from(firstToken).data, f.x.stride, f.blocks, tokens)
	f.rescale(out, outStride, tokens)
	other.rescale(out2, outStride, tokens)
}

func (m *Matrix) rescale(out []float32, outStride, tokens int) {
	for t := 0; m.scale != 0 && t < tokens; t++ {
		scale(out[t*outStride:][:panel.Rows], m.scale)
	}
}

// A product is a factor and where its result goes.
type product struct {
	factor
	dst rows
}

// eachTile visits the panels from lo up to hi in groups of so many, and passes all the tokens over each group.
func (p *product) eachTile(lo, hi, group int, do func(out []float32, panel, firstToken, tokens int)) {
	tileTokens, stride := p.Tokens(), p.dst.Stride()
	for first := lo; first < hi; first += group {
		for t := 0; t < p.dst.N; t += tileTokens {
			for i := first; i < min(first+group, hi); i++ {
				do(p.dst.Data[t*stride+i*panel.Rows:], i, t, min(tileTokens, p.dst.N-t))
			}
		}
	}
}

// doPanels computes the panels from lo up to hi.
func (p *product) doPanels(lo, hi int) {
	p.eachTile(lo, hi, max(1, groupBytes/p.panelBytes()), func(out []float32, i, firstToken, tokens int) {
		p.multiply(out, p.dst.Stride(), i, firstToken, tokens)
	})
}

// half returns the number of panels in the first half of a matrix.
func (m *Matrix) half() int { return ceilDiv(m.panels, 2) }

// doHalves computes the panels from lo up to hi of both halves, in pairs if it can.
func (p *product) doHalves(lo, hi int) {
	half := p.half()
	if p.HasPairs(p.dst.N) {
		paired := min(hi, p.panels-half)
		p.eachTile(lo, paired, max(1, groupBytes/2/p.panelBytes()), func(out []float32, i, firstToken, tokens int) {
			p.multiplyPair(out, out[half*panel.Rows:], p.dst.Stride(), i, p.Matrix, half+i, firstToken, tokens)
		})
		lo = max(lo, paired)
	}
	p.doPanels(lo, hi)
	p.doPanels(half+lo, min(half+hi, p.panels))
}

// pieces returns the most parts that threads can have of a product.
func (p *product) pieces() int {
	if p.HasPairs(p.dst.N) {
		return p.half()
	}
	return p.panels
}

// Project does all the products as one job.
func (d *Device) Project(x backend.Rows, products backend.Products) {
	d.inputs.reset(host(x))
	d.project = d.project[:0]
	pieces := 0
	for _, p := range products {
		if p.Weights == nil {
			break
		}
		m, dst := p.Weights.(*Matrix), host(p.Dst)
		if x.Width == 0 {
			clear(dst.Data)
			continue
		}
		dst.N = x.N
		own := product{factor{m, d.convert(&d.inputs, m)}, dst}
		d.project, pieces = append(d.project, own), pieces+own.pieces()
	}
	if pieces > 0 {
		d.enlist(d.project[0].Matrix, x.N)
		d.pool.Run(pieces, panelGrain(d.project[0].Matrix, max(2, x.N)), &d.project)
	}
}

// panelGrain returns how many panels are worth handing to another thread.
func panelGrain(m *Matrix, tokens int) int { return 1 + (32<<10)/(m.panelBytes()*tokens) }

// A projectJob numbers the pieces of all its products in one row.
type projectJob []product

func (j *projectJob) Do(_, lo, hi int) {
	for i := range *j {
		p := &(*j)[i]
		pieces := p.pieces()
		if p.HasPairs(p.dst.N) {
			p.doHalves(max(lo, 0), min(hi, pieces))
		} else {
			p.doPanels(max(lo, 0), min(hi, pieces))
		}
		lo, hi = lo-pieces, hi-pieces
	}
}
