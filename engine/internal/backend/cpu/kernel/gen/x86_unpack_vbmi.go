package main

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// With VBMI, a permute looks up 64 indices at once in a page of 128 bytes. A
// vector of the codebook takes a byte in each of two such planes.

// planeSlots is the size of a word of indices on the stack: two planes, and the
// top bits of the indices.
const planeSlots = 3 * wordBytes

func unpackVBMI(name string, f *panel.Format, data *constants) string {
	if f.Book == nil {
		return ""
	}
	g := &x86{Format: f, data: data, parts: 1, regs: newRegisters(32), zmm: true}
	g.slots = f.IndexWords() * planeSlots / wordBytes
	return g.unpacker(name, func() {
		g.lookUpPlanes()
		g.levelsFromPlanes()
	})
}

// lookUpPlanes takes eight words of indices at a time through all the pages. A
// permute overwrites only the indices that belong to its page.
func (g *x86) lookUpPlanes() {
	const batch = 8
	g.op("MOVQ", "SI", "R9")
	g.op("MOVQ", "SI", "R11")
	g.op("MOVQ", "BX", "R10")
	g.words = "R11"
	g.repeat("R12", g.IndexWords()/batch, func() {
		var planes [batch][2]string
		var pages [batch]string
		for i := range planes {
			planes[i] = [2]string{g.inRegister(at("R9", i*wordBytes)), g.reg()}
			g.op("VMOVUPS", planes[i][0], planes[i][1])
			pages[i] = g.pageNumbers(i, planes[i][0])
		}
		page, tables := g.reg(), [4]string{g.reg(), g.reg(), g.reg(), g.reg()}
		g.clear(page)
		g.op("MOVQ", "R8", "R13")
		g.repeat("CX", g.Book.Len()/128, func() {
			g.prefetchShare(2 * g.IndexWords() / batch * g.Book.Len() / 128)
			for i, t := range tables {
				g.op("VMOVUPS", at("R13", 64*i), t)
			}
			for i, both := range planes {
				mask := fmt.Sprint("K", 1+i%4)
				g.op("VPCMPEQB", page, pages[i], mask)
				g.op("VPERMI2B", tables[1], tables[0], mask, both[0])
				g.op("VPERMI2B", tables[3], tables[2], mask, both[1])
			}
			g.op("VPADDB", g.constant(everyByte(1)), page, page)
			g.op("ADDQ", "$256", "R13")
		})
		g.release(append(append(pages[:], tables[:]...), page)...)
		for i, both := range planes {
			g.put(both[0], at("R10", i*planeSlots))
			g.put(both[1], at("R10", i*planeSlots+wordBytes))
		}
		g.op("ADDQ", imm(batch*wordBytes), "R9")
		g.op("ADDQ", imm(g.HighBits*wordBytes), "R11")
		g.op("ADDQ", imm(batch*planeSlots), "R10")
	})
	g.words = "SI"
}

// pageNumbers returns the indices of one word less their low seven bits. Where the
// top bit is no part of an index, it goes to the stack instead.
func (g *x86) pageNumbers(word int, low string) string {
	pages := g.reg()
	g.op("VPSRLD", "$7", low, pages)
	g.op("VPANDD", g.constant(everyByte(1)), pages, pages)
	high := g.HighField(word)
	if !g.Signs {
		high.Bits--
		top := panel.Field{Word: high.Word, From: high.From + high.Bits, Bits: 1}
		g.put(g.quad(panel.Quad{top}, 0, g.constant), at("R10", word*planeSlots+2*wordBytes))
	}
	if high.Bits > 0 {
		high.To = 1
		r := g.quad(panel.Quad{high}, 0, g.constant)
		g.op("VPORD", r, pages, pages)
		g.release(r)
	}
	return pages
}

// digitPlaces returns the control of the multishift that gives each digit in byte
// i of a word a byte of its own.
func digitPlaces(i, digitBits int) (p pattern) {
	for j := range p {
		p[j] = byte(j/4%2*32 + 8*i + j%4*digitBits%8)
	}
	return p
}

// levelsFromPlanes writes the weights, a group of 32 at a time.
func (g *x86) levelsFromPlanes() {
	digitBits, words := 16/g.Book.Width, g.IndexWords()/8
	// The permute sees six bits, of which those above the digit must not matter.
	table := table(g.Levels(), g.Into.Offset)
	for i := range table {
		table[i] = table[i%(1<<digitBits)]
	}
	levels := g.held(table)
	var places, spreads [4]string
	for i := range places {
		places[i], spreads[i] = g.held(digitPlaces(i, digitBits)), g.held(everyPlace(i))
	}
	bits, flipped := [2]pattern{signBits(0), signBits(1)}, everyByte(2*g.Into.Offset)
	flagsAt := "(R9)"
	if !g.Signs {
		bits, flipped = [2]pattern{everyByte(1), everyByte(1)}, everyByte(2)
		flagsAt = at("R11", 2*wordBytes)
	}
	tests, flip := [2]string{g.held(bits[0]), g.held(bits[1])}, g.held(flipped)
	if g.Book.Width == 4 {
		g.op("MOVQ", "$0xcccccccccccccccc", "AX") // the two weights that the second plane has
		g.op("KMOVQ", "AX", "K7")
	}
	g.op("LEAQ", g.wordAt(g.SignWord(), 0), "R9")
	g.op("LEAQ", at("DI", quantsAt(g.Format)), "R10")
	g.op("MOVQ", "BX", "R11")
	g.repeat("CX", 8, func() {
		g.prefetchShare(2 * 8)
		var planes []string
		for i := range 2 * words {
			planes = append(planes, g.inRegister(at("R11", i/2*planeSlots+i%2*wordBytes)))
		}
		groupFlags, flags, w := g.inRegister(flagsAt), g.reg(), g.reg()
		for step := range 8 {
			if step%2 == 0 {
				g.op("VPSHUFB", spreads[step/2], groupFlags, flags)
			}
			if g.Book.Width == 8 {
				g.op("VPMULTISHIFTQB", planes[step%2], places[step/2], w)
			} else {
				g.op("VPMULTISHIFTQB", planes[step/4*2], places[step%4], w)
				g.op("VPMULTISHIFTQB", planes[step/4*2+1], places[step%4], "K7", w)
			}
			g.op("VPERMB", levels, w, w)
			g.op("VPTESTMB", tests[step%2], flags, "K1")
			if g.Signs {
				g.op("VPSUBB", w, flip, "K1", w)
			} else {
				g.op("VPSUBB", flip, w, "K1", w)
			}
			g.op("VMOVUPS", w, at("R10", step*wordBytes))
		}
		g.op("ADDQ", imm(wordBytes), "R9")
		g.op("ADDQ", imm(8*wordBytes), "R10")
		g.op("ADDQ", imm(words*planeSlots), "R11")
	})
}
