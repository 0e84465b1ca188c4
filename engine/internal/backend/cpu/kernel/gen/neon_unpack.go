package main

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// In an unpacker R0 and R2 walk the blocks that are read and written, R1 their
// halves, R3 counts them, R8 points to the codebook and R12 walks what is
// prefetched. In the loops over a block, R9 and R10 walk what is read and written.
// The steps are those of the AVX2 unpacker, but the weights have no offset.

func unpackNEON(name string, f *panel.Format, data *constants) string {
	g := &neon{Format: f, data: data, parts: neonParts, regs: newRegisters(32), hoisted: map[pattern]vector{}, words: "R0"}
	g.op("ADD", imm(g.HalfOffset(0)), "R0", "R1")
	for p := range g.parts {
		to := func(word int) string { return at("R2", g.Into.WordOffset(word)+16*p) }
		for i, q := range g.Scales {
			g.put(g.scaleQuad(q, p), to(g.Into.Scales[i][0].Word))
		}
		d := g.floatScale(p)
		g.word(fmul4S, d, d, g.constant(everyFloat(g.Factor)))
		g.put(d, to(g.Into.Words-1))
	}
	if f.Book == nil {
		g.unpackTrits()
	} else {
		g.lookUpWords()
		g.levelsFromWords()
	}
	g.op("ADD", imm(g.BlockBytes()), "R0")
	g.op("ADD", imm(g.Into.BlockBytes()), "R2")
	g.op("SUBS", "$1", "R3")
	g.op("BNE", "block")
	g.op("RET")

	var l listing
	fmt.Fprintf(&l, "\nTEXT ·%s(SB), 0, $%d-32\n", name, 16+2*wordBytes)
	l.op("MOVD", "dst+0(FP)", "R2")
	l.op("MOVD", "src+8(FP)", "R0")
	l.op("MOVD", "book+16(FP)", "R8")
	l.op("MOVD", "blocks+24(FP)", "R3")
	return l.String() + g.setup.String() + "block:\n" + g.String()
}

// put stores a register and frees it.
func (g *neon) put(v vector, address string) {
	g.store(v, address)
	g.release(v)
}

// unpackTrits compares each fraction with a third and two thirds, and triples it.
func (g *neon) unpackTrits() {
	fraction, below, quant := g.reg(), g.reg(), g.reg()
	g.op("MOVD", "R0", "R9")
	first := quantsAt(g.Format)
	for _, run := range panel.TritRuns {
		g.op("ADD", imm(first), "R2", "R10")
		g.repeat("R7", run.Words*g.parts, func() {
			g.op("PRFM", at("R9", prefetchAhead), "PLDL2KEEP")
			g.load(fraction, 16, "(R9)")
			for place := range run.Trits {
				if place > 0 {
					g.word(add16B, below, fraction, fraction)
					g.word(add16B, fraction, fraction, below)
				}
				// A comparison that holds gives −1.
				g.word(cmhi16B, below, g.constant(everyByte(oneThird)), fraction)
				g.word(cmhi16B, quant, fraction, g.constant(everyByte(twoThirds-1)))
				g.word(sub16B, quant, below, quant)
				g.store(quant, at("R10", place*run.Words*wordBytes))
			}
			g.op("ADD", "$16", "R9")
			g.op("ADD", "$16", "R10")
		})
		first += run.Words * run.Trits * wordBytes
	}
}

// lookUpWords copies each vector's word of the codebook to where its first
// weights belong.
func (g *neon) lookUpWords() {
	highs := []vector{g.reg(), g.reg(), g.reg(), g.reg()}
	low, high, index := g.reg(), g.reg(), g.reg()
	words, shared := highWords(g.Format)
	g.op("MOVD", "R0", "R9")
	g.op("MOVD", "R0", "R12")
	g.op("ADD", imm(quantsAt(g.Format)), "R2", "R10")
	g.op("ADD", imm(g.WordOffset(g.IndexWords())), "R0", "R11")
	g.word(zero4S, high)
	g.repeat("R4", words, func() {
		for p := 0; p < len(highs) && g.HighBits > 0; p++ {
			g.load(highs[p], 16, at("R11", 16*p))
		}
		g.repeat("R6", shared, func() {
			for range linesEach(g.Format, g.IndexWords()) {
				g.op("PRFM", at("R12", prefetchAhead), "PLDL2KEEP")
				g.op("ADD", "$64", "R12")
			}
			g.op("ADD", "$16", "RSP", "R13")
			for p, rest := range highs {
				g.load(low, 16, at("R9", 16*p))
				if g.HighBits > 0 {
					g.word(and16B, high, rest, g.constant(everyByte(1<<g.HighBits-1)))
					g.word(ushr16B(g.HighBits), rest, rest)
				}
				for i, zip := range []instruction{zip1x16B, zip2x16B} {
					g.word(zip, index, low, high)
					g.store(index, at("R13", 32*p+16*i))
				}
			}
			g.op("ADD", imm(wordBytes), "R9")
			g.copyEntries()
		})
		g.op("ADD", imm(wordBytes), "R11")
	})
	g.release(append(highs, low, high, index)...)
}

// copyEntries looks up four 16-bit indices of each row, from R13 on. Two vectors
// of four digits share a word, and two rows' words are stored as a pair.
func (g *neon) copyEntries() {
	entry := func(row, i int) string { return fmt.Sprint("R", 19+4*row+i) }
	g.repeat("R7", panel.Rows/2, func() {
		// All the loads come first, for cores that run in order.
		for i := range 8 {
			g.op("MOVHU", at("R13", 2*i), entry(i/4, i%4))
		}
		for i := range 8 {
			g.op("MOVWU", "(R8)("+entry(i/4, i%4)+"<<2)", entry(i/4, i%4))
		}
		for i := range 4 {
			g.op("ORR", entry(1, i)+"<<32", entry(0, i))
		}
		for i := 0; i < 4; i += 8 / g.Book.Width {
			if g.Book.Width == 4 {
				g.op("ORR", entry(0, i+1)+"<<4", entry(0, i))
			}
			g.op("MOVD", entry(0, i), at("R10", i*g.Book.Width/4*wordBytes))
		}
		g.op("ADD", "$16", "R13")
		g.op("ADD", "$8", "R10")
	})
	g.op("ADD", imm((g.Book.Width-1)*wordBytes), "R10")
}

// levelsFromWords turns the digits into weights, in place. A sign inverts a digit.
func (g *neon) levelsFromWords() {
	digits, signs, negative := [2]vector{g.reg(), g.reg()}, g.reg(), g.reg()
	g.op("ADD", imm(g.WordOffset(g.SignWord())), "R0", "R9")
	g.op("ADD", imm(quantsAt(g.Format)), "R2", "R10")
	g.repeat("R4", 8, func() {
		g.repeat("R7", g.parts, func() {
			if g.Signs {
				g.load(signs, 16, "(R9)")
				g.op("ADD", "$16", "R9")
			}
			for step := range 8 {
				w, place := digits[step%2], at("R10", step*wordBytes)
				if step%2 == 0 {
					g.load(w, 16, place)
					g.word(ushr16B(4), digits[1], w)
				}
				if g.Signs {
					g.word(cmtst16B, negative, signs, g.constant(everyByte(1<<step)))
					g.word(eor16B, w, w, negative)
				}
				g.word(and16B, w, w, g.constant(everyByte(15)))
				g.word(tbl16B, w, g.constant(table(g.Levels(), 0)), w)
				g.store(w, place)
			}
			g.op("ADD", "$16", "R10")
		})
		g.op("ADD", imm(7*wordBytes), "R10")
	})
}
