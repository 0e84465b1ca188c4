package main

import (
	"math"
	"math/rand/v2"
)

// A layer is tanh(weights·x + bias), on a batch of rows.
type layer struct {
	in, out            int
	weights, gradients []float32 // a row for each output, which ends in its bias
	x, y               []float32 // of the last forward pass
}

type network []*layer

func newNetwork() (net network) {
	widths, random := []int{1, 32, 32, 32, 1}, rand.New(rand.NewPCG(1, 2))
	for i, out := range widths[1:] {
		l := &layer{in: widths[i], out: out}
		for range out * (l.in + 1) {
			l.weights = append(l.weights, float32(random.NormFloat64()/math.Sqrt(float64(l.in))))
		}
		l.gradients = make([]float32, len(l.weights))
		net = append(net, l)
	}
	return net
}

func (net network) forward(x []float32) []float32 {
	for _, l := range net {
		l.x, l.y = x, make([]float32, len(x)/l.in*l.out)
		for i := range l.y {
			input, row := x[i/l.out*l.in:][:l.in], l.weights[i%l.out*(l.in+1):]
			sum := row[l.in]
			for j, value := range input {
				sum += row[j] * value
			}
			l.y[i] = float32(math.Tanh(float64(sum)))
		}
		x = l.y
	}
	return x
}

// backward takes the loss's slopes by the outputs, sets the gradients, and returns the
// slopes by the inputs.
func (l *layer) backward(slopes []float32) []float32 {
	clear(l.gradients)
	before := make([]float32, len(l.x))
	for i, slope := range slopes {
		slope *= 1 - l.y[i]*l.y[i]
		input, row := i/l.out*l.in, i%l.out*(l.in+1)
		for j := range l.in {
			l.gradients[row+j] += slope * l.x[input+j]
			before[input+j] += slope * l.weights[row+j]
		}
		l.gradients[row+l.in] += slope
	}
	return before
}

func (l *layer) descend(rate float32) {
	for i, gradient := range l.gradients {
		l.weights[i] -= rate * gradient
	}
}

// squaredError returns a weighted sum, and its slope by each of got.
func squaredError(got, want []float32, weight float32) (loss float32, slopes []float32) {
	for i := range got {
		miss := got[i] - want[i]
		loss += weight * miss * miss
		slopes = append(slopes, 2*weight*miss)
	}
	return loss, slopes
}
