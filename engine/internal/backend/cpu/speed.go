package cpu

import (
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// A Trial is a matrix with made-up weights, for timing the device.
type Trial struct {
	device *Device
	matrix Matrix
	x, y   backend.Rows
}

const trialWidth, trialTokens = 2048, 32

// NewTrial makes a matrix of a type, of about so many bytes.
func (d *Device) NewTrial(t dtype.Type, bytes int) (_ *Trial, err error) {
	format := panel.Of(t)
	m := Matrix{Multiplier: d.kernels.Multiplier(format), blocks: format.Blocks(trialWidth)}
	m.panels = max(d.pool.Threads(), bytes/m.panelBytes())
	if m.data, err = d.arena.Alloc(m.panels * m.panelBytes()); err != nil {
		return nil, err
	}
	// This byte makes an ordinary number in every format of weights and scales.
	m.data[0] = 0x3c
	for done := 1; done < len(m.data); done *= 2 {
		copy(m.data[done:], m.data[:done])
	}
	trial := &Trial{device: d, matrix: m}
	if trial.x, err = d.NewRows(trialTokens, trialWidth); err != nil {
		return nil, err
	}
	ones := host(trial.x).Data
	for i := range ones {
		ones[i] = 1
	}
	trial.y, err = d.NewRows(trialTokens, m.panels*panel.Rows)
	return trial, err
}

// Decode returns the bytes of weights a second that one token passes over.
func (t *Trial) Decode(duration time.Duration) float64 {
	return t.rate(t.matrix, 1, duration) * float64(len(t.matrix.data))
}

// Prompt returns the multiplications a second for a batch of tokens.
func (t *Trial) Prompt(duration time.Duration) float64 {
	part := t.matrix
	part.panels = min(part.panels, 64*t.device.pool.Threads())
	return t.rate(part, trialTokens, duration) * float64(trialTokens*trialWidth*part.panels*panel.Rows)
}

// rate is a mean, so that it counts whatever else takes the cores.
func (t *Trial) rate(m Matrix, tokens int, duration time.Duration) float64 {
	start := time.Now()
	for runs := 1; ; runs++ {
		t.device.Project(t.x.First(tokens), backend.Products{{Dst: t.y.First(tokens), Weights: &m}})
		if took := time.Since(start); took >= duration {
			return float64(runs) / took.Seconds()
		}
	}
}
