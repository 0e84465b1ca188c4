package gpu

import (
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/internal/cuda/kernel"
)

const (
	// mostForVectors is the tokens up to which most of a tile's work would be waste.
	// Steps of up to so many give a token the same bits; tiles sum in another order.
	mostForVectors = 8
	tile           = 64
	warpsInBlock   = 4
)

func (p *processor) byVectors(tokens int) bool { return tokens <= mostForVectors || p.keepsOrder }

func productOf(dst backend.Rows, m backend.Matrix) productArg {
	return productArg{m.(*matrix).matrixArg, rowsOf(dst)}
}

// inputFor quantises x if any of the products needs that.
func (p *processor) inputFor(x backend.Rows, products ...productArg) quantisedArg {
	for _, product := range products {
		if product.m.quantised() {
			return p.quantise(x)
		}
	}
	return quantisedArg{}
}

func (p *processor) Project(x backend.Rows, products backend.Products) {
	args := make([]productArg, 0, len(products))
	for _, product := range products {
		switch {
		case product.Weights == nil || product.Dst.Width == 0 || x.N == 0:
		case x.Width == 0: // a rank with no share adds nothing to the sum
			p.clear(product.Dst)
		default:
			args = append(args, productOf(product.Dst, product.Weights))
		}
	}
	q := p.inputFor(x, args...)
	for some := range slices.Chunk(args, len(vectorsArg{}.products)) {
		p.multiply(x, q, none, some...)
	}
}

func (p *processor) Gate(dst, x backend.Rows, gate, up backend.Matrix, a backend.Activation) {
	if dst.Width == 0 || x.N == 0 {
		return
	}
	first, second, how := productOf(dst, gate), productOf(dst, up), silu
	if a == backend.GELU {
		how = gelu
	}
	q := p.inputFor(x, first, second)
	if p.byVectors(x.N) && first.m.typ == second.m.typ {
		p.queueVectors(x.N, ceilDiv(dst.Width, warpsInBlock), vectorsArg{products: [3]productArg{first, second}, x: rowsOf(x), q: q, activation: how, paired: 1})
		return
	}
	p.multiply(x, q, none, first)
	p.multiply(x, q, how, second)
}

func (p *processor) multiply(x backend.Rows, q quantisedArg, how activation, products ...productArg) {
	if p.byVectors(x.N) {
		arg, total := vectorsArg{x: rowsOf(x), q: q, activation: how}, 0
		for i, product := range products {
			blocks := ceilDiv(int(product.m.rows), 2*warpsInBlock)
			arg.products[i], total = product, total+blocks
			if i < len(arg.blocks) {
				arg.blocks[i] = int32(blocks)
			}
		}
		p.queueVectors(x.N, total, arg)
		return
	}
	for _, product := range products {
		name := "multiply_tiles"
		switch dtype.Type(product.m.typ) {
		case dtype.F32, dtype.F16, dtype.BF16:
			name = "multiply_float_tiles"
		case dtype.Q2_K, dtype.Q3_K, dtype.Q6_K:
			name = "multiply_split_tiles"
		}
		p.queue(name, kernel.Dim{X: ceilDiv(x.N, tile), Y: ceilDiv(int(product.m.rows), tile)}, 256, tilesArg{product, rowsOf(x), q, int32(x.N), how})
	}
}

func (p *processor) queueVectors(tokens, blocks int, arg vectorsArg) {
	const tallestGrid = 1<<16 - 1
	layers := ceilDiv(blocks, tallestGrid)
	p.queue("multiply_vectors", kernel.Dim{X: tokens, Y: ceilDiv(blocks, layers), Z: layers}, warpsInBlock*warp, arg)
}

// Mix waits for the scores, and routes on the host.
func (p *processor) Mix(ctx context.Context, m *backend.Mixture, dst, x, scores backend.Rows) {
	onHost, err := p.Result(ctx, scores)
	if err != nil {
		return // p keeps it
	}
	sum := m.Sum.First(x.N)
	p.clear(sum)
	for i, visits := range p.router.Route(m, onHost) {
		if len(visits) == 0 {
			continue
		}
		picks, at := post[pickArg](p, len(visits))
		for row, v := range visits {
			picks[row] = pickArg{int32(v.Token), v.Weight}
		}
		rows, hidden := m.Gathered.First(len(visits)), m.Hidden.First(len(visits))
		p.each(rows.N, eachArg{dst: rowsOf(rows), x: rowsOf(x), picks: at, action: gatherRows})
		p.Gate(hidden, rows, m.Experts[i].Gate, m.Experts[i].Up, m.Unit.Activation)
		if m.Join != nil {
			hidden, rows = m.Join(ctx, hidden), dst.First(len(visits))
		}
		p.Project(hidden, backend.Products{{Dst: rows, Weights: m.Experts[i].Down}})
		p.each(rows.N, eachArg{dst: rowsOf(sum), x: rowsOf(rows), picks: at, action: scatterRows})
	}
	p.Copy(dst, sum)
}
