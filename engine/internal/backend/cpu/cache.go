package cpu

import (
	"encoding/binary"
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// A page of the cache is laid out as panels, so that attention is two products
// by the kernels for weights: a panel of keys is 16 positions by a head's
// dimensions, and a panel of values is 16 dimensions by the page's positions.
//
// Q8_0 values have their scales across the rows of such a panel. They are kept
// as a block for each position, and widened to two float panels when read.

const (
	pageTokens = backend.PageTokens
	q8Size     = 32 // numbers in a block of Q8_0
	q8Bytes    = 34
)

// PageBytes implements [backend.Sizes].
func (Sizes) PageBytes(a *backend.Attention) int { return 2 * a.KVHeads.Len() * a.HeadBytes() }

// headOf returns one head's part of a page.
func headOf(a *backend.Attention, page backend.Buffer, head int) (keys, values []byte) {
	n := a.HeadBytes()
	both := bytesOf(page)[a.Offset+2*head*n:]
	return both[:n], both[n : 2*n]
}

// Store implements [backend.Device].
func (d *Device) Store(a *backend.Attention, s backend.Span, k, v backend.Rows) {
	d.store = storeJob{d, a, s, host(k), host(v)}
	d.pool.Run(k.N, panel.Rows, &d.store)
}

type storeJob struct {
	*Device
	*backend.Attention
	backend.Span
	k, v rows
}

func (j *storeJob) Do(worker, lo, hi int) {
	dim := j.CachedDim()
	work := j.workspace(worker, 3*dim)
	both, rounded := work[:2*dim], work[2*dim:] // a key and a value
	clear(both)
	for t := lo; t < hi; t++ {
		position := j.Position + t
		for head := range j.KVHeads.Len() {
			rotate(j.Rotation, both[:j.HeadDim], j.k.Row(t)[head*j.HeadDim:], j.Row+t, 1)
			copy(both[dim:], j.v.Row(t)[head*j.HeadDim:][:j.HeadDim])
			j.containOverflow(both[:dim], both[dim:], j.Cache)
			keys, values := headOf(j.Attention, j.Pages[position/pageTokens], head)
			switch j.Cache {
			case dtype.F32:
				placeFloats(keys, values, both, position%pageTokens)
			case dtype.F16:
				j.kernels.ToHalf(offheap.As[uint16](rounded), both)
				placeFloats(keys, values, offheap.As[uint16](rounded), position%pageTokens)
			default:
				j.kernels.Quantise(panel.Small, offheap.As[byte](rounded), both)
				placeBlocks(keys, values, offheap.As[byte](rounded), dim/q8Size, position%pageTokens)
			}
		}
	}
}

func placeFloats[T uint16 | float32](keyPage, valuePage []byte, both []T, position int) {
	key, value := both[:len(both)/2], both[len(both)/2:]
	placeKey(keyPage, key, position)
	values := offheap.As[T](valuePage)[position*panel.Rows:]
	for i := 0; i < len(value); i += panel.Rows {
		copy(values[i*pageTokens:][:panel.Rows], value[i:])
	}
}

func placeKey[T uint16 | float32](page []byte, key []T, position int) {
	keys := offheap.As[T](page)[position/panel.Rows*len(key)*panel.Rows+position%panel.Rows:]
	for i, x := range key {
		keys[i*panel.Rows] = x
	}
}

var q8Format = panel.Of(dtype.Q8_0)

// placeBlocks takes a key and a value as quantised activations.
func placeBlocks(keyPage, valuePage, both []byte, blocks, position int) {
	placeKeyBlocks(keyPage, both, blocks, position)
	for b := range blocks {
		value, to := both[(blocks+b)*panel.Small.InputBytes():], valuePage[(b*pageTokens+position)*q8Bytes:]
		binary.LittleEndian.PutUint16(to, halfScale(value))
		copy(to[2:], value[:q8Size])
	}
}

func placeKeyBlocks(page, key []byte, blocks, position int) {
	le, row := binary.LittleEndian, position%panel.Rows
	for b := range blocks {
		block, to := key[b*panel.Small.InputBytes():], page[(position/panel.Rows*blocks+b)*q8Format.BlockBytes():]
		for w := range q8Format.Words {
			le.PutUint32(to[q8Format.WordOffset(w)+4*row:], le.Uint32(block[4*w:]))
		}
		le.PutUint16(to[q8Format.HalfOffset(0)+2*row:], halfScale(block))
	}
}

func halfScale(block []byte) uint16 {
	return dtype.FloatToHalf(math.Float32frombits(binary.LittleEndian.Uint32(block[panel.SmallScale:])))
}
