package checkpoint

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
)

// TableName is that of a tensor so large that nothing may read all of it. It is no
// rank's [Part], and is never quantised. Rank 0 reads rows of it from its own files.
const TableName = "ngram_embd.weight"

// stray returns the tensor of a folder whose name has an ending, even if List has left it out.
func (c *Checkpoint) stray(ending string) (safetensors.Tensor, bool) {
	if f, ok := c.files.(*safetensors.File); ok {
		if i := slices.IndexFunc(f.Tensors, func(t safetensors.Tensor) bool { return strings.HasSuffix(t.Name, ending) }); i >= 0 {
			return f.Tensors[i], true
		}
	}
	return safetensors.Tensor{}, false
}

// Integers returns the n numbers of a folder's tensor whose name has an ending, or nil if there is none.
func (c *Checkpoint) Integers(ending string, n int) ([]int64, error) {
	t, ok := c.stray(ending)
	if !ok {
		return nil, nil
	}
	if t.DType != "I64" || t.Data.Size() != int64(8*n) {
		return nil, Damaged("tensor %.100q is not %d integers of 64 bits", t.Name, n)
	}
	values := make([]int64, n)
	if err := binary.Read(io.NewSectionReader(t.Data.Outer()), binary.LittleEndian, values); err != nil {
		return nil, fmt.Errorf("reading tensor %.100q: %w", t.Name, err)
	}
	return values, nil
}

// OfferTable makes a folder's table ready to be claimed under a name. It is the weight
// of a module whose name has an ending, or else those of that module's shards.
func (c *Checkpoint) OfferTable(ending, name string) error {
	parts := c.shardsOf(ending)
	if len(parts) == 0 {
		return nil
	}
	first, table := parts[0], &shards{}
	encoding, known := first.Type()
	inFP8 := first.DType == "F8_E4M3"
	if !known && !inFP8 {
		return fmt.Errorf("tensor %.100q is stored as %.20q, which is not supported; use the model in BF16 or FP8, or a GGUF file", first.Name, first.DType)
	}
	rows := 0
	for _, t := range parts {
		if t.DType != first.DType || len(t.Shape) != 2 || t.Shape[1] != first.Shape[1] || inFP8 && t.Data.Size() != int64(t.Shape[0])*int64(t.Shape[1]) {
			return Damaged("tensor %.100q is unlike the other shards of its table", t.Name)
		}
		rows += t.Shape[0]
		table.add(t.Data)
	}
	data := io.NewSectionReader(table, 0, table.ends[len(parts)-1])
	scale, scaled := c.stray(ending + ".weight_scale")
	if scaled != inFP8 {
		return Damaged("the table of tensor %.100q should have a weight_scale just if it is in FP8", first.Name)
	}
	if inFP8 {
		factor, err := onlyNumber(scale)
		if err != nil {
			return err
		}
		encoding, data = dtype.F32, io.NewSectionReader(scaledFP8{data, factor}, 0, 4*data.Size())
	}
	return c.offer(name, stored{encoding: encoding, shape: []int{rows, first.Shape[1]}, data: data})
}

func (c *Checkpoint) shardsOf(ending string) (parts []safetensors.Tensor) {
	f, ok := c.files.(*safetensors.File)
	if !ok {
		return nil
	}
	byRest := map[string]safetensors.Tensor{}
	for _, t := range f.Tensors {
		if _, rest, ok := strings.Cut(t.Name, ending+"."); ok {
			byRest[rest] = t
		}
	}
	if whole, ok := byRest["weight"]; ok {
		return append(parts, whole)
	}
	for {
		t, ok := byRest[fmt.Sprintf("shard_%d.weight", len(parts))]
		if !ok {
			return parts
		}
		parts = append(parts, t)
	}
}

func onlyNumber(t safetensors.Tensor) (float32, error) {
	encoding, ok := t.Type()
	if !ok || len(squeezed(t.Shape)) > 0 {
		return 0, Damaged("tensor %.100q is not one number", t.Name)
	}
	values, err := Tensor{Name: t.Name, Type: encoding, Rows: 1, Cols: 1, Data: t.Data}.Floats()
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// shards reads some tensors as one. A SectionReader keeps it within them.
type shards struct {
	parts []*io.SectionReader
	ends  []int64
}

func (s *shards) add(part *io.SectionReader) {
	end := part.Size()
	if len(s.ends) > 0 {
		end += s.ends[len(s.ends)-1]
	}
	s.parts, s.ends = append(s.parts, part), append(s.ends, end)
}

func (s *shards) find(offset int64) (part *io.SectionReader, within int64) {
	i, _ := slices.BinarySearch(s.ends, offset+1)
	return s.parts[i], offset - s.ends[i] + s.parts[i].Size()
}

func (s *shards) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		part, within := s.find(offset + int64(n))
		var got int
		got, err = part.ReadAt(p[n:][:min(int64(len(p)-n), part.Size()-within)], within)
		n += got
	}
	return n, err
}

func (s *shards) WillRead(offset, size int64) {
	part, within := s.find(offset)
	modelfile.WillRead(part, within, min(size, part.Size()-within))
}

// scaledFP8 reads bytes of E4M3 as float32s.
type scaledFP8 struct {
	data   io.ReaderAt
	factor float32
}

func (s scaledFP8) ReadAt(p []byte, offset int64) (int, error) {
	skip := int(offset % 4)
	stored := p[len(p)-min(len(p), (skip+len(p)+3)/4):] // each is used before it is overwritten
	if _, err := s.data.ReadAt(stored, offset/4); err != nil {
		return 0, err
	}
	var float [4]byte
	for n, i := 0, 0; n < len(p); i, skip = i+1, 0 {
		binary.LittleEndian.PutUint32(float[:], math.Float32bits(s.factor*dtype.E4M3ToFloat(stored[i])))
		n += copy(p[n:], float[skip:])
	}
	return len(p), nil
}

func (s scaledFP8) WillRead(offset, size int64) { modelfile.WillRead(s.data, offset/4, (size+3)/4) }
