package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// tokenPointers hold each token's place in the activations. SI walks the
// weights, BX points to the stack slots and CX counts blocks.
var tokenPointers = []string{"DI", "R8", "R9", "R10", "R11", "R12", "R13", "DX"}

// x86 writes one kernel. A panel's 16 rows fill one AVX-512 vector or two
// AVX2 vectors, here called parts.
type x86 struct {
	listing
	*panel.Format
	zmm, vnni     bool
	parts, tokens int
	regs          *registers
	data          *constants
	setup         listing // runs once, before the loop over blocks
	hoisted       map[pattern]string
	slots         int
	prefetched    int // bytes of this block
}

// A grid holds a register or stack slot for each part and token.
type grid [][]string

func emitAVX2(name string, f *panel.Format, tokens int, data *constants) string {
	return (&x86{Format: f, tokens: tokens, data: data, parts: 2, regs: newRegisters(16)}).kernel(name)
}

func emitAVX512(name string, f *panel.Format, tokens int, data *constants) string {
	return (&x86{Format: f, tokens: tokens, data: data, parts: 1, regs: newRegisters(32), zmm: true}).kernel(name)
}

func emitVNNI(name string, f *panel.Format, tokens int, data *constants) string {
	return (&x86{Format: f, tokens: tokens, data: data, parts: 1, regs: newRegisters(32), zmm: true, vnni: true}).kernel(name)
}

func (g *x86) kernel(name string) string {
	g.hoisted = map[pattern]string{}
	var chains []grid
	switch g.Family {
	case panel.Float:
		chains = g.floatBlock()
	case panel.Small:
		chains = []grid{g.smallBlock()}
	default:
		chains = []grid{g.superBlock()}
	}
	g.op("ADDQ", imm(g.BlockBytes()), "SI")
	for _, p := range tokenPointers[:g.tokens] {
		g.op("ADDQ", imm(g.Family.InputBytes()), p)
	}
	g.op("DECQ", "CX")
	g.op("JNZ", "block")
	g.storeResults(chains)
	return g.prologue(name) + g.setup.String() + "block:\n" + g.String()
}

func (g *x86) prologue(name string) string {
	var l listing
	fmt.Fprintf(&l, "\nTEXT ·%s(SB), 0, $%d-48\n", name, g.slots*g.width()+64)
	l.op("LEAQ", "63(SP)", "BX")
	l.op("ANDQ", "$-64", "BX")
	l.op("MOVQ", "w+16(FP)", "SI")
	l.op("MOVQ", "x+24(FP)", "DI")
	l.op("MOVQ", "xStride+32(FP)", "AX")
	l.op("MOVQ", "blocks+40(FP)", "CX")
	for t := 1; t < g.tokens; t++ {
		l.op("LEAQ", "("+tokenPointers[t-1]+")(AX*1)", tokenPointers[t])
	}
	return l.String()
}

func (g *x86) storeResults(chains []grid) {
	g.op("MOVQ", "out+0(FP)", "DI")
	g.op("MOVQ", "outStride+8(FP)", "AX")
	sum := g.reg()
	for t := range g.tokens {
		for p := range g.parts {
			g.op("VMOVUPS", chains[0][p][t], sum)
			for _, c := range chains[1:] {
				g.op("VADDPS", c[p][t], sum, sum)
			}
			g.op("VMOVUPS", sum, at("DI", p*g.width()))
		}
		g.op("LEAQ", "(DI)(AX*4)", "DI")
	}
	g.op("VZEROUPPER")
	g.op("RET")
}

func (g *x86) width() int { return 64 / g.parts }

// either returns the spelling for this instruction set.
func (g *x86) either(avx2, avx512 string) string {
	if g.zmm {
		return avx512
	}
	return avx2
}

func (g *x86) name(n int) string { return g.either("Y", "Z") + strconv.Itoa(n) }
func (g *x86) reg() string       { return g.name(g.regs.take()) }

func isSlot(place string) bool { return strings.HasSuffix(place, ")") }

