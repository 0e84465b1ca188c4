package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// tokenPointers hold each token's place in the activations. SI walks the
// weights, BX points to the stack slots and CX counts blocks. In the rounds of
// a block, AX walks its words, R14 its scales, and CX counts the rounds instead.
var tokenPointers = []string{"DI", "R8", "R9", "R10", "R11", "R12", "R13", "DX"}

// x86 writes one kernel. A panel's 16 rows fill one AVX-512 vector or two
// AVX2 vectors, here called parts. A pair has the parts of two panels.
type x86 struct {
	listing
	*panel.Format
	zmm, vnni     bool
	vex           bool // AVX-VNNI
	paired        bool
	fetches       bool // other memory in place of its own weights
	parts, tokens int
	regs          *registers
	data          *constants
	setup         listing // runs once, before the loop over blocks
	hoisted       map[pattern]string
	slots         int
	rounds        rounds
	words         string                         // the register that points to them
	consumed      int                            // bytes of this block that the token pointers have passed
	prefetched    int                            // bytes of this round
	source        *weightSource                  // if the weights are not read from the block's quants
	keep          func(w string, step, part int) // if set, is shown those that are
}

// A grid holds a register or stack slot for each part and token.
type grid [][]string

// An x86Set is an instruction set.
type x86Set struct{ zmm, vnni, vex bool }

func (s x86Set) writer(f *panel.Format, tokens int, data *constants) *x86 {
	g := &x86{Format: f, tokens: tokens, data: data, parts: 2, regs: newRegisters(16), zmm: s.zmm, vnni: s.vnni, vex: s.vex}
	if s.zmm {
		g.parts, g.regs = 1, newRegisters(32)
	}
	return g
}

func (s x86Set) tile(name string, f *panel.Format, tokens int, data *constants) string {
	return s.writer(f, tokens, data).kernel(name)
}

// pair writes a kernel that multiplies two panels at once, for as many tokens as memory
// limits and the registers hold. AVX-512's floats take any number, to halve their broadcasts.
func (s x86Set) pair(name string, f *panel.Format, tokens int, data *constants) string {
	widest := 1
	switch float := f.Family == panel.Float; {
	case s.zmm && float && f.Type != dtype.FP8: // which is widened in the low registers
		widest = 8
	case s.zmm || float:
		widest = 2
	}
	if tokens > widest || f.Unpacked {
		return ""
	}
	g := s.writer(f, tokens, data)
	g.paired, g.parts = true, 2*g.parts
	return g.kernel(name)
}

// pairGap returns the register with the distance from a pair's first panel to its second.
func (g *x86) pairGap() string {
	if g.Family == panel.Float {
		return "R14"
	}
	return "DX"
}

func (g *x86) kernel(name string) string {
	g.hoisted, g.rounds, g.words = map[pattern]string{}, planRounds(g.Format), "SI"
	var results grid
	switch g.Family {
	case panel.Float:
		results = g.floatBlock()
	case panel.Small, panel.Tiny:
		results = g.smallBlock()
	default:
		results = g.superBlock()
	}
	if g.fetches {
		g.fetchShare()
	}
	if g.rounds.count == 1 {
		g.nextBlock("CX")
	} else {
		g.nextBlock("blocks+40(FP)")
	}
	g.storeResults(results)
	return g.prologue(name) + g.setup.String() + "block:\n" + g.String()
}

func (g *x86) nextBlock(counter string) {
	g.op("ADDQ", imm(g.BlockBytes()), "SI")
	g.advanceTokens(g.InputBytes() - g.consumed)
	g.op("DECQ", counter)
	g.op("JNZ", "block")
}

func (g *x86) advanceTokens(bytes int) {
	for t := 0; t < g.tokens && bytes != 0; t++ {
		g.op("ADDQ", imm(bytes), tokenPointers[t])
	}
}

// repeat writes a loop that runs n times.
func (g *x86) repeat(counter string, n int, body func()) {
	if n == 1 {
		body()
		return
	}
	g.op("MOVQ", imm(n), counter)
	g.op("PCALIGN", "$32")
	start := g.label()
	body()
	g.op("DECQ", counter)
	g.op("JNZ", start)
}

