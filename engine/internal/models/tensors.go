package models

import (
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// inFile returns the one of a tensor's names that this file uses.
func (d *decoder) inFile(n nn.Name) string {
	if d.GGUF != nil {
		return n.GGUF
	}
	return n.Folder
}

func (d *decoder) hasTensor(n nn.Name) bool {
	_, ok := d.Checkpoint.Shape(d.inFile(n))
	return ok
}

// sortTensors leaves out those that text never meets, and gives those of a nested
// text model the names that they would have by themselves.
func (d *decoder) sortTensors() error {
	f := d.family
	split := func(name string) (part, rest string) {
		part, rest, _ = strings.Cut(strings.TrimPrefix(name, "model."), ".")
		return part, rest
	}
	d.fail(d.List(func(name string) bool {
		part, _ := split(name)
		return slices.Contains(f.beside, part) || d.GGUF == nil && f.readsItself != nil && f.readsItself(name) ||
			strings.HasSuffix(name, ".rotary_emb.inv_freq") || // old transformers saved this, and computes it again
			strings.HasSuffix(name, "embeddings.position_ids") || // likewise
			d.GGUF != nil && strings.HasSuffix(name, ".input_scale") // for GPUs that round their activations to four bits
	}))
	d.asked["quantization_config"] = true
	for _, name := range d.Unclaimed() {
		switch part, rest := split(name); {
		case f.beside == nil || part != "language_model":
		case rest == nn.OutputName.Folder:
			d.fail(d.Rename(name, rest))
		default:
			d.fail(d.Rename(name, "model."+strings.TrimPrefix(rest, "model.")))
		}
	}
	return d.err
}

// A part is some rows of a tensor that holds several matrices.
type part struct {
	name nn.Name
	rows int
}

// unfuse takes apart a tensor that each layer has.
func (d *decoder) unfuse(layers int, fused nn.Name, parts ...part) {
	for layer := range layers {
		var pieces []checkpoint.Piece
		rows := 0
		for _, p := range parts {
			pieces = append(pieces, checkpoint.Piece{Name: d.inFile(p.name.InLayer(layer)), Rows: p.rows})
			rows += p.rows
		}
		d.fail(d.Divide(d.inFile(fused.InLayer(layer)), []int{rows, d.Width}, pieces...))
	}
}

// renameGGUF is for a tensor of each layer that converters name differently.
func (d *decoder) renameGGUF(layers int, name, to string) {
	for layer := range layers {
		d.fail(d.Rename(nn.Name{GGUF: name}.InLayer(layer).GGUF, nn.Name{GGUF: to}.InLayer(layer).GGUF))
	}
}

// renameAll replaces parts of the tensors' names. It takes pairs, as [strings.NewReplacer] does.
func (d *decoder) renameAll(oldNew ...string) {
	replacer := strings.NewReplacer(oldNew...)
	for _, name := range d.Unclaimed() {
		d.fail(d.Rename(name, replacer.Replace(name)))
	}
}

// shapeInAnyLayer returns that of a tensor of a GGUF file, or nil if no layer has it.
func (d *decoder) shapeInAnyLayer(name string) []int {
	for layer := range d.layerCount() {
		if shape, ok := d.Checkpoint.Shape(nn.Name{GGUF: name}.InLayer(layer).GGUF); ok {
			return shape
		}
	}
	return nil
}

// skipLayersFrom leaves out the layers that a file has after the model's own.
func (d *decoder) skipLayersFrom(first, end int) {
	for _, name := range d.Unclaimed() {
		number, _, _ := strings.Cut(strings.TrimPrefix(name, d.inFile(nn.Name{GGUF: "blk.", Folder: "model.layers."})), ".")
		if layer, err := strconv.Atoi(number); err == nil && first <= layer && layer < end {
			d.Skip(name)
		}
	}
}
