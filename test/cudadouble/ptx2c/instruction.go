package main

import (
	"fmt"
	"slices"
	"strings"
)

// instruction is a statement such as "mul.wide.u32 d, a, b".
type instruction struct {
	*kernel
	op        string
	modifiers []string
	types     []string
	operands  []string
}

// has uses a modifier up. One that nothing uses is refused.
func (in *instruction) has(modifiers ...string) bool {
	before := len(in.modifiers)
	in.modifiers = slices.DeleteFunc(in.modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
	return len(in.modifiers) < before
}

// pick returns the value for the modifier that the instruction has, if any.
func (in *instruction) pick(values map[string]string) string {
	for _, m := range in.modifiers {
		if value, ok := values[m]; ok {
			in.has(m)
			return value
		}
	}
	return ""
}

func (k *kernel) statement(text string) {
	text, ok := strings.CutSuffix(text, ";")
	if !ok {
		refuse("%q is not a statement", text)
	}
	guard := ""
	if text[0] == '@' {
		guard, text, _ = strings.Cut(text[1:], " ")
		guard = "if(" + k.read(guard, "pred") + ")"
	}
	name, operands, _ := strings.Cut(text, " ")
	parts := strings.Split(name, ".")
	in := instruction{kernel: k, op: parts[0], operands: splitOperands(operands)}
	for _, part := range parts[1:] {
		if typeName.MatchString(part) {
			in.types = append(in.types, part)
		} else {
			in.modifiers = append(in.modifiers, part)
		}
	}
	c := in.translate()
	if c == "" || len(in.modifiers) > 0 {
		refuse("unknown instruction %q", name)
	}
	fmt.Fprintf(&k.body, "%s{%s}\n", guard, c)
}

func (in *instruction) translate() string {
	switch in.op {
	case "ret", "exit":
		return "return;"
	case "bra":
		in.has("uni")
		return "goto " + in.operands[0] + ";"
	case "trap":
		return fmt.Sprintf("t->fault(t,%d,719,\"trap\");", in.line)
	case "bar":
		if in.has("sync") && in.operands[0] == "0" {
			return fmt.Sprintf("t->barrier(t,%d);", in.line)
		}
	}
	if len(in.types) == 0 {
		return ""
	}
	switch in.op {
	case "ld", "st":
		return in.access()
	case "mov":
		return in.move()
	case "cvta": // host pointers stand for local addresses, and generic ones are global
		in.has("to")
		if in.has("global", "local") {
			return in.move()
		}
		return ""
	case "cvt":
		return in.convert()
	case "setp":
		return in.compare()
	case "shfl":
		return in.shuffle()
	}
	return in.arithmetic()
}

func (in *instruction) access() string {
	in.has("nc", "volatile", "v2", "v4")
	typ, values, place := in.types[0], elements(in.operands[0]), in.operands[1]
	if in.op == "st" {
		values, place = elements(in.operands[1]), in.operands[0]
	}
	base, offset, _ := strings.Cut(strings.Trim(place, "[]"), "+")
	address := in.read(base, "u64")
	if offset != "" {
		address += "+(" + offset + ")"
	}
	size := len(values) * bits(typ) / 8
	switch {
	case in.has("param", "local"):
	case in.has("shared"):
		address = fmt.Sprintf("reach_shared(t,%s,%d,%d)", address, size, in.line)
	default:
		in.has("global")
		address = fmt.Sprintf("t->reach(t,%s,%d,%d)", address, size, in.line)
	}
	c := fmt.Sprintf("%s*p=(void*)(%s);", cType(typ), address)
	for i, value := range values {
		if in.op == "st" {
			c += fmt.Sprintf("p[%d]=%s;", i, in.read(value, typ))
		} else {
			c += in.write(value, typ, fmt.Sprintf("p[%d]", i))
		}
	}
	return c
}

// move also packs and unpacks.
func (in *instruction) move() string {
	typ, to, from := in.types[0], elements(in.operands[0]), elements(in.operands[1])
	width := bits(typ) / max(len(to), len(from))
	part, c := fmt.Sprint("u", width), ""
	switch {
	case len(to) > 1:
		for i, register := range to {
			if register != "_" {
				c += in.write(register, part, fmt.Sprintf("%s>>%d", in.read(from[0], typ), i*width))
			}
		}
		return c
	case len(from) > 1:
		for i, operand := range from {
			c += fmt.Sprintf("|(u64)%s<<%d", in.read(operand, part), i*width)
		}
		return in.write(to[0], typ, c[1:])
	}
	return in.write(to[0], typ, in.read(from[0], typ))
}

func (in *instruction) convert() string {
	to, from := in.types[0], in.types[1]
	in.has("rn", "ftz")
	value := in.read(in.operands[1], from)
	if round := in.pick(map[string]string{"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}); round != "" {
		value = fmt.Sprintf("%s((f64)%s)", round, value)
	}
	switch {
	case from[0] == 'f' && to[0] != 'f':
		value = fmt.Sprintf("saturate(%s,%d,%t)", value, bits(to), to[0] == 's')
	case to[0] == 'f' && in.has("sat"):
		value = "fmin(fmax(" + value + ",0),1)"
	}
	return in.write(in.operands[0], to, value)
}

var comparisons = map[string]string{
	"eq": "a==b", "ne": "a<b||a>b", "lt": "a<b", "le": "a<=b", "gt": "a>b", "ge": "a>=b",
	"lo": "a<b", "ls": "a<=b", "hi": "a>b", "hs": "a>=b",
	"equ": "!(a<b||a>b)", "neu": "a!=b", "ltu": "!(a>=b)", "leu": "!(a>b)", "gtu": "!(a<=b)", "geu": "!(a<b)",
	"num": "a==a&&b==b", "nan": "a!=a||b!=b",
}

func (in *instruction) compare() string {
	in.has("ftz")
	return in.compute(in.pick(comparisons), "pred", in.types[0], in.types[0])
}

// compute sets the first operand to a formula of the others, which it calls a, b,
// c and d and reads as the given types.
func (in *instruction) compute(formula, result string, types ...string) string {
	if formula == "" || len(in.operands) > len(types)+1 {
		return ""
	}
	c := ""
	for i, operand := range in.operands[1:] {
		c += fmt.Sprintf("%s %c=%s;", cType(types[i]), 'a'+i, in.read(operand, types[i]))
	}
	return c + in.write(in.operands[0], result, formula)
}

func (in *instruction) shuffle() string {
	mode := in.pick(map[string]string{"up": "UP", "down": "DOWN", "bfly": "BUTTERFLY", "idx": "INDEX"})
	if !in.has("sync") || mode == "" {
		return ""
	}
	result, valid, _ := strings.Cut(in.operands[0], "|")
	in.operands[0] = result
	c := "u8 ok;" + in.compute(fmt.Sprintf("t->shuffle(t,a,source_lane(t,%s,b,c,&ok),d,%d)", mode, in.line), "b32", "b32", "b32", "b32", "b32")
	if valid != "" {
		c += in.write(valid, "pred", "ok")
	}
	return c
}

var floatFormulas = map[string]string{
	"add": "a+b", "sub": "a-b", "mul": "a*b", "div": "a/b", "neg": "-a", "rcp": "1/a", "fma": "fma(a,b,c)",
	"abs": "fabs(a)", "min": "fmin(a,b)", "max": "fmax(a,b)", "sqrt": "sqrt(a)", "rsqrt": "1/sqrt(a)", "ex2": "exp2(a)",
}

// The C is built with -fwrapv.
var integerFormulas = map[string]string{
	"add": "a+b", "sub": "a-b", "neg": "-a", "abs": "a<0?-a:a", "min": "a<b?a:b", "max": "a<b?b:a",
	"div": "b?a/b:-1", "rem": "b?a%b:-1", "and": "a&b", "or": "a|b", "xor": "a^b", "not": "~a",
}

func (in *instruction) arithmetic() string {
	typ := in.types[0]
	width := bits(typ)
	switch {
	case in.op == "selp":
		return in.compute("c?a:b", typ, typ, typ, "pred")
	case typ[0] == 'f':
		in.has("rn", "ftz", "approx", "full")
		return in.compute(floatFormulas[in.op], typ, typ, typ, typ)
	case typ == "pred" && in.op == "not":
		return in.compute("!a", typ, typ)
	}
	switch in.op {
	case "mul", "mad":
		return in.multiply(typ)
	case "shl":
		return in.compute(fmt.Sprintf("b<%d?a<<b:0", width), typ, typ, "u32")
	case "shr":
		return in.compute(fmt.Sprintf("b<%d?a>>b:a<0?-1:0", width), typ, typ, "u32")
	case "bfe":
		return in.compute(fmt.Sprintf("extract(a,b,c,%d,%t)", width, typ[0] == 's'), typ, typ, "u8", "u8")
	case "bfi":
		return in.compute("insert(a,b,c,d)", typ, typ, typ, "u8", "u8")
	case "prmt":
		return in.compute("permute(a,b,c)", typ, typ, typ, typ)
	case "vmad":
		return in.multiplyBytes()
	case "dp4a":
		return in.compute(fmt.Sprintf("c+DOT4(%c8,a,%c8,b)", typ[0], in.types[1][0]), "u32", "u32", "u32", "u32")
	}
	return in.compute(integerFormulas[in.op], typ, typ, typ)
}

func (in *instruction) multiply(typ string) string {
	formula, result := fmt.Sprintf("(%c128)a*b", typ[0]), typ
	switch {
	case in.has("lo"):
		formula = "a*b"
	case in.has("hi"):
		formula = fmt.Sprintf("(%s>>%d)", formula, bits(typ))
	case in.has("wide"):
		result = fmt.Sprint(typ[:1], 2*bits(typ))
		formula = "(" + result + ")a*b"
	default:
		return ""
	}
	if in.op == "mad" {
		formula += "+c"
	}
	return in.compute(formula, result, typ, typ, result)
}

// multiplyBytes takes the one form of vmad that stands in for dp4a.
func (in *instruction) multiplyBytes() string {
	var shifts [2]int
	for i := range shifts {
		register, place, ok := strings.Cut(in.operands[1+i], ".b")
		if !ok || in.types[1+i] != "s32" {
			return ""
		}
		in.operands[1+i], shifts[i] = register, 8*integer(place)
	}
	return in.compute(fmt.Sprintf("(s8)(a>>%d)*(s8)(b>>%d)+c", shifts[0], shifts[1]), "s32", "s32", "s32", "s32")
}