// eachRound writes the loop over a block's rounds, given the code of the first.
// If scaleStride is not 0, R14 moves on from scaleBase by that much each time.
func (g *x86) eachRound(scaleBase string, scaleStride int, first func()) {
	r := g.rounds
	if r.count == 1 {
		first()
		return
	}
	for offset := 0; offset < r.otherBytes; offset += 64 {
		g.prefetchLine(offset)
	}
	if r.onStack {
		g.op("MOVQ", "BX", "AX")
	} else {
		g.op("MOVQ", "SI", "AX")
	}
	if scaleStride != 0 {
		g.op("MOVQ", scaleBase, "R14")
	}
	g.words = "AX"
	g.repeat("CX", r.count, func() {
		first()
		if r.stride != 0 {
			g.op("ADDQ", imm(r.stride), "AX")
		}
		if scaleStride != 0 {
			g.op("ADDQ", imm(scaleStride), "R14")
		}
		g.advanceTokens(r.inputBytes)
	})
	g.words, g.consumed = "SI", r.count*r.inputBytes
}

// text starts a function, once its slots are known.
func (g *x86) text(name string, argumentBytes int) *listing {
	l := &listing{}
	fmt.Fprintf(l, "\nTEXT ·%s(SB), 0, $%d-%d\n", name, g.slots*g.width()+64, argumentBytes)
	l.op("LEAQ", "63(SP)", "BX")
	l.op("ANDQ", "$-64", "BX")
	return l
}

func (g *x86) prologue(name string) string {
	arguments := 48
	if g.paired {
		arguments += 16
	}
	if g.fetches {
		arguments += 24
	}
	l := g.text(name, arguments)
	l.op("MOVQ", "w+16(FP)", "SI")
	if g.paired {
		l.op("MOVQ", "w2+56(FP)", g.pairGap())
		l.op("SUBQ", "SI", g.pairGap())
	}
	l.op("MOVQ", "x+24(FP)", "DI")
	l.op("MOVQ", "xStride+32(FP)", "AX")
	if g.rounds.count == 1 {
		l.op("MOVQ", "blocks+40(FP)", "CX")
	}
	for t := 1; t < g.tokens; t++ {
		l.op("LEAQ", "("+tokenPointers[t-1]+")(AX*1)", tokenPointers[t])
	}
	return l.String()
}

func (g *x86) storeResults(results grid) {
	g.op("MOVQ", "out+0(FP)", "DI")
	g.op("MOVQ", "outStride+8(FP)", "AX")
	if g.paired {
		g.op("MOVQ", "out2+48(FP)", g.pairGap())
		g.op("SUBQ", "DI", g.pairGap())
	}
	sum := g.reg()
	for t := range g.tokens {
		for p := range g.parts {
			g.op("VMOVUPS", results[p][t], sum)
			g.op("VMOVUPS", sum, g.partAt("DI", 0, p, 4))
		}
		g.op("LEAQ", "(DI)(AX*4)", "DI")
	}
	g.op("VZEROUPPER")
	g.op("RET")
}

// panelParts returns the number of parts in one panel.
func (g *x86) panelParts() int {
	if g.paired {
		return g.parts / 2
	}
	return g.parts
}

func (g *x86) width() int { return 64 / g.panelParts() }

// partAt returns where a part's numbers of a size are, if the first panel's start at an offset.
func (g *x86) partAt(base string, offset, part, size int) string {
	place := at(base, offset+part%g.panelParts()*g.width()/4*size)
	if part >= g.panelParts() {
		place += "(" + g.pairGap() + "*1)"
	}
	return place
}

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

// resumed returns slots that hold the results so far before the first block.
func (g *x86) resumed() grid {
	slots := g.grid(g.slot)
	g.setup.op("MOVQ", "out+0(FP)", "CX")
	g.setup.op("MOVQ", "outStride+8(FP)", "AX")
	for t := range g.tokens {
		for p := range g.parts {
			g.setup.op("VMOVUPS", at("CX", p*g.width()), g.name(0))
			g.setup.op("VMOVUPS", g.name(0), slots[p][t])
		}
		g.setup.op("LEAQ", "(CX)(AX*4)", "CX")
	}
	return slots
}

// clear sets registers, or else slots, to zero.
func (g *x86) clear(places ...string) {
	xor := g.either("VPXOR", "VPXORD")
	if !isSlot(places[0]) {
		for _, r := range places {
			g.op(xor, r, r, r)
		}
		return
	}
	zero := g.reg()
	g.op(xor, zero, zero, zero)
	for _, slot := range places {
		g.op("VMOVUPS", zero, slot)
	}
	g.release(zero)
}

// narrow returns the lower half of a register.
func (g *x86) narrow(r string) string { return g.either("X", "Y") + r[1:] }

func (g *x86) constant(p pattern) string { return g.data.address(p, g.width()) }

