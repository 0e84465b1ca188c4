package main

import (
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// In an unpacker SI and DI walk the blocks that are read and written, R8 points
// to the codebook, BX to the stack slots, and DX walks what is prefetched. In
// the loops over a block, R9 and R10 walk what is read and written.

func unpackAVX2(name string, f *panel.Format, data *constants) string {
	g := &x86{Format: f, data: data, parts: 2, regs: newRegisters(16)}
	return g.unpacker(name, func() {
		if f.Book == nil {
			g.unpackTrits()
			return
		}
		g.lookUpWords()
		g.levelsFromWords()
	})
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

// lookUpWords copies each vector's word of the codebook to where its first
// weights belong. Plain loads beat a gather on AMD's processors, and on those of
// Intel's whose microcode guards against Downfall.
func (g *x86) lookUpWords() {
	var highs, slots [4]string // each for four rows
	for i := range highs {
		highs[i], slots[i] = g.reg(), g.slot()
	}
	index, high := g.reg(), g.reg()
	words, shared := highWords(g.Format)
	g.op("MOVQ", "SI", "R9")
	g.op("LEAQ", at("DI", quantsAt(g.Format)), "R10")
	g.op("LEAQ", g.wordAt(g.IndexWords(), 0), "R11")
	g.repeat("R12", words, func() {
		for i := 0; i < len(highs) && g.HighBits > 0; i++ {
			g.op("VPMOVZXBW", at("R11", 16*i), highs[i])
			g.op("VPSLLW", "$8", highs[i], highs[i])
		}
		g.repeat("R13", shared, func() {
			g.prefetchShare(g.IndexWords())
			for i, slot := range slots {
				g.op("VPMOVZXBW", at("R9", 16*i), index)
				if g.HighBits > 0 {
					g.op("VPAND", g.constant(everyWord((1<<g.HighBits-1)*0x01000100)), highs[i], high)
					g.op("VPOR", high, index, index)
					g.op("VPSRLW", imm(g.HighBits), highs[i], highs[i])
				}
				g.op("VMOVUPS", index, slot)
			}
			g.op("ADDQ", imm(wordBytes), "R9")
			g.copyEntries()
		})
		g.op("ADDQ", imm(wordBytes), "R11")
	})
	g.release(append(highs[:], index, high)...)
}

// copyEntries looks up four 16-bit indices of each row, from the first slots.
// Two vectors of four digits share a word, as the halves of one of eight do.
func (g *x86) copyEntries() {
	const rows = 4            // in one turn of the loop
	g.op("MOVQ", "BX", "R14") // which frees BX until the end
	g.repeat("CX", panel.Rows/rows, func() {
		for pair := range 2 * rows {
			to := func(eight int) string { return at("R10", 2*eight*wordBytes+pair/2*4) }
			g.op("MOVL", at("R14", 4*pair), "BX")
			g.op("MOVWLZX", "BX", "AX")
			g.op("SHRL", "$16", "BX")
			g.op("MOVL", "(R8)(BX*4)", "BX")
			if g.Book.Width == 4 {
				g.op("SHLL", "$4", "BX")
				g.op("ORL", "(R8)(AX*4)", "BX")
				g.op("MOVL", "BX", to(pair%2))
				continue
			}
			g.op("MOVL", "(R8)(AX*4)", "AX")
			g.op("MOVL", "AX", to(pair%2*2))
			g.op("MOVL", "BX", to(pair%2*2+1))
		}
		g.op("ADDQ", imm(8*rows), "R14")
		g.op("ADDQ", imm(4*rows), "R10")
	})
	g.op("LEAQ", at("R14", -8*panel.Rows), "BX")
	g.op("ADDQ", imm((g.Book.Width-1)*wordBytes), "R10")
}

// levelsFromWords turns the digits into weights, in place. A sign inverts a digit.
func (g *x86) levelsFromWords() {
	levels, nibble := g.held(table(g.Levels(), g.Into.Offset)), g.held(everyByte(15))
	var bits [8]string
	for step := 0; step < len(bits) && g.Signs; step++ {
		bits[step] = g.held(everyByte(1 << step))
	}
	digits, signs, negative := [2]string{g.reg(), g.reg()}, g.reg(), g.reg()
	g.op("LEAQ", g.wordAt(g.SignWord(), 0), "R9")
	g.op("LEAQ", at("DI", quantsAt(g.Format)), "R10")
	g.repeat("R12", 8, func() {
		g.repeat("CX", g.parts, func() {
			if g.Signs {
				g.op("VMOVUPS", "(R9)", signs)
				g.op("ADDQ", imm(g.width()), "R9")
			}
			for step, bit := range bits {
				w, place := digits[step%2], at("R10", step*wordBytes)
				if step%2 == 0 {
					g.op("VMOVUPS", place, w)
					g.op("VPSRLD", "$4", w, digits[1])
				}
				if g.Signs {
					g.op("VPAND", bit, signs, negative)
					g.op("VPCMPEQB", bit, negative, negative)
					g.op("VPXOR", negative, w, w)
				}
				g.op("VPAND", nibble, w, w)
				g.op("VPSHUFB", w, levels, w)
				g.op("VMOVUPS", w, place)
			}
			g.op("ADDQ", imm(g.width()), "R10")
		})
		g.op("ADDQ", imm(7*wordBytes), "R10")
	})
}
