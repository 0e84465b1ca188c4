package main

// halves spells the instructions for 16-bit integers, of which a lane holds a pair.
type halves interface {
	everyPair(v vector, address string) string
	everyHalf(v vector, address string) string
	// These load half a vector, and double the size of each number.
	loadSignedBytes(v vector, address string) string
	loadUnsignedHalves(v vector, address string) string

	// A sum of products of pairs takes so many vectors, until fold puts it in the first.
	sumVectors() int
	addPairs(sum []vector, a, b, spare vector) string
	fold(sum []vector) string
}

func (m x86) everyPair(v vector, address string) string {
	return line("VPBROADCASTD", address, m.name(v))
}

func (m x86) everyHalf(v vector, address string) string {
	return line("VPBROADCASTW", address, m.name(v))
}

func (m x86) loadSignedBytes(v vector, address string) string {
	return line("VPMOVSXBW", address, m.name(v))
}

func (m x86) loadUnsignedHalves(v vector, address string) string {
	return line("VPMOVZXWD", address, m.name(v))
}

func (x86) sumVectors() int      { return 1 }
func (x86) fold([]vector) string { return "" }

// addPairs needs VNNI with AVX-512.
func (m x86) addPairs(sum []vector, a, b, spare vector) string {
	if m.letter == "Z" {
		return line("VPDPWSSD", m.name(b), m.name(a), m.name(sum[0]))
	}
	return line("VPMADDWD", m.name(b), m.name(a), m.name(spare)) + m.compute(addIntegers, sum[0], sum[0], spare)
}

func (m neon) everyPair(v vector, address string) string {
	return m.scalar(v, address) + instruction{0x4e040400, "dup D.4s, N.s[0]"}.word(v, v)
}

func (neon) everyHalf(v vector, address string) string {
	return line("MOVHU", address, "R15") + line("VDUP", "R15", "V"+floatName(v)[1:]+".H8")
}

func (neon) loadSignedBytes(v vector, address string) string {
	return line("FMOVD", address, floatName(v)) + instruction{0x0f08a400, "sxtl D.8h, N.8b"}.word(v, v)
}

func (neon) loadUnsignedHalves(v vector, address string) string {
	return line("FMOVD", address, floatName(v)) + instruction{0x2f10a400, "uxtl D.4s, N.4h"}.word(v, v)
}

func (neon) sumVectors() int { return 2 }

func (neon) addPairs(sum []vector, a, b, _ vector) string {
	return instruction{0x0e608000, "smlal D.4s, N.4h, M.4h"}.word(sum[0], a, b) +
		instruction{0x4e608000, "smlal2 D.4s, N.8h, M.8h"}.word(sum[1], a, b)
}

func (neon) fold(sum []vector) string {
	return instruction{0x4ea0bc00, "addp D.4s, N.4s, M.4s"}.word(sum[0], sum[0], sum[1])
}
