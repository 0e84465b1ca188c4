package gguf

import (
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

const (
	defaultAlignment = 32
	maxAlignment     = 1 << 24
	maxDimensions    = 4
	maxWeights       = 1 << 40 // of one tensor
	maxOffset        = 1 << 60 // leaves room to add sizes without overflow
)

// parse reads the header of one file, or of one part.
func parse(r io.ReaderAt, size int64) (*File, error) {
	d := newDecoder(r, size)
	f, tensors := d.preamble()
	var offsets []int64
	for len(f.Tensors) < tensors && d.err == nil {
		f.Tensors = append(f.Tensors, d.tensor())
		offsets = append(offsets, int64(d.count("bytes before a tensor", maxOffset)))
	}
	if d.err != nil {
		return nil, d.err
	}
	if err := checkNames(f.Tensors); err != nil {
		return nil, err
	}
	if err := f.locate(r, size, d.offset, offsets); err != nil {
		return nil, err
	}
	return f, nil
}

// preamble reads up to the tensor directory, and returns its length.
func (d *decoder) preamble() (f *File, tensors int) {
	d.err = d.signature()
	tensors, keys := d.count("tensors", maxTensors), d.count("metadata keys", maxKeys)
	f = &File{metadata: d.metadata(keys)}
	f.metadataEnd = d.offset
	return f, tensors
}

func (d *decoder) signature() error {
	magic := string(d.take(4))
	switch {
	case d.err != nil:
		return d.err
	case magic == "lmgg", magic == "fmgg", magic == "tjgg":
		return errors.New("this is the GGML format that came before GGUF; download a GGUF file of the model")
	case magic == "PK\x03\x04":
		return errors.New("this is a zip archive or a PyTorch checkpoint, not GGUF; use a GGUF file or a folder of safetensors")
	case magic != "GGUF":
		return fmt.Errorf("not a GGUF file: it starts with %q; name a .gguf file or a Hugging Face model folder", magic)
	}
	switch version := d.uint32(); {
	case d.err != nil, version == 2, version == 3:
		return d.err
	case bits.ReverseBytes32(version) == 2, bits.ReverseBytes32(version) == 3:
		return errors.New("this GGUF file is big-endian; download the usual little-endian one")
	default:
		return fmt.Errorf("GGUF version %d is not supported, only 2 and 3; convert the model again", version)
	}
}

func (d *decoder) metadata(keys int) map[string]any {
	metadata := map[string]any{}
	for len(metadata) < keys && d.err == nil {
		key := d.name()
		if _, repeated := metadata[key]; repeated {
			d.damaged("the key %.80q comes twice", key)
		}
		metadata[key] = d.value()
	}
	return metadata
}

// tensor reads a directory entry up to its offset.
func (d *decoder) tensor() Tensor {
	t := Tensor{Name: d.name()}
	dimensions := d.uint32()
	if dimensions > maxDimensions {
		d.damaged("tensor %.80q has %d dimensions, and the limit is %d", t.Name, dimensions, maxDimensions)
		return t
	}
	room := uint64(maxWeights)
	for range dimensions {
		length := d.uint64()
		if length > room {
			d.damaged("tensor %.80q declares more than 2^40 weights", t.Name)
			return t
		}
		room /= max(length, 1)
		t.Shape = append(t.Shape, int(length))
	}
	if dimensions == 0 {
		t.Shape = []int{1}
	}
	t.Type = dtype.Type(d.uint32())
	if t.Type.Supported() && !t.Type.InGGUF() {
		d.damaged("tensor %.80q has type %d, which GGUF does not define", t.Name, uint32(t.Type))
	}
	if t.Type.Supported() && t.Shape[0]%t.Type.BlockSize() != 0 {
		d.damaged("tensor %.80q has rows of %d weights, which are not whole %v blocks", t.Name, t.Shape[0], t.Type)
	}
	return t
}

func checkNames(tensors []Tensor) error {
	seen := make(map[string]bool, len(tensors))
	for _, t := range tensors {
		if seen[t.Name] {
			return fmt.Errorf("tensor %.80q comes twice; the file is damaged, so download it again", t.Name)
		}
		seen[t.Name] = true
	}
	return nil
}

// locate gives each tensor its data. Offsets count from the first aligned byte
// after the header.
func (f *File) locate(r io.ReaderAt, size, headerEnd int64, offsets []int64) error {
	alignment, err := Optional(f.Int, "general.alignment", defaultAlignment)
	if err != nil {
		return err
	}
	if alignment < 1 || alignment > maxAlignment {
		return fmt.Errorf("general.alignment is %d; the file is damaged, so download it again", alignment)
	}
	start := (headerEnd + alignment - 1) / alignment * alignment

	var extents []modelfile.Extent
	for i := range f.Tensors {
		t := &f.Tensors[i]
		if offsets[i]%alignment != 0 {
			return fmt.Errorf("tensor %.80q is not aligned to %d bytes; the file is damaged, so download it again", t.Name, alignment)
		}
		const i32 = 26
		integers := t.Type == i32 && modelfile.ListsExperts(t.Name)
		if integers {
			t.Type = dtype.F32
		}
		if !t.Type.Supported() {
			continue
		}
		extent := modelfile.Extent{Name: t.Name, Offset: start + offsets[i], Size: int64(t.Type.RowBytes(t.Shape[0]))}
		for _, length := range t.Shape[1:] {
			extent.Size *= int64(length)
		}
		t.Data = io.NewSectionReader(r, extent.Offset, extent.Size)
		if integers {
			t.Data = modelfile.IntegersAsFloats(t.Data, 4)
		}
		extents = append(extents, extent)
	}
	return modelfile.CheckExtents(extents, size)
}
