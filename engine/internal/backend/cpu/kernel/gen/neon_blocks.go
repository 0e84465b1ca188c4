package main

import (
	"math"
	"math/bits"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// floatBlock multiplies float weights, in one pass.
func (g *neon) floatBlock() cells {
	g.parts = neonParts
	sums := g.cells(g.parts)
	for _, sum := range slices.Concat(sums...) {
		g.setup.word(zero4S, sum)
	}
	var scales []vector
	for p := 0; p < g.parts && g.Type == dtype.FP8; p++ {
		scales = append(scales, g.floatScale(p))
	}
	g.eachRound(0, func() {
		x := g.eachToken(16, 0)
		for col := range 4 {
			g.prefetch(col)
			for p := range g.parts {
				w := g.floatColumn(col, p, scales)
				for t, sum := range sums[p] {
					g.word(fmlaLane.lane(col), sum, w, x[t])
				}
				g.release(w)
			}
		}
	})
	return sums
}

func (g *neon) floatColumn(col, part int, scales []vector) (w vector) {
	switch g.Type {
	case dtype.F16:
		w = g.half(col, part)
	case dtype.BF16:
		w = g.loaded(8, "R1", 2*panel.Rows*col+8*part)
		g.word(shll4H, w, w)
	case dtype.FP8: // one of the two E4M3 floats in each half, by way of a half
		w = g.loaded(8, g.words, g.HalfOffset(col/2)+8*part)
		if col%2 == 0 {
			g.word(shl8H(8), w, w)
		}
		g.word(sshr8H(1), w, w)
		g.word(and16B, w, w, g.constant(everyWord(e4m3InHalves)))
		g.word(fcvtl4H, w, w)
		g.word(fmul4S, w, w, scales[part])
	default:
		w = g.loaded(16, "R0", g.WordOffset(col)+16*part)
	}
	return w
}

// quantisedPass adds some parts of a block to their slots.
func (g *neon) quantisedPass() {
	if g.Family == panel.Super {
		g.addToSlots(g.superDots())
		return
	}
	if byteStride(g.Format) != 0 {
		g.op("MOVD", "R1", "R19")
	}
	g.eachRound(byteStride(g.Format), func() { g.addToSlots(g.groupDots(0)) })
}

// offset returns what the quants have beyond the true weights. Tables and
// unpacked blocks need none, since NEON multiplies signed bytes.
func (g *neon) offset() int {
	if g.Table != nil || g.Unpacked {
		return 0
	}
	return g.Offset
}

// addToSlots adds dot products under their float scales.
func (g *neon) addToSlots(dots cells) {
	mins := g.minDots()
	scales := g.eachToken(8, g.Family.Columns()) // a Small block's negated sum follows
	for p, row := range dots {
		d := g.floatScale(p)
		var second vector
		if len(g.HalvesAt) == 2 {
			second = g.half(1, p)
		}
		for t, sum := range row {
			scratch := g.reg()
			if g.offset() != 0 && g.Family != panel.Super {
				g.word(dup4S(1), scratch, scales[t])
				g.word(shl4S(bits.Len(uint(g.offset()))-1), scratch, scratch)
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
		g.release(d)
		if len(g.HalvesAt) == 2 {
			g.release(second)
		}
	}
}

// superDots returns a block's int32 dot products under its groups' scales.
func (g *neon) superDots() cells {
	g.op("ADD", imm(g.scaleSlots()), "RSP", "R19")
	g.spillScales()
	totals := g.cells(g.parts)
	for _, total := range slices.Concat(totals...) {
		g.word(zero4S, total)
	}
	groups := g.Groups() / g.rounds.count
	g.eachRound(16*g.parts*groups, func() {
		for group := range groups {
			sums := g.groupDots(group)
			for p, row := range sums {
				scale := g.loaded(16, "R19", 16*(group*g.parts+p))
				for t, sum := range row {
					g.word(mla4S, totals[p][t], sum, scale)
				}
				g.release(scale)
			}
			g.releaseCells(sums)
		}
	})
	g.advanceTokens(-g.Columns())
	return totals
}

// spillScales stores each group's scales from R19 on, as int32s.
func (g *neon) spillScales() {
	for i, q := range g.Scales {
		for p := range g.parts {
			quad, one := g.scaleQuad(q, p), g.reg()
			for j := range 4 {
				g.signedByte(one, quad, j)
				g.store(one, at("R19", 16*((4*i+j)*g.parts+p)))
			}
			g.release(quad, one)
		}
	}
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
		g.word(sub16B, v, v, g.constant(everyByte(n)))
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
		g.word(tbl16B, w, g.constant(table(*g.Table, 0)), w)
	}
	if g.Family == panel.Super {
		g.less(w, g.offset())
	}
	return w
}

// eachStep calls do for each four columns of a group, with the registers whose
// lane step%4 holds their activations.
func (g *neon) eachStep(group int, do func(step int, x []vector)) {
	steps := groupSteps(g.Format)
	for first := group * steps; first < (group+1)*steps; first += 4 {
		x := g.eachToken(16, 4*first)
		for step := first; step < first+4; step++ {
			g.prefetch(step)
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
	steps := groupSteps(g.Format)
	run := min(steps, 1<<(bits.Len(uint(math.MaxInt16/(127*g.LargestQuant())))-1))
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
	g.releaseCells(wide[1])
	if run < steps {
		g.releaseCells(short[0])
		g.releaseCells(short[1])
	}
	return wide[0]
}
