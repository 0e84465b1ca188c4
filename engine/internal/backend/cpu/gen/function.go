package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// A vector is a vector register.
type vector int

// A register holds a pointer or a count.
type register string

// at returns the address that is some floats past a pointer.
func (r register) at(floats int) string { return fmt.Sprintf("%d(%s)", 4*floats, r) }

// An operation sets a vector from one or two others.
type operation int

const (
	add operation = iota
	subtract
	multiply
	divide
	minimum
	maximum
	addProduct      // d += a·b
	subtractProduct // d -= a·b
	scale           // d = a·b, where b is from scalar
	addScaled       // d += a·b, where b is from scalar
	subtractScaled  // d -= a·b, where b is from scalar
	addIntegers
	multiplyHalves // 16-bit integers
	xor
	or
	duplicate
	toInteger // the nearest
	toFloat
	toExponent // shifts an integer to where a float has its exponent
	toHighHalf // shifts an integer by 16 bits
)

// A machine spells instructions. Each method returns lines of assembly.
type machine interface {
	lanes() int
	vectors() int
	registers() []register

	// frame returns the size of a function's frame, and its first and last lines.
	frame() (size int, enter, leave string)
	move(to register, from string) string
	offset(r register, by string) string // adds a register or a constant
	reduce(r, by register) string
	multiplyBy(r, by register) string
	countDown(r register, by int, label string) string // and jumps unless it is zero
	jumpIfZero(r register, label string) string

	load(v vector, address string) string
	store(v vector, address string) string
	prefetch(address string) string
	scalar(v vector, address string) string // loads one float to scale by
	constant(v vector, value float32) string
	compute(op operation, d vector, from ...vector) string

	halves
}

// A function is a kernel that is being written.
type function struct {
	target
	lanes                      int
	body                       strings.Builder
	arguments                  map[string]string // their addresses, by name
	argumentBytes              int
	usedVectors, usedRegisters int
	labels                     int
}

// newFunction takes a Go signature of slices, ints and, last, a float32.
func newFunction(t target, signature string) *function {
	f := &function{target: t, lanes: t.machine.lanes(), arguments: map[string]string{}}
	var names []string
	for parameter := range strings.SplitSeq(signature, ", ") {
		name, kind, typed := strings.Cut(parameter, " ")
		names = append(names, name)
		if !typed {
			continue
		}
		for _, name := range names {
			f.declare(name, kind)
		}
		names = nil
	}
	return f
}

func (f *function) declare(name, kind string) {
	if kind == "[]float32" {
		f.arguments[name] = fmt.Sprintf("%s_base+%d(FP)", name, f.argumentBytes)
		f.arguments["len("+name+")"] = fmt.Sprintf("%s_len+%d(FP)", name, f.argumentBytes+8)
	} else {
		f.arguments[name] = fmt.Sprintf("%s+%d(FP)", name, f.argumentBytes)
	}
	f.argumentBytes += map[string]int{"[]float32": 24, "int": 8, "float32": 4}[kind]
}

func (f *function) text(name string) string {
	size, enter, leave := f.machine.frame()
	return fmt.Sprintf("\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n%s%s%s\tRET\n", name, size, f.argumentBytes, enter, &f.body, leave)
}

func (f *function) emit(lines string) { f.body.WriteString(lines) }

func line(name string, operands ...any) string {
	texts := make([]string, len(operands))
	for i, operand := range operands {
		texts[i] = fmt.Sprint(operand)
	}
	return "\t" + strings.TrimSpace(name+" "+strings.Join(texts, ", ")) + "\n"
}

func immediate(n int) string { return fmt.Sprintf("$%d", n) }

// scope frees the registers that body takes.
func (f *function) scope(body func()) {
	vectors, registers := f.usedVectors, f.usedRegisters
	body()
	f.usedVectors, f.usedRegisters = vectors, registers
}

func (f *function) vector() vector {
	if f.usedVectors == f.machine.vectors() {
		log.Panicf("%s is out of vector registers", f.name)
	}
	f.usedVectors++
	return vector(f.usedVectors - 1)
}

func (f *function) row(n int) []vector {
	row := make([]vector, n)
	for i := range row {
		row[i] = f.vector()
	}
	return row
}

func (f *function) tile(rows, width int) [][]vector {
	tile := make([][]vector, rows)
	for i := range tile {
		tile[i] = f.row(width)
	}
	return tile
}

// register returns a new register, set to an operand.
func (f *function) register(from string) register {
	r := f.machine.registers()[f.usedRegisters]
	f.usedRegisters++
	f.emit(f.machine.move(r, from))
	return r
}

func (f *function) argument(name string) register { return f.register(f.arguments[name]) }

func (f *function) copyOf(r register) register { return f.register(string(r)) }

// advance moves pointers on by some floats.
func (f *function) advance(floats int, pointers ...register) {
	for _, r := range pointers {
		f.emit(f.machine.offset(r, immediate(4*floats)))
	}
}

func (f *function) label() string {
	f.labels++
	return fmt.Sprint("l", f.labels)
}

// loop runs body count/step times, which must be whole and positive.
func (f *function) loop(count string, step int, body func()) {
	f.scope(func() {
		counter, top := f.register(count), f.label()
		f.emit(top + ":\n")
		body()
		f.emit(f.machine.countDown(counter, step, top))
	})
}

func (f *function) do(op operation, d vector, from ...vector) {
	f.emit(f.machine.compute(op, d, from...))
}

func (f *function) zero(tile [][]vector) {
	for _, v := range slices.Concat(tile...) {
		f.do(xor, v, v, v)
	}
}

func (f *function) load(from register, offset int, row ...vector) {
	for i, v := range row {
		f.emit(f.machine.load(v, from.at(offset+i*f.lanes)))
	}
}

func (f *function) store(to register, offset int, row ...vector) {
	for i, v := range row {
		f.emit(f.machine.store(v, to.at(offset+i*f.lanes)))
	}
}

// scaleRow applies a scaling operation to a row, with the float at an address.
func (f *function) scaleRow(op operation, d, row []vector, address string) {
	f.scope(func() {
		factor := f.vector()
		f.emit(f.machine.scalar(factor, address))
		for i := range d {
			f.do(op, d[i], row[i], factor)
		}
	})
}

func (f *function) constant(value float32) vector {
	v := f.vector()
	f.emit(f.machine.constant(v, value))
	return v
}
