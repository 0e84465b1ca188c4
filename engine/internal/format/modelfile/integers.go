package modelfile

import (
	"encoding/binary"
	"io"
	"math"
	"strings"
)

// ListsExperts reports whether a tensor is a table of each token's experts. No other may hold integers.
func ListsExperts(name string) bool { return strings.Contains(name, "tid2eid") }

// IntegersAsFloats returns little-endian integers of 4 or 8 bytes as float32s, which are exact up to 2²⁴.
func IntegersAsFloats(data *io.SectionReader, size int) *io.SectionReader {
	return io.NewSectionReader(integers{data, size}, 0, data.Size()/int64(size)*4)
}

type integers struct {
	data io.ReaderAt
	size int
}

// ReadAt relies on a SectionReader to keep it within the tensor.
func (r integers) ReadAt(p []byte, offset int64) (done int, err error) {
	const atOnce = 4096
	le, buf := binary.LittleEndian, make([]byte, atOnce*r.size)
	for done < len(p) {
		at := offset + int64(done)
		skip := int(at % 4)
		n := min(atOnce, (skip+len(p)-done+3)/4)
		if _, err := r.data.ReadAt(buf[:n*r.size], at/4*int64(r.size)); err != nil {
			return done, err
		}
		for i := range n {
			value := int64(int32(le.Uint32(buf[i*r.size:])))
			if r.size == 8 {
				value = int64(le.Uint64(buf[i*r.size:]))
			}
			le.PutUint32(buf[4*i:], math.Float32bits(float32(value)))
		}
		done += copy(p[done:], buf[skip:4*n])
	}
	return done, nil
}
