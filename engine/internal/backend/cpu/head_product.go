package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// headTokens are rounded at a time, into memory that stays in the worker's cache.
const headTokens = 64

// ProjectHeads implements [backend.LatentAttender].
func (d *Device) ProjectHeads(p *backend.HeadProduct, dst, x backend.Rows) {
	if p.Heads == 0 {
		return
	}
	m := p.Weights.(*Matrix)
	head := *m
	head.panels = p.Outputs / panel.Rows
	d.heads = headsJob{d, p, head, host(dst), host(x), resize(d.heads.current, d.pool.Threads())}
	d.enlist(m, x.N)
	// Unless the threads are many, each takes whole heads.
	grain := head.half()
	if p.Heads < 4*d.pool.Threads() {
		grain = panelGrain(m, max(2, x.N))
	}
	d.pool.Run(p.Heads*head.half(), grain, &d.heads)
}

// A headsJob numbers the pairs of panels of all the heads in one row.
type headsJob struct {
	*Device
	*backend.HeadProduct
	first   Matrix // that head's
	dst, x  rows
	current []Matrix // each worker's head
}

func (j *headsJob) Do(worker, lo, hi int) {
	half := j.first.half()
	for head := lo / half; head*half < hi; head++ {
		own := &j.current[worker]
		*own = j.first
		own.data = own.data[head*own.panels*own.panelBytes():]
		for token := 0; token < j.x.N; token += headTokens {
			n := min(headTokens, j.x.N-token)
			dst := rows{Data: j.dst.Data[token*j.dst.Stride()+j.Column+head*j.Outputs:], N: n, Width: j.dst.Width}
			p := product{factor{own, j.input(worker, head, token, n)}, dst}
			p.doHalves(max(0, lo-head*half), min(half, hi-head*half))
		}
	}
}

// input returns a head's part of some tokens, in the form that the matrix takes.
func (j *headsJob) input(worker, head, token, n int) input {
	m, x := &j.first, j.x.Data[token*j.x.Stride()+head*j.Inputs:]
	if m.Family == panel.Float {
		return input{offheap.As[byte](x), 4 * j.x.Stride()}
	}
	stride := m.blocks * m.InputBytes()
	in := input{offheap.As[byte](j.workspace(worker, n*stride/4)), stride}
	for t := range n {
		j.kernels.Quantise(m.Family, in.from(t).data, x[t*j.x.Stride():][:j.Inputs])
	}
	return in
}
