package gpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/internal/cuda/kernel"
)

const warp = 32

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(n, step int) int { return ceilDiv(n, step) * step }

// threadsFor returns whole warps for n items, up to a limit.
func threadsFor(n, most int) int { return min(roundUp(n, warp), most) }

func (p *processor) each(n int, arg eachArg) {
	if width := int(arg.dst.width); n > 0 && width > 0 {
		threads := threadsFor(width, 256)
		p.queue("each", kernel.Dim{X: n, Y: ceilDiv(width, threads)}, threads, arg)
	}
}

func (p *processor) Begin() { p.table.reset() }

func (p *processor) Write(dst backend.Rows, vectors []float32) {
	room, at := post[float32](p, dst.N*dst.Width)
	copy(room, vectors)
	p.each(dst.N, eachArg{dst: rowsOf(dst), x: rowsArg{at, int32(dst.Width), int32(dst.Width)}})
}

func (p *processor) Copy(dst, x backend.Rows) {
	to, from, size := rowsOf(dst), rowsOf(x), address(4*x.Floats())
	if to.data == from.data {
		return
	}
	if to.data < from.data+size && from.data < to.data+size {
		between := rowsArg{p.room(&p.spare, int(size)), from.width, from.stride}
		p.each(x.N, eachArg{dst: between, x: from})
		from = between
	}
	p.each(x.N, eachArg{dst: to, x: from})
}

func (p *processor) Add(dst, x backend.Rows) {
	p.each(dst.N, eachArg{dst: rowsOf(dst), x: rowsOf(x), action: addRows})
}

func (p *processor) AddBias(dst backend.Rows, bias backend.Vector) {
	p.each(dst.N, eachArg{dst: rowsOf(dst), x: rowsArg{data: address(bias.At)}, action: addRows})
}

func (p *processor) Cap(x backend.Rows, limit float32) {
	p.each(x.N, eachArg{dst: rowsOf(x), x: rowsOf(x), action: capRows, limit: limit})
}

func (p *processor) clear(dst backend.Rows) {
	p.each(dst.N, eachArg{dst: rowsOf(dst), action: clearRows})
}

// RMSNorm takes over an Add to x that comes just before it.
func (p *processor) RMSNorm(dst, x backend.Rows, weights backend.Vector, eps float32) {
	if x.N == 0 || x.Width == 0 {
		return
	}
	arg := normArg{dst: rowsOf(dst), x: rowsOf(x), weights: address(weights.At), size: int32(weights.Len), epsilon: eps}
	if add, l := last[eachArg](p); l != nil && add.action == addRows && add.dst == arg.x && add.x.stride == arg.x.stride && l.grid.X == x.N {
		arg.addend, p.queued = add.x.data, p.queued[:len(p.queued)-1]
	}
	p.queue("normalise", kernel.Dim{X: x.N, Y: x.Width / weights.Len}, threadsFor(ceilDiv(weights.Len, 4), 1024), arg)
}

// quantise has an RMSNorm that has just made x do the work, or else queues it.
func (p *processor) quantise(x backend.Rows) quantisedArg {
	units := x.N * x.Width / unit
	at := p.room(&p.quantised, units*(unit+16))
	to := quantisedArg{at, at + address(units*unit)}
	if norm, l := last[normArg](p); l != nil && norm.dst == rowsOf(x) && l.grid == (kernel.Dim{X: x.N, Y: 1}) {
		norm.to = to
		l.arg = norm
		return to
	}
	threads := threadsFor(x.Width/4, 256)
	p.queue("quantise_rows", kernel.Dim{X: x.N, Y: ceilDiv(x.Width/4, threads)}, threads, quantiseArg{to, rowsOf(x)})
	return to
}
