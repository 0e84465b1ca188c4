package main

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// Without VBMI, each row's word of the codebook is loaded into its lane. That beats
// a gather on AMD's processors, and on those of Intel's that guard against Downfall.

// wideIndexBytes is the size of a word of indices once each has 16 bits.
const wideIndexBytes = 2 * wordBytes

func newLookUpAVX2(f *panel.Format, data *constants) *x86 {
	g := &x86{Format: f, data: data, parts: 2, tokens: 1, regs: newRegisters(16)}
	if f.HighBits > 0 {
		g.slots = f.IndexWords() * wideIndexBytes / g.width()
	}
	return g
}

func (g *x86) unpackBook() {
	g.widenIndices()
	book := g.wordReader(g.Into.Offset)
	offset := g.held(everyByte(g.Into.Offset))
	g.op("LEAQ", at("DI", quantsAt(g.Format)), "R10")
	g.repeat("CX", 8, func() {
		for step := range 8 {
			for p := range g.parts {
				w := book.weights(step, p)
				if book.signs != nil {
					g.op("VPSIGNB", book.signs[p], w, w)
					g.op("VPADDB", offset, w, w)
				}
				g.put(w, at("R10", step*wordBytes+p*g.width()))
			}
		}
		g.op("ADDQ", imm(8*wordBytes), "R10")
	})
}

func singleAVX2(name string, f *panel.Format, data *constants) string {
	g := newLookUpAVX2(f, data)
	return g.single(name, func() *weightSource {
		g.widenIndices()
		levels := g.Levels()
		return g.wordReader(-int(slices.Min(levels[:])))
	})
}

// widenIndices joins the indices' low bytes and high bits, in the first slots.
func (g *x86) widenIndices() {
	if g.HighBits == 0 {
		return
	}
	words, shared := highWords(g.Format)
	g.op("MOVQ", "SI", "R9")
	g.op("MOVQ", "BX", "R10")
	g.op("MOVQ", "SI", "R11")
	g.words = "R11"
	g.repeat("CX", words, func() {
		for word := range shared {
			for p := range g.parts {
				low, high := g.inRegister(at("R9", word*wordBytes+p*g.width())), g.quad(panel.Quad{g.HighField(word)}, p, g.constant)
				for i, unpack := range []string{"VPUNPCKLBW", "VPUNPCKHBW"} {
					r := g.reg()
					g.op(unpack, high, low, r)
					g.put(r, at("R10", word*wideIndexBytes+(2*p+i)*g.width()))
				}
				g.release(low, high)
			}
		}
		g.op("ADDQ", imm(shared*wordBytes), "R9")
		g.op("ADDQ", imm(shared*wideIndexBytes), "R10")
		g.op("ADDQ", imm(wordBytes), "R11")
	})
	g.words = "SI"
}

// loadIndex sets R12 to index i of a row, counting from the word that R11 points to.
func (g *x86) loadIndex(i, row int) {
	if g.HighBits == 0 {
		g.op("MOVBLZX", at("R11", i/4*wordBytes+4*row+i%4), "R12")
		return
	}
	// Unpacking works within each half of a register, which swaps these two bits.
	place := row&^6 | row&2<<1 | row&4>>1
	g.op("MOVWLZX", at("R11", i/4*wideIndexBytes+8*place+2*(i%4)), "R12")
}

// lookUp fills a register with the codebook's words for index i of a part's rows.
func (g *x86) lookUp(dst string, i, part int) {
	upper := g.reg()
	for lane := range 8 {
		half := g.narrow([]string{dst, upper}[lane/4])
		g.loadIndex(i, 8*part+lane)
		if lane%4 == 0 {
			g.op("VMOVD", "(R8)(R12*4)", half)
		} else {
			g.op("VPINSRD", imm(lane%4), "(R8)(R12*4)", half, half)
		}
	}
	g.op("VINSERTI128", "$1", g.narrow(upper), dst, dst)
	g.release(upper)
}

// wordReader reads within a loop over groups of 32, in which R9 walks their signs
// and R11 their indices. Only weights that have no signs get the offset.
func (g *x86) wordReader(offset int) *weightSource {
	book := &weightSource{offset: offset}
	var signBits []string
	if g.Signs {
		book.offset, book.signs, signBits = 0, []string{g.reg(), g.reg()}, []string{g.reg(), g.reg()}
	}
	all := g.Levels()
	book.largest = int(slices.Max(all[:])) + book.offset
	levels, words := g.held(table(all, book.offset)), []string{g.reg(), g.reg()}
	indices, stride := "SI", wordBytes
	if g.HighBits > 0 {
		indices, stride = "BX", wideIndexBytes
	}
	g.op("MOVQ", indices, "R11")
	g.op("LEAQ", g.wordAt(g.SignWord(), 0), "R9")
	book.weights = func(step, p int) string {
		if step == 0 && p == 0 {
			g.prefetchShare(8)
		}
		if g.Signs {
			g.nextSigns(book.signs[p], signBits[p], step, p)
		}
		w := g.digits(words[p], step, p)
		g.op("VPSHUFB", w, levels, w)
		if step == 7 && p == g.parts-1 {
			g.op("ADDQ", imm(wordBytes), "R9")
			g.op("ADDQ", imm(g.IndexWords()/8*stride), "R11")
		}
		return w
	}
	return book
}

// digits returns four of each row. A vector of eight waits in word for its second step.
func (g *x86) digits(word string, step, part int) string {
	r := g.reg()
	if g.Book.Width == 4 {
		g.lookUp(r, step, part)
		return r
	}
	if step%2 == 0 {
		g.lookUp(word, step/2, part)
	} else {
		g.op("VPSRLD", "$4", word, word)
	}
	g.op("VPAND", g.constant(everyByte(15)), word, r)
	return r
}

// nextSigns makes each byte of signs negative if the step's bit is set, and else
// positive. Once used, the lowest of the bits stays set, so that no byte is zero.
func (g *x86) nextSigns(signs, bits string, step, part int) {
	if step > 0 {
		g.op("VPSLLD", imm(7-step), bits, signs)
		return
	}
	one := g.constant(everyByte(1))
	g.op("VMOVUPS", at("R9", part*g.width()), bits)
	g.op("VPSLLD", "$7", bits, signs)
	g.op("VPOR", one, signs, signs)
	g.op("VPOR", one, bits, bits)
}
