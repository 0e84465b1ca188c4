package safetensors

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

var le = binary.LittleEndian

type scaleFormat struct {
	bytes int
	widen func(b []byte) float32
}

var scaleFormats = map[string]scaleFormat{
	"F32":     {4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) }},
	"BF16":    {2, func(b []byte) float32 { return math.Float32frombits(uint32(le.Uint16(b)) << 16) }},
	"F16":     {2, func(b []byte) float32 { return dtype.HalfToFloat(le.Uint16(b)) }},
	"F8_E8M0": {1, powerOfTwo},
	"U8":      {1, powerOfTwo},
}

func powerOfTwo(b []byte) float32 { return float32(math.Ldexp(1, int(b[0])-127)) }

// blocks joins values and scales into blocks of FP8, MXFP4, NVFP4 or Q4_0 as they are read.
type blocks struct {
	dtype.Type
	values, scales io.ReaderAt
	scale          scaleFormat
	rows, cols     int    // of each matrix
	tile, grid     [2]int // the rows and columns under one scale, and of each matrix's scales
}

// blocksAtOnce bounds the memory of one read.
const blocksAtOnce = 4096

type buffers struct{ values, scales, blocks []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func resize(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

// ReadAt relies on a SectionReader to keep it within the tensor.
func (b *blocks) ReadAt(p []byte, offset int64) (int, error) {
	buf := bufferPool.Get().(*buffers)
	defer bufferPool.Put(buf)
	size := b.BlockBytes()
	for done := 0; done < len(p); {
		at := offset + int64(done)
		first, skip := int(at/int64(size)), int(at%int64(size))
		if err := b.read(buf, first, min(blocksAtOnce, (skip+len(p)-done+size-1)/size)); err != nil {
			return done, err
		}
		done += copy(p[done:], buf.blocks[skip:])
	}
	return len(p), nil
}

// firstScale returns the number of the first scale of a row, counting through
// all the matrices.
func (b *blocks) firstScale(row int) int {
	return (row/b.rows*b.grid[0] + row%b.rows/b.tile[0]) * b.grid[1]
}

// read fills buf.blocks with n blocks, in one read of values and one of scales.
func (b *blocks) read(buf *buffers, first, n int) error {
	perRow, perScale := b.cols/b.BlockSize(), b.tile[1]/b.BlockSize()
	firstRow, lastRow := first/perRow, (first+n-1)/perRow
	lo, hi := b.firstScale(firstRow), b.firstScale(lastRow)+b.grid[1]
	if firstRow == lastRow {
		lo, hi = lo+first%perRow/perScale, lo+(first+n-1)%perRow/perScale+1
	}
	size, valueBytes := b.BlockBytes(), b.BlockSize()/2
	if b.Type == dtype.FP8 {
		valueBytes = b.BlockSize()
	}
	buf.values, buf.scales = resize(buf.values, n*valueBytes), resize(buf.scales, (hi-lo)*b.scale.bytes)
	buf.blocks = resize(buf.blocks, n*size)
	if _, err := b.values.ReadAt(buf.values, int64(first)*int64(valueBytes)); err != nil {
		return err
	}
	if _, err := b.scales.ReadAt(buf.scales, int64(lo)*int64(b.scale.bytes)); err != nil {
		return err
	}
	dst, values := buf.blocks, buf.values
	for row, col := firstRow, first%perRow; len(dst) > 0; row, col = row+1, 0 {
		start := b.firstScale(row) - lo
		for ; col < perRow && len(dst) > 0; col++ {
			switch scale := buf.scales[(start+col/perScale)*b.scale.bytes:]; b.Type {
			case dtype.FP8:
				le.PutUint32(dst, math.Float32bits(b.scale.widen(scale)))
				copy(dst[4:size], values)
			case dtype.Q4_0:
				le.PutUint16(dst, dtype.FloatToHalf(b.scale.widen(scale)))
				pairNibbles(dst[2:], values)
			case dtype.NVFP4:
				copy(dst, scale[:4])
				for at := 0; at < valueBytes; at += 8 { // each 16 weights pair i with i+8
					le.PutUint64(dst[4+at:], nibblesToBytes(le.Uint32(values[at:]))|nibblesToBytes(le.Uint32(values[at+4:]))<<4)
				}
			default:
				dst[0] = scale[0]
				pairNibbles(dst[1:], values)
			}
			dst, values = dst[size:], values[valueBytes:]
		}
	}
	return nil
}

// pairNibbles takes 32 nibbles in order, and puts i and i+16 in byte i.
func pairNibbles(dst, src []byte) {
	low, high := le.Uint64(src), le.Uint64(src[8:])
	le.PutUint64(dst, nibblesToBytes(uint32(low))|nibblesToBytes(uint32(high))<<4)
	le.PutUint64(dst[8:], nibblesToBytes(uint32(low>>32))|nibblesToBytes(uint32(high>>32))<<4)
}

func nibblesToBytes(nibbles uint32) uint64 {
	b := uint64(nibbles)
	b = (b | b<<16) & 0x0000ffff0000ffff
	b = (b | b<<8) & 0x00ff00ff00ff00ff
	return (b | b<<4) & 0x0f0f0f0f0f0f0f0f
}
