package vision

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// Bounds are the least and the most of a matrix's inputs, and then of its outputs. The
// smaller towers of Gemma 4 were trained with them.
type Bounds [4]checkpoint.Tensor

// A clamper is a device that holds matrices to their bounds, so that blocks need not know of them.
type clamper struct {
	Device
	bounds map[string]Bounds
	tokens int
	room   map[roomKey]backend.Rows
}

type roomKey struct {
	width  int
	output bool
}

type boundedMatrix struct {
	backend.Matrix
	in, out    [2]float32
	input, own backend.Rows // room for its inputs once clamped, and for its outputs
}

func (c *clamper) LoadMatrix(ctx context.Context, w backend.Weights) (_ backend.Matrix, err error) {
	m := new(boundedMatrix)
	m.Matrix, err = c.Device.LoadMatrix(ctx, w)
	bounds, bounded := c.bounds[w.Name]
	if err != nil || !bounded {
		return m.Matrix, err
	}
	for i, to := range []*float32{&m.in[0], &m.in[1], &m.out[0], &m.out[1]} {
		value, err := bounds[i].Floats()
		if err != nil {
			return nil, err
		}
		*to = value[0]
	}
	if m.input, err = c.rows(roomKey{w.Cols, false}); err != nil {
		return nil, err
	}
	m.own, err = c.rows(roomKey{w.Rows, true})
	return m, err
}

func (c *clamper) rows(key roomKey) (_ backend.Rows, err error) {
	if c.room == nil {
		c.room = map[roomKey]backend.Rows{}
	}
	if _, ok := c.room[key]; !ok {
		c.room[key], err = c.NewRows(c.tokens, key.width)
	}
	return c.room[key], err
}

func (c *clamper) Project(x backend.Rows, products backend.Products) {
	for _, p := range products {
		switch m := p.Weights.(type) {
		case nil:
		case *boundedMatrix:
			input := m.input.First(x.N)
			c.clamp(input, x, m.in)
			c.Device.Project(input, backend.Products{{Dst: p.Dst, Weights: m.Matrix}})
			c.clamp(p.Dst, p.Dst, m.out)
		default:
			c.Device.Project(x, backend.Products{p})
		}
	}
}

func (c *clamper) Gate(dst, x backend.Rows, gate, up backend.Matrix, a backend.Activation) {
	m, bounded := gate.(*boundedMatrix)
	if !bounded {
		m, bounded = up.(*boundedMatrix)
	}
	if !bounded {
		c.Device.Gate(dst, x, gate, up, a)
		return
	}
	gates := m.own.First(x.N)
	c.Project(x, backend.Products{{Dst: gates, Weights: gate}, {Dst: dst, Weights: up}})
	c.Modulate(dst, 0, gates, a)
}

func (c *clamper) clamp(dst, x backend.Rows, bounds [2]float32) {
	to, _ := c.Result(context.Background(), dst) // the rows themselves, which cannot fail
	from, _ := c.Result(context.Background(), x)
	for t := range to.N {
		row := to.Row(t)
		for i, value := range from.Row(t) {
			if value < bounds[0] { // min and max are slower, for the sake of NaN
				value = bounds[0]
			} else if value > bounds[1] {
				value = bounds[1]
			}
			row[i] = value
		}
	}
}
