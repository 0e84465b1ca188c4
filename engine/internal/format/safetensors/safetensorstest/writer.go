// Package safetensorstest encodes safetensors files for tests. It checks
// nothing, so that it can make broken ones too.
package safetensorstest

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// Tensor is a directory entry and its data.
type Tensor struct {
	Name, DType string
	Shape       []int // the length of a row comes last
	Data        []byte
}

// Bytes encodes a file that holds the tensors.
func Bytes(tensors ...Tensor) []byte {
	header := `{"__metadata__":{"format":"pt"}`
	var data []byte
	for _, t := range tensors {
		shape := strings.ReplaceAll(fmt.Sprint(t.Shape), " ", ",")
		header += fmt.Sprintf(`,%q:{"dtype":%q,"shape":%s,"data_offsets":[%d,%d]}`, t.Name, t.DType, shape, len(data), len(data)+len(t.Data))
		data = append(data, t.Data...)
	}
	return Frame(header+"}", data)
}

// Frame encodes a file from the JSON of its header and its data.
func Frame(header string, data []byte) []byte {
	header += strings.Repeat(" ", -len(header)&7)
	file := binary.LittleEndian.AppendUint64(nil, uint64(len(header)))
	return append(append(file, header...), data...)
}