// hot is constant, but keeps it in a register if there are any to spare.
func (g *x86) hot(p pattern) string {
	if r, ok := g.hoisted[p]; ok {
		return r
	}
	if len(g.hoisted) == g.spareRegisters() {
		return g.constant(p)
	}
	r := g.name(g.regs.reserve())
	g.setup.op("VMOVUPS", g.constant(p), r)
	g.hoisted[p] = r
	return r
}

func (g *x86) spareRegisters() int {
	switch {
	case g.zmm:
		return 8
	case g.paired && g.tokens == 1:
		return 2
	case g.tokens == 1 && g.Coding == nil:
		return 3
	}
	return 0
}

// prefetch spreads a round's prefetches over its steps.
func (g *x86) prefetch(step int) {
	for ; g.prefetched*g.rounds.steps < (step+1)*g.rounds.stride; g.prefetched += 64 {
		g.prefetchLine(g.rounds.otherBytes + g.prefetched)
	}
}

func (g *x86) prefetchLine(offset int) {
	switch {
	case g.Unpacked: // it was just written
	case g.source != nil || g.fetches: // it prefetches for itself
	case g.Family == panel.Super:
		// Long blocks keep few loads in flight, so memory is asked earlier.
		g.prefetchPanels("PREFETCHT2", 4*prefetchAhead+offset)
		g.prefetchPanels("PREFETCHT0", prefetchAhead/2+offset)
	case g.paired && !g.zmm: // a Zen 5 is faster with the whole distance
		g.prefetchPanels("PREFETCHT0", prefetchAhead/2+offset)
	default:
		g.prefetchPanels("PREFETCHT0", prefetchAhead+offset)
	}
}

func (g *x86) prefetchPanels(op string, offset int) {
	for first := 0; first < g.parts; first += g.panelParts() {
		g.op(op, g.partAt(g.words, offset, first, 0))
	}
}

func (g *x86) tokenAt(t, offset int) string { return at(tokenPointers[t], offset-g.consumed) }
func (g *x86) wordAt(i, part int) string    { return g.partAt(g.words, g.WordOffset(i), part, 4) }
func (g *x86) halfAt(i, part int) string    { return g.partAt("SI", g.HalfOffset(i), part, 2) }

// half loads half i of each row as a float32.
func (g *x86) half(i, part int) string {
	r := g.reg()
	g.op("VCVTPH2PS", g.halfAt(i, part), r)
	return r
}

// floatScale loads d of each row.
func (g *x86) floatScale(part int) string {
	if g.Scale == panel.Half {
		d := g.half(0, part)
		if g.Coding != nil && g.Factor != 1 {
			g.op("VMULPS", g.constant(everyFloat(g.Factor)), d, d)
		}
		return d
	}
	r := g.reg()
	switch g.Scale {
	case panel.Exponent:
		g.op("VPMOVZXBD", g.partAt("SI", g.ByteOffset(0), part, 1), r)
		g.op("VPSUBUSW", g.hot(everyWord(1)), r, r)
		g.op("VPSLLD", "$23", r, r)
	case panel.E4M3: // the half with the same bits is 256 times smaller
		g.op("VPMOVZXBW", g.partAt("R14", g.ByteOffset(0), part, 1), g.narrow(r))
		g.op("VPSLLW", "$7", g.narrow(r), g.narrow(r))
		g.op("VCVTPH2PS", g.narrow(r), r)
		g.op("VMULPS", g.hot(everyFloat(128)), r, r)
	default:
		g.op("VMOVUPS", g.wordAt(g.Words-1, part), r)
	}
	return r
}

// broadcast loads four bytes of a token's block into every lane.
func (g *x86) broadcast(token, offset int) string {
	r := g.reg()
	g.op("VPBROADCASTD", g.tokenAt(token, offset), r)
	return r
}

// quad unpacks four numbers of each row into a new register.
func (g *x86) quad(q panel.Quad, part int, constant func(pattern) string) string {
	var result string
	if len(q) == 0 {
		result = g.reg()
		g.clear(result)
	}
	for i, f := range q {
		r := g.reg()
		src := g.wordAt(f.Word, part)
		if i == 0 && f.From == f.To && f.Bits < 8 && !isSlot(constant(everyWord(f.Mask()))) {
			// With its mask in a register, a field that is in place takes one instruction.
			g.op(g.either("VPAND", "VPANDD"), src, constant(everyWord(f.Mask())), r)
			result = r
			continue
		}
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
