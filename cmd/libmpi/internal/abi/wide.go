package abi

// Wide is a kind of number that C has and Go lacks. Change it together with ../../wide.c.
type Wide int

// The kinds. A Quad is IEEE 754's binary128.
const (
	WideInteger Wide = iota
	WideLongDouble
	WideQuad
	WideLongDoubleComplex
	WideQuadComplex
	WideLongDoubleInt
)

// CombineWide sets dst[i] to a[i] and b[i] combined by a predefined operation that
// applies to them. It is set by the one package that has cgo.
var CombineWide func(kind Wide, op Handle, dst, a, b []byte)
