package main

import (
	"log"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// e4m3InHalves is the bits of two halves that E4M3 floats fill.
const e4m3InHalves = 0xbf80bf80

// rounds divide a block into parts that the same code can multiply, in a loop.
// A step is four columns, or one of floats.
type rounds struct {
	count, steps int
	stride       int // from one round's weights to the next's
	// otherBytes of a block belong to no round. So many are prefetched first,
	// wherever they lie: memory is 5% slower when it is asked out of order.
	otherBytes int
	inputBytes int  // from one round's activations to the next's
	onStack    bool // the weights are in the first slots
}

// planRounds returns the shortest rounds that hold whole groups.
func planRounds(f *panel.Format) rounds {
	r := rounds{count: f.Columns() / f.Family.Columns(), steps: f.Family.Columns() / 4, inputBytes: f.Family.InputBytes()}
	switch {
	case f.Family == panel.Float:
		r.steps, r.stride = 4, 2*2*panel.Rows
	case f.Family == panel.Super:
		r.steps = 8
		for wordStride(f, r.steps) == 0 && r.steps < len(f.Quants)/2 {
			r.steps *= 2
		}
		r.count, r.inputBytes = len(f.Quants)/r.steps, 4*r.steps
		fallthrough
	case r.count > 1:
		r.stride = wordStride(f, r.steps)
		if r.stride == 0 {
			log.Panicf("the quants of %s do not repeat; give it Swaps", f.Name())
		}
	}
	if r.count == 1 {
		r.stride = f.BlockBytes()
	}
	r.otherBytes = f.BlockBytes() - r.count*r.stride
	return r
}

// wordStride returns how far every field lies from its like so many steps
// before, or 0 if they differ in that or in their bits.
func wordStride(f *panel.Format, steps int) int {
	stride := f.WordOffset(f.Quants[steps][0].Word) - f.WordOffset(f.Quants[0][0].Word)
	for i, quad := range f.Quants[steps:] {
		for j, field := range quad {
			before := f.Quants[i][j]
			if field.From != before.From || f.WordOffset(field.Word)-f.WordOffset(before.Word) != stride {
				return 0
			}
		}
	}
	return stride
}

// groupSteps returns the number of steps under one scale.
func groupSteps(f *panel.Format) int { return f.Family.Columns() / 4 / f.Groups() }

// byteStride returns how far one round's float scale is from the next's.
func byteStride(f *panel.Format) int {
	if f.Scale == panel.E4M3 {
		return panel.Rows
	}
	return 0
}
