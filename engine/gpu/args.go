package gpu

import "github.com/goclust/goclust/engine/internal/backend"

// These are laid out as the structs in kernels/*.cu, which say what the fields mean.

// An address lies in the GPU's memory.
type address uint64

type rowsArg struct {
	data          address
	width, stride int32
}

func rowsOf(r backend.Rows) rowsArg {
	return rowsArg{address(r.At), int32(r.Width), int32(backend.Stride(r.Width))}
}

type quantisedArg struct{ bytes, scales address }

type quantiseArg struct {
	to quantisedArg
	x  rowsArg
}

type normArg struct {
	dst, x          rowsArg
	addend, weights address
	to              quantisedArg
	size            int32
	epsilon         float32
}

type action int32

const (
	copyRows action = iota
	addRows
	clearRows
	capRows
	gatherRows
	scatterRows
)

type eachArg struct {
	dst, x rowsArg
	picks  address
	action action
	limit  float32
}

type pickArg struct {
	row    int32
	weight float32
}

type matrixArg struct {
	low, high, factors, halves address
	rows, units, typ, _        int32
}

type packArg struct {
	m             matrixArg
	blocks        address
	first, count  uint32
	blockBytes, _ int32
}

type activation int32

const (
	none activation = iota
	silu
	gelu
)

type productArg struct {
	m   matrixArg
	dst rowsArg
}

type vectorsArg struct {
	products   [3]productArg
	x          rowsArg
	q          quantisedArg
	blocks     [2]int32
	activation activation
	paired     int32
}

type tilesArg struct {
	p          productArg
	x          rowsArg
	q          quantisedArg
	tokens     int32
	activation activation
}

type layerArg struct {
	span, angles                                address
	offset                                      uint64
	headBytes, typ, dim, headDim, pairs, halves int32
}

type storeArg struct {
	l    layerArg
	k, v rowsArg
}

type attendArg struct {
	l                                                      layerArg
	dst, q                                                 rowsArg
	partial                                                address
	skipped, tokens, heads, group, lacking, window, shares int32
	scale, cap                                             float32
	_                                                      int32
}
