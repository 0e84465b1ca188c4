package main

import (
	"fmt"
	"math"
	"slices"
)

// x86 is AVX2 or AVX-512. AX is kept for its own use.
type x86 struct {
	letter string // of a vector register
	floats int
}

func (m x86) lanes() int   { return m.floats }
func (m x86) vectors() int { return 2 * m.floats }

func (x86) registers() []register {
	return []register{"BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}
}

// frame has the processor treat denormals as zero. A state that only decays
// passes through them, and each would cost over a hundred cycles on Intel's.
func (x86) frame() (size int, enter, leave string) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	enter = line("STMXCSR", "0(SP)") +
		line("MOVL", "0(SP)", "AX") +
		line("ORL", immediate(flushToZero|denormalsAreZero), "AX") +
		line("MOVL", "AX", "4(SP)") +
		line("LDMXCSR", "4(SP)")
	return 8, enter, line("LDMXCSR", "0(SP)") + line("VZEROUPPER")
}

func (x86) move(to register, from string) string { return line("MOVQ", from, to) }
func (x86) offset(r register, by string) string  { return line("ADDQ", by, r) }
func (x86) reduce(r, by register) string         { return line("SUBQ", by, r) }
func (x86) multiplyBy(r, by register) string     { return line("IMULQ", by, r) }

func (x86) countDown(r register, by int, label string) string {
	return line("SUBQ", immediate(by), r) + line("JNE", label)
}

func (x86) jumpIfZero(r register, label string) string {
	return line("TESTQ", r, r) + line("JEQ", label)
}

func (m x86) name(v vector) string { return fmt.Sprint(m.letter, int(v)) }

func (m x86) load(v vector, address string) string  { return line("VMOVUPS", address, m.name(v)) }
func (m x86) store(v vector, address string) string { return line("VMOVUPS", m.name(v), address) }
func (x86) prefetch(address string) string          { return line("PREFETCHT1", address) }

func (m x86) scalar(v vector, address string) string {
	return line("VBROADCASTSS", address, m.name(v))
}

func (m x86) constant(v vector, value float32) string {
	low := fmt.Sprint("X", int(v))
	return line("MOVL", fmt.Sprintf("$%#x", math.Float32bits(value)), "AX") +
		line("VMOVD", "AX", low) +
		line("VPBROADCASTD", low, m.name(v))
}

var x86Names = map[operation]string{
	add:             "VADDPS",
	subtract:        "VSUBPS",
	multiply:        "VMULPS",
	divide:          "VDIVPS",
	minimum:         "VMINPS",
	maximum:         "VMAXPS",
	addProduct:      "VFMADD231PS",
	subtractProduct: "VFNMADD231PS",
	scale:           "VMULPS",
	addScaled:       "VFMADD231PS",
	subtractScaled:  "VFNMADD231PS",
	addIntegers:     "VPADDD",
	multiplyHalves:  "VPMULLW",
	or:              "VORPS",
	xor:             "VXORPS",
	duplicate:       "VMOVAPS",
	toInteger:       "VCVTPS2DQ",
	toFloat:         "VCVTDQ2PS",
	toExponent:      "VPSLLD $23,",
	toHighHalf:      "VPSLLD $16,",
}

func (m x86) compute(op operation, d vector, from ...vector) string {
	var operands []any
	for _, v := range slices.Backward(from) {
		operands = append(operands, m.name(v))
	}
	return line(x86Names[op], append(operands, m.name(d))...)
}
