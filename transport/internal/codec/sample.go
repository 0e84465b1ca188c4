package codec

import (
	"math"

	"github.com/klauspost/compress/s2"

	"github.com/goclust/goclust/internal/messaging/frame"
)

const (
	// The sample is a few stretches from all over a record.
	stretches   = 8
	stretchSize = 8 * frame.Block
	sampleSize  = stretches * stretchSize

	// MinRecord is the least that Choose takes. Less would not repay its tables.
	MinRecord = 2 * sampleSize

	// worthwhile is the most that a sample may keep of its size.
	worthwhile = 0.93
)

// Choose returns the method that suits a record, or Raw if none would gain much.
// It considers Repeats only if dictionary is set.
func Choose(record []byte, dictionary bool) Method {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	sample, step := s.planes[:0], len(record)/stretches&^(frame.Block-1)
	for i := range stretches {
		sample = append(sample, record[i*step:][:stretchSize]...)
	}
	repeats, planes := 1.0, s.planesShare(sample)
	if dictionary {
		repeats = float64(len(s2.Encode(s.planes[sampleSize:], sample))) / sampleSize //nolint:staticcheck // s2 is the wire format
	}
	switch {
	case min(repeats, planes) > worthwhile:
		return Raw
	case repeats < 1.25*planes && repeats < worthwhile: // it is faster, and does better on the whole than on a sample
		return Repeats
	}
	return Planes
}

const perPlane = sampleSize / planeCount

// bitsFor[n] is what a Huffman code spends on a value that occurs n times in a
// plane of the sample. It cannot spend less than a bit a time, unless there is no
// other value. The added term makes up for the order that a small sample feigns.
var bitsFor = func() (bits [perPlane + 1]float32) {
	for n := 1.0; n < perPlane; n++ {
		bits[int(n)] = float32(n*max(math.Log2(perPlane/n), 1) + 0.5/math.Ln2)
	}
	return bits
}()

// planesShare estimates what share of its size a sample keeps as Planes.
func (s *scratch) planesShare(sample []byte) float64 {
	clear(s.counts[:])
	for i, b := range sample {
		s.counts[i%planeCount][b]++
	}
	var bits float32
	for i := range s.counts {
		for _, n := range &s.counts[i] {
			bits += bitsFor[n]
		}
	}
	return float64(bits) / (8 * sampleSize)
}
