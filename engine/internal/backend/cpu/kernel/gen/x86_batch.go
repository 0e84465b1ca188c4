package main

import "github.com/goclust/goclust/engine/internal/backend/cpu/panel"

// AVX2's registers hold only four tokens, so a tile spends a fifth or more of its
// work on unpacking. A batch kernel unpacks each block once, to the stack, for many tiles.
//
// R11 walks the weights that are prefetched, R12 counts tiles, R13 walks their
// results on the stack, and DX is the distance from one tile's tokens to the next's.

// These two are also in package kernel.
const batchTile, batchTokens = 4, 64

const (
	batchResults = 64 * wordBytes // after the block
	batchSlots   = batchResults + batchTokens*wordBytes
)

func batchAVX2(name string, f *panel.Format, data *constants) string {
	if f.Family != panel.Super || f.Signed || f.Coding != nil {
		return ""
	}
	g := &x86{Format: f, tokens: batchTile, data: data, parts: 2, regs: newRegisters(16), rounds: planRounds(f), words: "SI"}
	g.slots = batchSlots / g.width()
	g.eachBatchToken(func(results []string) { g.clear(results...) })

	block := g.label()
	scales := g.spillScales()
	g.unpackToStack()
	g.beginTiles()
	tile := g.label()
	results := make(grid, g.parts)
	for p := range results {
		for t := range g.tokens {
			results[p] = append(results[p], at("R13", t*wordBytes+p*g.width()))
		}
	}
	g.prefetchNextTile(panel.SuperScale)
	g.addSuperBlock(results, scales)
	for _, pointer := range tokenPointers[:g.tokens] {
		g.op("LEAQ", at(pointer, -g.consumed)+"(DX*1)", pointer)
	}
	g.op("ADDQ", imm(g.tokens*wordBytes), "R13")
	g.op("SUBQ", imm(g.tokens), "R12")
	g.op("JNZ", tile)
	g.op("ADDQ", imm(g.BlockBytes()), "SI")
	g.op("ADDQ", imm(g.InputBytes()), "x+24(FP)")
	g.op("DECQ", "blocks+40(FP)")
	g.op("JNZ", block)

	g.op("MOVQ", "out+0(FP)", "DI")
	g.op("MOVQ", "outStride+8(FP)", "AX")
	g.eachBatchToken(func(results []string) {
		for p, slot := range results {
			g.put(g.inRegister(slot), at("DI", p*g.width()))
		}
		g.op("LEAQ", "(DI)(AX*4)", "DI")
	})
	g.op("VZEROUPPER")
	g.op("RET")

	l := g.text(name, 56)
	l.op("MOVQ", "w+16(FP)", "SI")
	return l.String() + g.String()
}

// eachBatchToken writes a loop over the slots of each token's results.
func (g *x86) eachBatchToken(body func(results []string)) {
	g.op("LEAQ", at("BX", batchResults), "R13")
	g.op("MOVQ", "tokens+48(FP)", "R12")
	token := g.label()
	body(g.eachPart(func(p int) string { return at("R13", p*g.width()) }))
	g.op("ADDQ", imm(wordBytes), "R13")
	g.op("DECQ", "R12")
	g.op("JNZ", token)
}

// unpackToStack gives each weight of a block a byte, and makes those the source.
func (g *x86) unpackToStack() {
	g.op("MOVQ", "SI", "AX")
	g.op("MOVQ", "BX", "R14")
	g.words = "AX"
	g.repeat("CX", g.rounds.count, func() {
		for step := range g.rounds.steps {
			for p := range g.parts {
				g.put(g.weights(step, p), at("R14", step*wordBytes+p*g.width()))
			}
		}
		g.op("ADDQ", imm(g.rounds.stride), "AX")
		g.op("ADDQ", imm(g.rounds.steps*wordBytes), "R14")
	})
	g.words, g.rounds = "SI", rounds{count: 8, steps: 8, stride: 8 * wordBytes, inputBytes: 32, onStack: true}
	g.source = &weightSource{offset: g.Offset, largest: g.LargestQuant(), weights: func(step, p int) string {
		if step == 0 && p == 0 {
			g.prefetchNextTile(0)
			// Two tiles cover the next block.
			lines := linesEach(g.Format, 2*g.rounds.count)
			for i := range lines {
				g.op("PREFETCHT1", at("R11", 64*i))
			}
			g.op("ADDQ", imm(64*lines), "R11")
		}
		return g.inRegister(at("AX", step*wordBytes+p*g.width()))
	}}
}

func (g *x86) beginTiles() {
	g.op("LEAQ", at("SI", g.BlockBytes()), "R11")
	g.op("MOVQ", "tokens+48(FP)", "R12")
	g.op("LEAQ", at("BX", batchResults), "R13")
	g.op("MOVQ", "x+24(FP)", "DI")
	g.op("MOVQ", "xStride+32(FP)", "DX")
	for t := 1; t < g.tokens; t++ {
		g.op("LEAQ", "("+tokenPointers[t-1]+")(DX*1)", tokenPointers[t])
	}
	g.op("IMULQ", imm(g.tokens), "DX")
}

func (g *x86) prefetchNextTile(offset int) {
	for _, pointer := range tokenPointers[:g.tokens] {
		g.op("PREFETCHT0", at(pointer, offset+32)+"(DX*1)")
	}
}

// inPairs reports whether sums are so short that both their steps fit in
// registers, which leaves room there for the totals.
func (g *x86) inPairs() bool { return g.rounds.onStack && g.int16Run() == 2 }

// dotsInPairs is dotsInt16 for those.
func (g *x86) dotsInPairs(totals grid, scale func(part, group int) string) {
	for step := 0; step < g.rounds.steps; step += 2 {
		first := g.eachPart(func(p int) string { return g.weights(step, p) })
		second := g.eachPart(func(p int) string { return g.weights(step+1, p) })
		for t := range g.tokens {
			x, y, sum, product := g.broadcast(t, 4*step), g.broadcast(t, 4*step+4), g.reg(), g.reg()
			for p := range g.parts {
				g.op("VPMADDUBSW", x, first[p], sum)
				g.op("VPMADDUBSW", y, second[p], product)
				g.op("VPADDW", product, sum, sum)
				g.widen(totals[p][t], sum, scale(p, step/groupSteps(g.Format)), false)
			}
			g.release(x, y, sum, product)
		}
		g.release(append(first, second...)...)
	}
}
