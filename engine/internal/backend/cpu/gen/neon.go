package main

import (
	"fmt"
	"math"
	"strings"
)

// neon is ARM's. R15 is kept for its own use.
type neon struct{}

func (neon) lanes() int   { return 4 }
func (neon) vectors() int { return 32 }

func (neon) registers() (all []register) {
	for i := range 15 {
		all = append(all, register(fmt.Sprint("R", i)))
	}
	return all
}

func (neon) frame() (size int, enter, leave string) { return 0, "", "" }

func (neon) move(to register, from string) string { return line("MOVD", from, to) }
func (neon) offset(r register, by string) string  { return line("ADD", by, r) }
func (neon) reduce(r, by register) string         { return line("SUB", by, r) }
func (neon) multiplyBy(r, by register) string     { return line("MUL", by, r) }

func (neon) countDown(r register, by int, label string) string {
	return line("SUBS", immediate(by), r) + line("BNE", label)
}

func (neon) jumpIfZero(r register, label string) string { return line("CBZ", r, label) }

func floatName(v vector) string { return fmt.Sprint("F", int(v)) }

func (neon) load(v vector, address string) string   { return line("FMOVQ", address, floatName(v)) }
func (neon) store(v vector, address string) string  { return line("FMOVQ", floatName(v), address) }
func (neon) prefetch(address string) string         { return line("PRFM", address, "PLDL2KEEP") }
func (neon) scalar(v vector, address string) string { return line("FMOVS", address, floatName(v)) }

func (neon) constant(v vector, value float32) string {
	return line("MOVW", fmt.Sprintf("$%#x", math.Float32bits(value)), "R15") +
		line("VDUP", "R15", fmt.Sprintf("V%d.S4", v))
}

// An instruction is an encoding with all its registers 0, and a spelling in
// which D, N and M stand for them. Go's assembler lacks most of these.
type instruction struct {
	bits uint32
	text string
}

var neonInstructions = map[operation]instruction{
	add:             {0x4e20d400, "fadd D.4s, N.4s, M.4s"},
	subtract:        {0x4ea0d400, "fsub D.4s, N.4s, M.4s"},
	multiply:        {0x6e20dc00, "fmul D.4s, N.4s, M.4s"},
	divide:          {0x6e20fc00, "fdiv D.4s, N.4s, M.4s"},
	minimum:         {0x4ea0f400, "fmin D.4s, N.4s, M.4s"},
	maximum:         {0x4e20f400, "fmax D.4s, N.4s, M.4s"},
	addProduct:      {0x4e20cc00, "fmla D.4s, N.4s, M.4s"},
	subtractProduct: {0x4ea0cc00, "fmls D.4s, N.4s, M.4s"},
	scale:           {0x4f809000, "fmul D.4s, N.4s, M.s[0]"},
	addScaled:       {0x4f801000, "fmla D.4s, N.4s, M.s[0]"},
	subtractScaled:  {0x4f805000, "fmls D.4s, N.4s, M.s[0]"},
	addIntegers:     {0x4ea08400, "add D.4s, N.4s, M.4s"},
	multiplyHalves:  {0x4e609c00, "mul D.8h, N.8h, M.8h"},
	or:              {0x4ea01c00, "orr D.16b, N.16b, M.16b"},
	xor:             {0x6e201c00, "eor D.16b, N.16b, M.16b"},
	duplicate:       {0x4ea01c00, "orr D.16b, N.16b, M.16b"},
	toInteger:       {0x4e21a800, "fcvtns D.4s, N.4s"},
	toFloat:         {0x4e21d800, "scvtf D.4s, N.4s"},
	toExponent:      {0x4f375400, "shl D.4s, N.4s, #23"},
	toHighHalf:      {0x4f305400, "shl D.4s, N.4s, #16"},
}

// word encodes the instruction with its registers, the destination first.
func (in instruction) word(registers ...vector) string {
	for i, r := range registers {
		in.bits |= uint32(r) << [...]int{0, 5, 16}[i]
		in.text = strings.Replace(in.text, "DNM"[i:i+1], fmt.Sprint("v", int(r)), 1)
	}
	return fmt.Sprintf("\tWORD $0x%08x // %s\n", in.bits, in.text)
}

func (neon) compute(op operation, d vector, from ...vector) string {
	if op == duplicate {
		from = []vector{from[0], from[0]}
	}
	return neonInstructions[op].word(append([]vector{d}, from...)...)
}
