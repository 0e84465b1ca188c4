package main

import (
	"math"
	"math/bits"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// floatBlock multiplies four columns of float weights, in one pass.
func (g *neon) floatBlock() cells {
	g.parts = neonParts
	sums := g.cells(g.parts)
	x := g.eachToken(16, 0)
	for col := range 4 {
		g.prefetch(col, 4)
		for p := range g.parts {
			var w vector
			switch g.Type {
			case dtype.F16:
				w = g.half(col, p)
			case dtype.BF16:
				w = g.loaded(8, "R1", 2*panel.Rows*col+8*p)
				g.word(shll4H, w, w)
			default:
				w = g.loaded(16, "R0", g.WordOffset(col)+16*p)
			}
			for t, sum := range sums[p] {
				if col == 0 {
					g.setup.word(zero4S, sum)
				}
				g.word(fmlaLane.lane(col), sum, w, x[t])
			}
			g.release(w)
		}
	}
	return sums
}

// quantisedPass adds some parts of a block to their slots.
func (g *neon) quantisedPass() {
	var dots cells
	if g.Family == panel.Small {
		dots = g.groupDots(0)
	} else {
		dots = g.superDots()
	}
	mins := g.minDots()
	scales := g.eachToken(8, g.Family.Columns()) // a Small block's negated sum follows
	for p, row := range dots {
		d := g.half(0, p)
		var second vector
		if len(g.HalvesAt) == 2 {
			second = g.half(1, p)
		}
		for t, sum := range row {
			scratch := g.reg()
			if g.Offset != 0 && g.Family == panel.Small {
				g.word(dup4S(1), scratch, scales[t])
				g.word(shl4S(bits.Len(uint(g.Offset))-1), scratch, scratch)
				g.word(add4S, sum, sum, scratch)
			}
			g.word(scvtf4S, sum, sum)
			g.word(fmul4S, sum, sum, d)
			if mins != nil {
				g.word(scvtf4S, scratch, mins[p][t])
				g.word(fmls4S, sum, second, scratch)
			} else if len(g.HalvesAt) == 2 {
				g.word(scvtf4S, scratch, scales[t])
				g.word(fmlsLane.lane(1), sum, second, scratch)
			}
			g.load(scratch, 16, g.slot(p, t))
			g.word(fmlaLane.lane(0), scratch, sum, scales[t])
			g.store(scratch, g.slot(p, t))
			g.release(scratch)
		}
		if g.release(d); len(g.HalvesAt) == 2 {
			g.release(second)
		}
	}
}

// superDots returns a block's int32 dot products under its groups' scales.
func (g *neon) superDots() cells {
	totals := g.cells(g.parts)
	for group := range g.Groups() {
		sums := g.groupDots(group)
		for p, row := range sums {
			quad := g.scaleQuad(g.Scales[group/4], p)
			g.signedByte(quad, quad, group%4)
			for t, sum := range row {
				g.word(firstOr(group == 0, mul4S, mla4S), totals[p][t], sum, quad)
			}
			g.release(quad)
		}
		g.releaseCells(sums)
	}
	return totals
}

func firstOr(first bool, sets, adds instruction) instruction {
	if first {
		return sets
	}
	return adds
}

func (g *neon) scaleQuad(q panel.Quad, part int) vector {
	return g.less(g.quad(q, part), g.ScaleBias)
}

func (g *neon) less(v vector, n int) vector {
	if n != 0 {
		g.word(sub16B, v, v, g.constant(everyWord(uint32(n)*0x01010101)))
	}
	return v
}

// signedByte widens byte i of each word.
func (g *neon) signedByte(dst, quad vector, i int) {
	if i < 3 {
		g.word(shl4S(24-8*i), dst, quad)
		quad = dst
	}
	g.word(sshr4S(24), dst, quad)
}

// minDots returns the dot products of the mins and the sums of the
// activations' groups.
func (g *neon) minDots() cells {
	if g.Mins == nil {
		return nil
	}
	// The sums go first, to get the low registers that their instruction needs.
	groupSums := g.eachToken(8, g.GroupSums())
	dots := g.cells(g.parts)
	for i, q := range g.Mins {
		for t, v := range groupSums {
			if i > 0 {
				g.load(v, 8, at(g.token(t), g.GroupSums()+8*i))
			}
		}
		for p, row := range dots {
			quad, one := g.quad(q, p), g.reg()
			for j := range 4 {
				g.signedByte(one, quad, j)
				g.word(xtn4S, one, one)
				for t, dot := range row {
					if i+j == 0 {
						g.word(zero4S, dot)
					}
					g.word(smlalLane.halfLane(j), dot, one, groupSums[t])
				}
			}
			g.release(quad, one)
		}
	}
	g.release(groupSums...)
	return dots
}

// weights unpacks four columns of each row, as signed bytes. A Small block's
// offset is left for its sum to correct, which is cheaper.
func (g *neon) weights(step, part int) vector {
	w := g.quad(g.Quants[step], part)
	if g.Table != nil {
		var table pattern
		for i, v := range g.Table {
			table[i] = byte(v)
		}
		g.word(tbl16B, w, g.constant(table), w)
	}
	if g.Family == panel.Super {
		g.less(w, g.Offset)
	}
	return w
}

// eachStep calls do for each four columns of a group, with the registers whose
// lane step%4 holds their activations.
func (g *neon) eachStep(group int, do func(step int, x []vector)) {
	steps := len(g.Quants) / g.Groups()
	for first := group * steps; first < (group+1)*steps; first += 4 {
		x := g.eachToken(16, 4*first)
		for step := first; step < first+4; step++ {
			g.prefetch(step, len(g.Quants))
			do(step, x)
		}
		g.release(x...)
	}
}

// groupDots returns the int32 dot products of one group.
func (g *neon) groupDots(group int) cells {
	if !g.sdot {
		return g.groupDotsWidening(group)
	}
	sums := g.cells(g.parts)
	for _, row := range sums {
		for _, sum := range row {
			g.word(zero4S, sum)
		}
	}
	g.eachStep(group, func(step int, x []vector) {
		for p, row := range sums {
			w := g.weights(step, p)
			for t, sum := range row {
				g.word(sdotLane.lane(step%4), sum, w, x[t])
			}
			g.release(w)
		}
	})
	return sums
}

// groupDotsWidening sums products as int16 for as long as they cannot
// overflow. The low and high two rows of a part have registers of their own.
func (g *neon) groupDotsWidening(group int) cells {
	steps := len(g.Quants) / g.Groups()
	run := min(steps, math.MaxInt16/(127*g.LargestQuant()))
	short := [2]cells{g.cells(g.parts), g.cells(g.parts)}
	wide := short
	if run < steps {
		wide = [2]cells{g.cells(g.parts), g.cells(g.parts)}
	}
	multiplies := [2][2]instruction{{smull8B, smlal8B}, {smull16B, smlal16B}}
	g.eachStep(group, func(step int, x []vector) {
		w := make([]vector, g.parts)
		for p := range w {
			w[p] = g.weights(step, p)
		}
		for t := range x {
			four := g.reg()
			g.word(dup4S(step%4), four, x[t])
			for p := range w {
				for h, in := range multiplies {
					g.word(firstOr(step%run == 0, in[0], in[1]), short[h][p][t], w[p], four)
					if (step+1)%run == 0 {
						g.word(firstOr(step%steps < run, saddlp8H, sadalp8H), wide[h][p][t], short[h][p][t])
					}
				}
			}
			g.release(four)
		}
		g.release(w...)
	})
	for p, row := range wide[0] {
		for t, sum := range row {
			g.word(addp4S, sum, sum, wide[1][p][t])
		}
	}
	if g.releaseCells(wide[1]); run < steps {
		g.releaseCells(short[0])
		g.releaseCells(short[1])
	}
	return wide[0]
}
