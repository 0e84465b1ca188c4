package cpu

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// CompressorBytes implements [backend.CompressingSizes].
func (Sizes) CompressorBytes(c *backend.Compressor) (inputs, entries int) {
	inputs, entries = pageTokens*inputType(c).RowBytes(2*c.Width()), pageTokens/c.Ratio*rowFormat(c.Cache, c.Dim).RowBytes()
	if c.ForIndex {
		entries = keyLayoutOf(c).pageBytes()
	}
	return inputs, wholeLines(entries)
}

func wholeLines(bytes int) int { return 64 * ceilDiv(bytes, 64) }

// inputType is that of the values and gates that wait for their group to end.
func inputType(c *backend.Compressor) dtype.Type {
	if c.Cache == dtype.F32 {
		return dtype.F32
	}
	return dtype.F16
}

// Compress makes entries from what the pages hold, so that no bit depends on where a prompt was cut.
func (d *Device) Compress(c *backend.Compressor, s backend.CompressedSpan, values, gates backend.Rows) {
	j := &d.compress
	*j = compressJob{d, c, s, host(values), host(gates)}
	d.pool.Run(values.N, grain(j.values), (*keepInputs)(j))
	d.pool.Run(c.Seen(s.Position+values.N-1)-c.Seen(s.Position-1), 1, j)
}

type compressJob struct {
	*Device
	*backend.Compressor
	backend.CompressedSpan
	values, gates rows
}

// inputsAt returns a position's values and then its gates.
func (j *compressJob) inputsAt(position int) []byte {
	size := inputType(j.Compressor).RowBytes(2 * j.Width())
	return bytesOf(j.Pages[position/pageTokens])[j.InputsOffset+position%pageTokens*size:][:size]
}

type keepInputs compressJob

func (j *keepInputs) Do(_, lo, hi int) {
	for t := lo; t < hi; t++ {
		stored := (*compressJob)(j).inputsAt(j.Position + t)
		for half, x := range [...][]float32{j.values.Row(t), j.gates.Row(t)} {
			if j.Cache == dtype.F32 {
				copy(offheap.As[float32](stored)[half*len(x):], x)
			} else {
				j.kernels.ToHalf(offheap.As[uint16](stored)[half*len(x):], x)
			}
		}
	}
}

func (j *compressJob) Do(worker, lo, hi int) {
	room := padded(j.Dim) + 2*j.Dim + 2*j.Groups()*j.Ratio*j.Dim
	work := j.workspace(worker, room+keyScratch(j.Dim))
	entry := work[:j.Dim]
	for i := lo; i < hi; i++ {
		number := j.Seen(j.Position-1) + i
		j.average(entry, work[padded(j.Dim):room], number)
		j.normalise(entry, entry, floatsOf(j.Norm), j.Epsilon)
		turnEndTo(entry, j.Rope, number*j.Ratio)
		if j.ForIndex {
			j.placeIndexKey(j.Compressor, j.Kept, number, entry, work[room:])
		} else {
			rowFormat(j.Cache, j.Dim).Encode(entryRow(j.Compressor, j.Kept, number), entry, nil)
		}
	}
}

// entryRow returns the page from an entry on.
func entryRow(c *backend.Compressor, pages []backend.Buffer, number int) []byte {
	position := number * c.Ratio
	return bytesOf(pages[position/pageTokens])[c.EntryOffset+position%pageTokens/c.Ratio*rowFormat(c.Cache, c.Dim).RowBytes():]
}

// average sets an entry to the weighted mean of its positions.
func (j *compressJob) average(entry, work []float32, number int) {
	dim, end := j.Dim, (number+1)*j.Ratio
	first := max(0, end-j.Groups()*j.Ratio)
	largest, total, inputs := work[:dim], work[dim:2*dim], work[2*dim:]
	inputsOf := func(position int) (values, gates []float32) {
		both := inputs[(position-first)*2*dim:]
		return both[:dim], both[dim : 2*dim]
	}
	for d := range largest {
		largest[d], total[d], entry[d] = -math.MaxFloat32, 0, 0
	}
	for position := first; position < end; position++ {
		column := (j.Groups() - 1 - number + position/j.Ratio) * dim
		values, gates := inputsOf(position)
		j.readInputs(values, position, column)
		j.readInputs(gates, position, j.Width()+column)
		j.kernels.ScaleAdd(gates, floatsOf(j.Biases)[position%j.Ratio*j.Width()+column:], 1)
		for d, gate := range gates {
			largest[d] = max(largest[d], gate)
		}
	}
	scale(largest, -1)
	for position := first; position < end; position++ {
		values, gates := inputsOf(position)
		j.kernels.ScaleAdd(gates, largest, 1)
		j.kernels.Exp(gates, 0)
		j.kernels.ScaleAdd(total, gates, 1)
		j.kernels.Weigh(values, values, gates, 1)
		j.kernels.ScaleAdd(entry, values, 1)
	}
	for d := range entry {
		entry[d] /= total[d]
	}
}

func (j *compressJob) readInputs(dst []float32, position, column int) {
	if j.Cache == dtype.F32 {
		copy(dst, offheap.As[float32](j.inputsAt(position))[column:])
		return
	}
	for i, half := range offheap.As[uint16](j.inputsAt(position))[column:][:len(dst)] {
		dst[i] = dtype.HalfToFloat(half)
	}
}

// turnEndTo rotates the last pairs of x to a position that need not be in the batch.
func turnEndTo(x []float32, r backend.Rope, position int) {
	end := x[len(x)-2*len(r.Freqs):]
	for i, freq := range r.Freqs {
		sin, cos := math.Sincos(float64(position) * freq)
		turnPair(end[2*i:], float32(cos*r.Magnitude), float32(sin*r.Magnitude))
	}
}

// turnEnd rotates the last pairs of x for a token of the batch, or back if way is -1.
func turnEnd(x []float32, r *backend.Rotation, token int, way float32) {
	pairs := len(r.Freqs)
	end, sin := x[len(x)-2*pairs:], r.Sin[token*pairs:]
	for i, cos := range r.Cos[token*pairs:][:pairs] {
		turnPair(end[2*i:], cos, way*sin[i])
	}
}

func turnPair(x []float32, cos, sin float32) { x[0], x[1] = x[0]*cos-x[1]*sin, x[0]*sin+x[1]*cos }
