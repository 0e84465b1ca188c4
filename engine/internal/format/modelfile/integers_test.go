package modelfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"testing"
	"testing/iotest"
)

func TestIntegersReadAsFloatsFromAnyByte(t *testing.T) {
	le := binary.LittleEndian
	for _, size := range []int{4, 8} {
		var stored, want []byte
		for n := int64(-2); n < 4200; n++ {
			stored = append(stored, le.AppendUint64(nil, uint64(n*1001))[:size]...)
			want = le.AppendUint32(want, math.Float32bits(float32(n*1001)))
		}
		floats := IntegersAsFloats(io.NewSectionReader(bytes.NewReader(stored), 0, int64(len(stored))), size)
		got := make([]byte, len(want)-3)
		if _, err := floats.ReadAt(got, 3); err != nil || !bytes.Equal(got, want[3:]) || floats.Size() != int64(len(want)) {
			t.Errorf("integers of %d bytes are misread: %v", size, err)
		}
		if err := iotest.TestReader(io.NewSectionReader(floats, 0, 40), want[:40]); err != nil {
			t.Error(err)
		}
	}
}
