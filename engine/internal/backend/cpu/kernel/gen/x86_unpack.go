package main

import (
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// In an unpacker SI and DI walk the blocks that are read and written, R8 points
// to the codebook, BX to the stack slots, and DX walks what is prefetched. In
// the loops over a block, R9 and R10 walk what is read and written.

func unpackAVX2(name string, f *panel.Format, data *constants) string {
	g := newLookUpAVX2(f, data)
	if f.Book == nil {
		return g.unpacker(name, g.unpackTrits)
	}
	return g.unpacker(name, g.unpackBook)
}

// single writes a kernel that multiplies one token with no unpacking. begin
// writes what comes first in each block.
func (g *x86) single(name string, begin func() *weightSource) string {
	g.rounds, g.words = rounds{count: 8, steps: 8, inputBytes: 32}, "SI"
	g.op("MOVQ", "SI", "DX")
	g.source = begin()
	out := g.superBlock()
	g.nextBlock("blocks+32(FP)")
	g.op("MOVQ", "out+0(FP)", "DI")
	for p := range g.parts {
		g.put(g.inRegister(out[p][0]), at("DI", p*g.width()))
	}
	g.op("VZEROUPPER")
	g.op("RET")

	l := g.text(name, 40)
	l.op("MOVQ", "w+8(FP)", "SI")
	l.op("MOVQ", "x+16(FP)", "DI")
	l.op("MOVQ", "book+24(FP)", "R8")
	return l.String() + g.setup.String() + "block:\n" + g.String()
}

func (g *x86) unpacker(name string, quants func()) string {
	g.words = "SI"
	g.op("MOVQ", "SI", "DX")
	for p := range g.parts {
		to := func(word int) string { return at("DI", g.Into.WordOffset(word)+p*g.width()) }
		for i, q := range g.Scales {
			g.put(g.scaleQuad(q, p), to(g.Into.Scales[i][0].Word))
		}
		g.put(g.floatScale(p), to(g.Into.Words-1))
	}
	quants()
	g.op("ADDQ", imm(g.BlockBytes()), "SI")
	g.op("ADDQ", imm(g.Into.BlockBytes()), "DI")
	g.op("DECQ", "blocks+24(FP)")
	g.op("JNZ", "block")
	g.op("VZEROUPPER")
	g.op("RET")

	l := g.text(name, 32)
	l.op("MOVQ", "dst+0(FP)", "DI")
	l.op("MOVQ", "src+8(FP)", "SI")
	l.op("MOVQ", "book+16(FP)", "R8")
	return l.String() + "block:\n" + g.String()
}

// put stores a register and frees it.
func (g *x86) put(r, address string) {
	g.op("VMOVUPS", r, address)
	g.release(r)
}

// held returns a new register with a constant.
func (g *x86) held(p pattern) string { return g.inRegister(g.constant(p)) }

// prefetchShare prefetches one of n shares of a later block.
func (g *x86) prefetchShare(n int) {
	lines := linesEach(g.Format, n)
	for i := range lines {
		g.op("PREFETCHT0", at("DX", 2*prefetchAhead+64*i))
	}
	g.op("ADDQ", imm(64*lines), "DX")
}

// unpackTrits compares each fraction with a third and two thirds, and triples it.
// AVX2 compares only signed bytes, but tripling keeps a flipped top bit flipped.
func (g *x86) unpackTrits() {
	flip, least := g.held(everyByte(0x80)), g.held(everyByte(g.Into.Offset-1))
	limits := []string{g.held(everyByte(oneThird - 1 - 128)), g.held(everyByte(twoThirds - 1 - 128))}
	fraction, above, quant := g.reg(), g.reg(), g.reg()
	g.op("MOVQ", "SI", "R9")
	first := quantsAt(g.Format)
	for _, run := range panel.TritRuns {
		g.op("LEAQ", at("DI", first), "R10")
		g.repeat("CX", run.Words*g.parts, func() {
			g.op("PREFETCHT0", at("R9", 2*prefetchAhead))
			g.op("VPXOR", "(R9)", flip, fraction)
			for place := range run.Trits {
				if place > 0 {
					g.op("VPADDB", fraction, fraction, above)
					g.op("VPADDB", above, fraction, fraction)
				}
				g.op("VPCMPGTB", limits[0], fraction, above)
				g.op("VPSUBB", above, least, quant)
				g.op("VPCMPGTB", limits[1], fraction, above)
				g.op("VPSUBB", above, quant, quant)
				g.op("VMOVUPS", quant, at("R10", place*run.Words*wordBytes))
			}
			g.op("ADDQ", imm(g.width()), "R9")
			g.op("ADDQ", imm(g.width()), "R10")
		})
		first += run.Words * run.Trits * wordBytes
	}
}
