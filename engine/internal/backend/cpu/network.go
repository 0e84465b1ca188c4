package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// Gate implements [backend.Device].
func (d *Device) Gate(dst, x backend.Rows, gate, up backend.Matrix, a backend.Activation) {
	d.Hidden(dst, x, &backend.FeedForward{Gate: gate, Up: up}, backend.Unit{Activation: a})
}

// Hidden stores neither product.
func (d *Device) Hidden(dst, x backend.Rows, f *backend.FeedForward, u backend.Unit) {
	d.inputs.reset(host(x))
	j := &d.gated
	*j = gatedJob{Device: d, dst: host(dst), gateBias: f.GateBias, upBias: f.UpBias, unit: u}
	if gate, ok := f.Gate.(*Matrix); ok {
		j.gate = factor{gate, d.convert(&d.inputs, gate)}
	}
	up := f.Up.(*Matrix)
	j.up = factor{up, d.convert(&d.inputs, up)}
	d.enlist(up, x.N)
	d.pool.Run(hiddenPieces(j.gate.Matrix, up), panelGrain(up, 2*x.N), j)
}

// hiddenPieces counts a gatedJob's pairs of panels: one of each matrix, or with no gate
// one of each half.
func hiddenPieces(gate, up *Matrix) int {
	if gate == nil {
		return up.half()
	}
	return up.panels
}

type gatedJob struct {
	*Device
	dst              rows
	gate, up         factor
	gateBias, upBias backend.Vector
	unit             backend.Unit
}

func (j *gatedJob) Do(worker, lo, hi int) {
	if j.gate.Matrix == nil {
		j.doUngated(lo, hi)
		return
	}
	group := max(1, groupBytes/(j.gate.panelBytes()+j.up.panelBytes()))
	tileTokens := min(j.dst.N, max(j.gate.Tokens(), j.up.Tokens()))
	work := j.workspace(worker, 2*tileTokens*group*panel.Rows)
	gates, ups := work[:len(work)/2], work[len(work)/2:]
	for first := lo; first < hi; first += group {
		panels := min(group, hi-first)
		column, width := first*panel.Rows, panels*panel.Rows
		for t := 0; t < j.dst.N; t += tileTokens {
			tokens := min(tileTokens, j.dst.N-t)
			j.multiply(gates, ups, first, panels, t, tokens)
			for i := range tokens {
				gate, up := gates[i*width:][:width], ups[i*width:][:width]
				j.addBias(gate, j.gateBias, column)
				j.addBias(up, j.upBias, column)
				if j.unit.Limit != 0 || j.unit.Offset != 0 {
					clampProducts(j.unit, gate, up)
				}
				j.activateTimes(j.unit.Activation, j.dst.Data[(t+i)*j.dst.Stride()+column:][:width], gate, up)
			}
		}
	}
}

func (j *gatedJob) doUngated(lo, hi int) {
	p := product{j.up, j.dst}
	p.doHalves(lo, hi)
	for _, first := range [...]int{lo, p.half() + lo} {
		column, width := first*panel.Rows, min(hi-lo, p.panels-first)*panel.Rows
		for t := range j.dst.N {
			units := j.dst.Data[t*j.dst.Stride()+column:][:width]
			j.addBias(units, j.upBias, column)
			j.activate(j.unit.Activation, units)
		}
	}
}

// addBias adds to some columns, which may run on into the padding, their part of a bias.
func (d *Device) addBias(x []float32, bias backend.Vector, column int) {
	if n := min(len(x), bias.Len-column); n > 0 {
		d.kernels.ScaleAdd(x[:n], floatsOf(bias)[column:], 1)
	}
}

// multiply writes rows as wide as some panels.
func (j *gatedJob) multiply(gates, ups []float32, first, panels, firstToken, tokens int) {
	width := panels * panel.Rows
	if j.gate.Format == j.up.Format && j.gate.HasPairs(j.dst.N) {
		for i := range panels {
			j.gate.multiplyPair(gates[i*panel.Rows:], ups[i*panel.Rows:], width, first+i, j.up.Matrix, first+i, firstToken, tokens)
		}
		return
	}
	for i := range panels {
		j.gate.multiply(gates[i*panel.Rows:], width, first+i, firstToken, tokens)
	}
	for i := range panels {
		j.up.multiply(ups[i*panel.Rows:], width, first+i, firstToken, tokens)
	}
}
