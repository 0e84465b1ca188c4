package main

import (
	"math"
	"math/bits"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// floatBlock multiplies four columns of float weights. Small tiles spread the
// columns over several chains of sums, to hide the latency of an FMA.
func (g *x86) floatBlock() []grid {
	chains := make([]grid, min(4, 8/(g.parts*g.tokens)))
	for i := range chains {
		chains[i] = g.zeroed(g.reg)
	}
	for col := range 4 {
		g.prefetch(col, 4)
		w := g.eachPart(func(p int) string { return g.floatColumn(col, p) })
		for t := range g.tokens {
			sums := chains[col%len(chains)]
			if g.zmm {
				g.op("VFMADD231PS.BCST", at(tokenPointers[t], 4*col), w[0], sums[0][t])
				continue
			}
			x := g.broadcast(t, 4*col)
			for p := range g.parts {
				g.op("VFMADD231PS", x, w[p], sums[p][t])
			}
			g.release(x)
		}
		g.release(w...)
	}
	return chains
}

func (g *x86) floatColumn(col, part int) string {
	if g.Type == dtype.F16 {
		return g.half(col, part)
	}
	r := g.reg()
	if g.Type == dtype.BF16 {
		g.op("VPMOVZXWD", g.halfAt(col, part), r)
		g.op("VPSLLD", "$16", r, r)
	} else {
		g.op("VMOVUPS", g.wordAt(col, part), r)
	}
	return r
}

func (g *x86) eachPart(f func(part int) string) []string {
	all := make([]string, g.parts)
	for p := range all {
		all[p] = f(p)
	}
	return all
}

// smallBlock multiplies a block of 32 weights.
func (g *x86) smallBlock() grid {
	out := g.zeroed(g.slot)
	var dots grid
	if g.vnni {
		dots = g.smallDotsVNNI()
	} else {
		dots = g.dotsInt16(func(int, int) string { return g.hot(everyWord(0x00010001)) })
	}
	d := g.eachPart(func(p int) string { return g.half(0, p) })
	for t := range g.tokens {
		dx := g.broadcast(t, panel.SmallScale)
		for p := range g.parts {
			sum := g.inRegister(dots[p][t])
			if !g.vnni && g.offset() != 0 {
				correction := g.broadcast(t, panel.SmallNegSum)
				g.op("VPSLLD", imm(bits.Len(uint(g.offset()))-1), correction, correction)
				g.op("VPADDD", correction, sum, sum)
				g.release(correction)
			}
			g.op("VCVTDQ2PS", sum, sum)
			g.op("VMULPS", d[p], sum, sum)
			if len(g.HalvesAt) == 2 {
				m, negSum := g.half(1, p), g.broadcast(t, panel.SmallNegSum)
				g.op("VCVTDQ2PS", negSum, negSum)
				g.op("VFNMADD231PS", m, negSum, sum)
				g.release(m, negSum)
			}
			g.addScaled(out[p][t], sum, dx)
		}
		g.release(dx)
	}
	return out
}

// superBlock multiplies a block of 256 weights.
func (g *x86) superBlock() grid {
	out := g.zeroed(g.slot)
	scales := g.spillScales()
	mins := g.minTerms()
	var dots grid
	if g.vnni {
		dots = g.superDotsVNNI(scales[0])
	} else {
		dots = g.dotsInt16(func(p, group int) string { return scales[p][group] })
	}
	d := g.eachPart(func(p int) string { return g.half(0, p) })
	for t := range g.tokens {
		dx := g.broadcast(t, panel.SuperScale)
		for p := range g.parts {
			sum := g.inRegister(dots[p][t])
			if !g.vnni {
				g.op("VCVTDQ2PS", sum, sum)
			}
			if mins == nil {
				g.op("VMULPS", d[p], sum, sum)
			} else {
				g.op("VFMSUB213PS", mins[p][t], d[p], sum)
			}
			g.addScaled(out[p][t], sum, dx)
		}
		g.release(dx)
	}
	return out
}

func (g *x86) inRegister(place string) string {
	if !isSlot(place) {
		return place
	}
	r := g.reg()
	g.op("VMOVUPS", place, r)
	return r
}

// addScaled adds sum·scale to a slot, and frees sum.
func (g *x86) addScaled(slot, sum, scale string) {
	g.op("VFMADD213PS", slot, scale, sum)
	g.op("VMOVUPS", sum, slot)
	g.release(sum)
}

func (g *x86) scaleQuad(q panel.Quad, part int) string {
	r := g.quad(q, part, g.constant)
	if g.ScaleBias != 0 {
		g.op("VPSUBB", g.constant(everyWord(uint32(g.ScaleBias)*0x01010101)), r, r)
	}
	return r
}

// int16Pair widens two of each word's four signed bytes.
func (g *x86) int16Pair(quad string, low, high int) string {
	r := g.reg()
	g.op("VPSHUFB", g.constant(pick([4]int{-1, low, -1, high})), quad, r)
	g.op("VPSRAW", "$8", r, r)
	return r
}

// spillScales returns a slot for each part and group, with the group's scale
// as a float32 for VNNI, or else twice as an int16.
func (g *x86) spillScales() [][]string {
	slots := make([][]string, g.parts)
	for p := range slots {
		for _, q := range g.Scales {
			quad := g.scaleQuad(q, p)
			for i := range 4 {
				if !g.vnni {
					slots[p] = append(slots[p], g.spill(g.int16Pair(quad, i, i)))
					continue
				}
				r := g.reg()
				g.op("VPSHUFB", g.constant(pick([4]int{-1, -1, -1, i})), quad, r)
				g.op("VPSRAD", "$24", r, r)
				g.op("VCVTDQ2PS", r, r)
				slots[p] = append(slots[p], g.spill(r))
			}
			g.release(quad)
		}
	}
	return slots
}

// minTerms returns slots with what the mins, or the offset, take from a
// block's product: a dot product with the sums of the activations' groups.
func (g *x86) minTerms() grid {
	quads := g.Mins
	if quads == nil {
		if g.offset() == 0 {
			return nil
		}
		quads = g.Scales
	}
	terms := g.grid(g.reg)
	for p, sums := range terms {
		for i, q := range quads {
			quad := g.scaleQuad(q, p)
			for j := range 2 {
				pair := g.int16Pair(quad, 2*j, 2*j+1)
				for t, sum := range sums {
					g.addPairProduct(sum, pair, t, g.GroupSums()+8*i+4*j, i+j == 0)
				}
				g.release(pair)
			}
			g.release(quad)
		}
		dmin := g.half(len(g.HalvesAt)-1, p)
		if g.Mins == nil {
			g.op("VMULPS", g.constant(everyWord(math.Float32bits(float32(g.offset())))), dmin, dmin)
		}
		for t, sum := range sums {
			g.op("VCVTDQ2PS", sum, sum)
			g.op("VMULPS", dmin, sum, sum)
			sums[t] = g.spill(sum)
		}
		g.release(dmin)
	}
	return terms
}

func (g *x86) addPairProduct(sum, pair string, token, offset int, first bool) {
	if g.vnni && !first {
		g.op("VPDPWSSD.BCST", at(tokenPointers[token], offset), pair, sum)
		return
	}
	x := g.broadcast(token, offset)
	if first {
		g.op("VPMADDWD", x, pair, sum)
	} else {
		g.op("VPMADDWD", x, pair, x)
		g.op("VPADDD", x, sum, sum)
	}
	g.release(x)
}