// release frees those of the places that are registers.
func (g *x86) release(places ...string) {
	for _, p := range places {
		if n, err := strconv.Atoi(p[1:]); err == nil {
			g.regs.release(n)
		}
	}
}

func (g *x86) slot() string {
	g.slots++
	return at("BX", (g.slots-1)*g.width())
}

// spill moves a register to a new stack slot.
func (g *x86) spill(r string) string {
	s := g.slot()
	g.op("VMOVUPS", r, s)
	g.release(r)
	return s
}

func (g *x86) grid(place func() string) grid {
	all := make(grid, g.parts)
	for p := range all {
		for range g.tokens {
			all[p] = append(all[p], place())
		}
	}
	return all
}

func (g *x86) releaseGrid(all grid) {
	for _, row := range all {
		g.release(row...)
	}
}

// zeroed returns places that are zero before the first block.
func (g *x86) zeroed(place func() string) grid {
	zero := g.data.address(pattern{}, g.width())
	return g.grid(func() string {
		p := place()
		if isSlot(p) {
			g.setup.op("VMOVUPS", zero, g.name(0))
			g.setup.op("VMOVUPS", g.name(0), p)
		} else {
			g.setup.op("VMOVUPS", zero, p)
		}
		return p
	})
}

func (g *x86) constant(p pattern) string { return g.data.address(p, g.width()) }

// hot is constant, but keeps it in a register if there are any to spare.
func (g *x86) hot(p pattern) string {
	if r, ok := g.hoisted[p]; ok {
		return r
	}
	if !g.zmm || len(g.hoisted) == 8 {
		return g.constant(p)
	}
	r := g.name(g.regs.reserve())
	g.setup.op("VMOVUPS", g.constant(p), r)
	g.hoisted[p] = r
	return r
}

// prefetch spreads a block's prefetches over its steps.
func (g *x86) prefetch(step, steps int) {
	for ; g.prefetched*steps < (step+1)*g.BlockBytes(); g.prefetched += 64 {
		if g.Family == panel.Super {
			// Long unrolled blocks keep few loads in flight, so memory is asked earlier.
			g.op("PREFETCHT2", at("SI", 4*prefetchAhead+g.prefetched))
			g.op("PREFETCHT0", at("SI", prefetchAhead/2+g.prefetched))
		} else {
			g.op("PREFETCHT0", at("SI", prefetchAhead+g.prefetched))
		}
	}
}

func (g *x86) wordAt(i, part int) string { return at("SI", g.WordOffset(i)+part*g.width()) }
func (g *x86) halfAt(i, part int) string { return at("SI", g.HalfOffset(i)+part*g.width()/2) }

// half loads half i of each row as a float32.
func (g *x86) half(i, part int) string {
	r := g.reg()
	g.op("VCVTPH2PS", g.halfAt(i, part), r)
	return r
}

// broadcast loads four bytes of a token's block into every lane.
func (g *x86) broadcast(token, offset int) string {
	r := g.reg()
	g.op("VPBROADCASTD", at(tokenPointers[token], offset), r)
	return r
}

// quad unpacks four numbers of each row into a new register.
func (g *x86) quad(q panel.Quad, part int, constant func(pattern) string) string {
	var result string
	for i, f := range q {
		r := g.reg()
		src := g.wordAt(f.Word, part)
		if !g.zmm || f.From == f.To {
			g.op("VMOVUPS", src, r)
			src = r
		}
		if f.From > f.To {
			g.op("VPSRLD", imm(f.From-f.To), src, r)
		} else if f.From < f.To {
			g.op("VPSLLD", imm(f.To-f.From), src, r)
		}
		switch {
		case f.Bits == 8:
			result = r
		case i == 0:
			g.op(g.either("VPAND", "VPANDD"), constant(everyWord(f.Mask())), r, r)
			result = r
		case g.zmm:
			const aOrBAndC = 0xf8
			g.op("VPTERNLOGD", imm(aOrBAndC), constant(everyWord(f.Mask())), r, result)
			g.release(r)
		default:
			g.op("VPAND", constant(everyWord(f.Mask())), r, r)
			g.op("VPOR", r, result, result)
			g.release(r)
		}
	}
	return result
}
