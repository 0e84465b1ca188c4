package main

import (
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// With VBMI, a permute looks up 64 indices at once in a page of 128 bytes. A
// vector of the codebook takes a byte in each of two such planes.

// planeSlots is the size of a word of indices on the stack: two planes, and the
// top bits of the indices.
const planeSlots = 3 * wordBytes

func newVBMI(f *panel.Format, data *constants) *x86 {
	return &x86{
		Format: f, data: data, parts: 1, tokens: 1, regs: newRegisters(32), zmm: true, vnni: true,
		slots: f.IndexWords() * planeSlots / wordBytes,
	}
}

func unpackVBMI(name string, f *panel.Format, data *constants) string {
	if f.Book == nil {
		return ""
	}
	g := newVBMI(f, data)
	return g.unpacker(name, func() {
		g.lookUpPlanes()
		weights := g.planeReader()
		g.op("LEAQ", at("DI", quantsAt(f)), "R10")
		g.repeat("CX", 8, func() {
			for step := range 8 {
				g.put(weights(step), at("R10", step*wordBytes))
			}
			g.op("ADDQ", imm(8*wordBytes), "R10")
		})
	})
}

func singleVBMI(name string, f *panel.Format, data *constants) string {
	g := newVBMI(f, data)
	return g.single(name, func() *weightSource {
		g.lookUpPlanes()
		weights := g.planeReader()
		return &weightSource{weights: func(step, _ int) string { return weights(step) }, offset: g.Into.Offset}
	})
}

// lookUpPlanes takes eight words of indices at a time through all the pages. A
// permute overwrites only the indices that belong to its page.
func (g *x86) lookUpPlanes() {
	const batch = 8
	g.op("MOVQ", "SI", "R9")
	g.op("MOVQ", "SI", "R11")
	g.op("MOVQ", "BX", "R10")
	if g.Book.Width == 4 {
		g.op("MOVL", "$0xaaaaaaaa", "AX") // the upper half of each word
		g.op("KMOVD", "AX", "K7")
	}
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
			if g.Book.Width == 4 {
				g.joinPlanes(both)
			}
			g.put(both[0], at("R10", i*planeSlots))
			g.put(both[1], at("R10", i*planeSlots+wordBytes))
		}
		g.op("ADDQ", imm(batch*wordBytes), "R9")
		g.op("ADDQ", imm(g.HighBits*wordBytes), "R11")
		g.op("ADDQ", imm(batch*planeSlots), "R10")
	})
	g.words = "SI"
}

// joinPlanes brings both bytes of a vector into one register, two bytes apart:
// the first gets a word's first two vectors, and the second its others.
func (g *x86) joinPlanes(both [2]string) {
	turned := g.reg()
	g.op("VPROLD", "$16", both[1], turned)
	g.op("VPBLENDMW", both[0], turned, "K7", both[1])
	g.op("VPBLENDMW", turned, both[0], "K7", both[0])
	g.release(turned)
}

// pageNumbers returns the indices of one word less their low seven bits. Where the
// top bit is no part of an index, the 2 that it takes away goes to the stack.
func (g *x86) pageNumbers(word int, low string) string {
	pages := g.reg()
	g.op("VPSRLD", "$7", low, pages)
	g.op("VPANDD", g.constant(everyByte(1)), pages, pages)
	high := g.HighField(word)
	if !g.Signs {
		high.Bits--
		top := panel.Field{Word: high.Word, From: high.From + high.Bits, Bits: 1, To: 1}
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

// digitPlaces returns the control of the multishift that gives each digit of
// vector i of a word a byte of its own, starting at bit low.
func (g *x86) digitPlaces(i, low int) (p pattern) {
	for j := range p {
		digit := j % 4
		place := 8*i + 2*digit
		if g.Book.Width == 4 {
			place = 8*((i+digit/2*2)%4) + digit%2*4
		}
		p[j] = byte(j/4%2*32 + place - low)
	}
	return p
}

// levelReader returns the function that turns vector i of each word of a plane
// into four weights, before any sign.
func (g *x86) levelReader() func(plane string, i int) string {
	// Permutes are the bottleneck, and odd numbers need none.
	odd, low := slices.Equal(g.Book.Levels, []int8{1, 3, 5, 7, 9, 11, 13, 15}), 0
	levels := table(g.Levels(), g.Into.Offset)
	for i := range levels {
		// The permute sees six bits, of which those above the digit must not matter.
		levels[i] = levels[i%(1<<(16/g.Book.Width))]
	}
	var digitMask string
	if odd {
		levels, low, digitMask = everyByte(g.Into.Offset+1), 1, g.held(everyByte(0x0e))
	}
	heldLevels := g.held(levels)
	var places [4]string
	for i := range places {
		places[i] = g.held(g.digitPlaces(i, low))
	}
	return func(plane string, i int) string {
		w := g.reg()
		g.op("VPMULTISHIFTQB", plane, places[i], w)
		if odd {
			const aAndBOrC = 0xea
			g.op("VPTERNLOGD", imm(aAndBOrC), heldLevels, digitMask, w)
		} else {
			g.op("VPERMB", heldLevels, w, w)
		}
		return w
	}
}

// flipper returns the function that applies a step's signs, or else the top bits
// of its indices, given its group's word of those.
func (g *x86) flipper() func(w, flags string, step int) {
	if g.Signs {
		middle := g.held(everyByte(2 * g.Into.Offset))
		var bits [8]string
		for step := range bits {
			bits[step] = g.held(everyByte(1 << step))
		}
		return func(w, flags string, step int) {
			g.op("VPTESTMB", bits[step], flags, "K1")
			g.op("VPSUBB", w, middle, "K1", w)
		}
	}
	var spreads [4]string
	for i := range spreads {
		spreads[i] = g.held(pick([4]int{i, i, i, i}))
	}
	down := g.reg()
	return func(w, flags string, step int) {
		if step%2 == 0 {
			g.op("VPSHUFB", spreads[step/2], flags, down)
		}
		g.op("VPSUBB", down, w, w)
	}
}

// planeReader returns the function that gives each step's weights, within a loop
// over groups of 32. R9 walks their signs and R11 their planes.
func (g *x86) planeReader() func(step int) string {
	levels, flip := g.levelReader(), g.flipper()
	words, flags, flagsAt := g.IndexWords()/8, g.reg(), "(R9)"
	if !g.Signs {
		flagsAt = at("R11", 2*wordBytes)
	}
	var planes []string
	for range 2 * words {
		planes = append(planes, g.reg())
	}
	g.op("LEAQ", g.wordAt(g.SignWord(), 0), "R9")
	g.op("MOVQ", "BX", "R11")
	return func(step int) (w string) {
		if step == 0 {
			g.prefetchShare(2 * 8)
			for i, plane := range planes {
				g.op("VMOVUPS", at("R11", i/2*planeSlots+i%2*wordBytes), plane)
			}
			g.op("VMOVUPS", flagsAt, flags)
			g.op("ADDQ", imm(wordBytes), "R9")
			g.op("ADDQ", imm(words*planeSlots), "R11")
		}
		if g.Book.Width == 8 {
			w = levels(planes[step%2], step/2)
		} else {
			w = levels(planes[step/2], step%4)
		}
		flip(w, flags, step)
		return w
	}
}
