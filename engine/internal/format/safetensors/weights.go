package safetensors

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// A Weight is a tensor as rows of blocks, with its scales in them if it has any.
type Weight struct {
	Name  string // as in the model before it was quantised
	Type  dtype.Type
	Shape []int // the length of a row comes last
	// Transposed says that the last two dimensions have changed places since the
	// model was quantised, as those of gpt-oss's experts have. A row is then the
	// weights of one output, as in a linear layer.
	Transposed bool
	Data       *io.SectionReader
}

// activationScales are for processors that round activations or caches to FP8.
var activationScales = []string{".input_scale", ".input_global_scale", ".activation_scale", "_activation_scale", ".q_scale", ".k_scale", ".v_scale", ".kv_scale"}

// FactorSuffix follows the name of an NVFP4 matrix in that of a factor for all its weights.
// That factor stays a tensor of its own.
const FactorSuffix = "_scale_2"

// isFromModelOpt recognises its files. The earlier ones say nothing of it in config.json.
func (f *File) isFromModelOpt() bool {
	return slices.ContainsFunc(f.Tensors, func(t Tensor) bool {
		return strings.HasSuffix(t.Name, ".weight"+FactorSuffix) || strings.HasSuffix(t.Name, ".input_scale")
	})
}

// Weights returns the file's tensors, each quantised one joined to its scales.
// It leaves out those whose names in the file skip reports, if that is not nil.
func (f *File) Weights(q Quantisation, skip func(name string) bool) ([]Weight, error) {
	if q.method == "" && f.isFromModelOpt() {
		q.method = modelOpt
	}
	rest := make(map[string]Tensor, len(f.Tensors))
	for _, t := range f.Tensors {
		forActivations := slices.ContainsFunc(activationScales, func(suffix string) bool { return strings.HasSuffix(t.Name, suffix) })
		if (skip == nil || !skip(t.Name)) && (q.method == "" || !forActivations) {
			rest[t.Name] = t
		}
	}
	// Which tensors are scales is known only once all the others have claimed theirs.
	joined := map[string]Weight{}
	for _, t := range f.Tensors {
		if _, ok := rest[t.Name]; !ok || q.method == "" {
			continue
		}
		w, err := q.join(t, rest)
		if err != nil {
			return nil, fmt.Errorf("tensor %.80q %w", t.Name, err)
		}
		if w.Data != nil {
			joined[t.Name] = w
		}
	}
	var weights []Weight
	seen := map[string]bool{}
	for _, t := range f.Tensors {
		if _, ok := rest[t.Name]; !ok {
			continue
		}
		w, ok := joined[t.Name]
		if !ok {
			w, ok = t.plain()
		}
		if !ok {
			return nil, fmt.Errorf("tensor %.80q is stored as %.20q, which is not supported; %s", t.Name, t.DType, otherModel)
		}
		if seen[w.Name] {
			return nil, fmt.Errorf("tensor %.80q is there both quantised and not; download the model again", w.Name)
		}
		seen[w.Name] = true
		weights = append(weights, w)
	}
	return weights, nil
}

var integerBytes = map[string]int{"I32": 4, "I64": 8}

// plain returns a tensor that has no scales, if it can be decoded.
func (t Tensor) plain() (w Weight, ok bool) {
	w = Weight{Name: t.Name, Shape: t.Shape, Data: t.Data}
	if size := integerBytes[t.DType]; size > 0 && modelfile.ListsExperts(t.Name) {
		w.Type, w.Data = dtype.F32, modelfile.IntegersAsFloats(t.Data, size)
		return w, t.Data.Size() == int64(size*product(t.Shape))
	}
	w.Type, ok = t.Type()
	return w, ok
}

// join returns the weight whose values t holds, and takes its scales from rest.
// It returns no data if t is of another kind.
func (q Quantisation) join(t Tensor, rest map[string]Tensor) (Weight, error) {
	w := Weight{Name: t.Name, Type: dtype.MXFP4, Shape: slices.Clone(t.Shape)}
	last := len(t.Shape) - 1
	var scaleNames []string
	stem, isWeight := strings.CutSuffix(t.Name, ".weight")
	switch {
	case strings.HasSuffix(t.Name, ".weight_scale"): // NVFP4's are FP8
		return Weight{}, nil
	case t.DType == "F8_E4M3" && last >= 1:
		w.Type, scaleNames = dtype.FP8, []string{t.Name + "_scale_inv", t.Name + "_scale", stem + ".scale"}
	case t.DType == "I8" && last >= 1 && isWeight && q.method == "fp8": // the experts of DeepSeek V4
		w.Shape[last] *= 2
		scaleNames = []string{stem + ".scale", t.Name + "_scale_inv"}
	case t.DType == "U8" && last == 1 && isWeight: // also under the method fp8, in NVIDIA's DeepSeek V4
		if factor, ok := rest[t.Name+FactorSuffix]; !ok || product(factor.Shape) != 1 {
			return Weight{}, fmt.Errorf("has not one factor for all its weights, which is not supported; %s", otherModel)
		}
		w.Type, scaleNames = dtype.NVFP4, []string{t.Name + "_scale"}
		w.Shape[last] *= 2
	case t.DType == "U8" && last >= 1 && strings.HasSuffix(t.Name, "_packed"):
		w.Name = strings.TrimSuffix(t.Name, "_packed")
		w.Shape[last] *= 2
		scaleNames = []string{w.Name + "_scale"}
	case t.DType == "I32" && last >= 1 && strings.HasSuffix(t.Name, "_packed") && q.integers:
		w.Name, w.Type = strings.TrimSuffix(t.Name, "_packed"), dtype.Q4_0
		w.Shape[last] *= 8
		scaleNames = []string{w.Name + "_scale"}
		delete(rest, w.Name+"_shape") // rows of whole blocks have no padding
	case t.DType == "U8" && last >= 2 && t.Shape[last] == 16 && strings.HasSuffix(t.Name, "_blocks"):
		w.Name, w.Shape, w.Transposed = strings.TrimSuffix(t.Name, "_blocks"), w.Shape[:last], true
		w.Shape[last-1] *= 32
		scaleNames = []string{w.Name + "_scales"}
	default:
		return Weight{}, nil
	}
	for _, name := range scaleNames {
		if scales, ok := rest[name]; ok {
			delete(rest, name)
			var err error
			w.Data, err = q.newBlocks(w, t, scales)
			return w, err
		}
	}
	return Weight{}, fmt.Errorf("has no scales, which would be %.100q; download the model again", scaleNames[0])
}

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// newBlocks checks that values and scales fit the weight, and returns its data.
func (q Quantisation) newBlocks(w Weight, values, scales Tensor) (*io.SectionReader, error) {
	last := len(w.Shape) - 1
	b := &blocks{Type: w.Type, values: values.Data, scales: scales.Data, rows: w.Shape[last-1], cols: w.Shape[last]}
	b.scale = scaleFormats[scales.DType]
	if w.Type == dtype.NVFP4 {
		b.scale, scales.Shape = nvfp4Scales(scales)
	}
	valueBytes := product(values.Shape)
	if w.Type == dtype.Q4_0 {
		valueBytes *= 4
	}
	switch {
	case b.scale.bytes == 0 || w.Type == dtype.MXFP4 && b.scale.bytes != 1:
		return nil, fmt.Errorf("has scales stored as %.20q, which is not supported; %s", scales.DType, otherModel)
	case product(w.Shape) == 0 || values.Data.Size() != int64(valueBytes) || scales.Data.Size() != int64(product(scales.Shape)*b.scale.bytes):
		return nil, fmt.Errorf("is empty, or it or its scales have not the size of the shapes %v and %v; download the model again", values.Shape, scales.Shape)
	case b.cols%w.Type.BlockSize() != 0:
		return nil, fmt.Errorf("has rows of %d weights, and %v needs a multiple of %d; use the model before it was quantised", b.cols, w.Type, w.Type.BlockSize())
	}
	if !b.findTile(w.Shape, scales.Shape, q.tiles) {
		return nil, fmt.Errorf("of shape %v has scales of shape %v, which is not supported; %s", w.Shape, scales.Shape, otherModel)
	}
	return io.NewSectionReader(b, 0, int64(w.Type.RowBytes(product(w.Shape)))), nil
}

// nvfp4Scales takes the four scales of a block as one. It returns no format for other scales.
func nvfp4Scales(scales Tensor) (scaleFormat, []int) {
	if scales.DType != "F8_E4M3" || len(scales.Shape) != 2 {
		return scaleFormat{}, nil
	}
	return scaleFormat{bytes: 4}, []int{scales.Shape[0], scales.Shape[1] / 4}
}

// findTile works out how many rows and columns share a scale. Only a size that the
// config states may leave part of a tile at the edge.
func (b *blocks) findTile(shape, grid []int, stated [][2]int) bool {
	matrices := len(shape) - 2
	switch {
	case product(grid) == 1:
		b.rows, grid = product(shape)/b.cols, []int{1, 1}
	case len(grid) == len(shape) && slices.Equal(grid[:matrices], shape[:matrices]):
		grid = grid[matrices:]
	default:
		return false
	}
	if product(grid) == 0 {
		return false
	}
	b.grid, b.tile = [2]int(grid), [2]int{b.rows / grid[0], b.cols / grid[1]}
	fits := b.rows%grid[0] == 0 && b.cols%grid[1] == 0
	if b.Type == dtype.MXFP4 || b.Type == dtype.NVFP4 {
		return fits && b.tile == [2]int{1, b.BlockSize()}
	}
	for _, tile := range stated {
		if b.grid == [2]int{(b.rows + tile[0] - 1) / tile[0], (b.cols + tile[1] - 1) / tile[1]} {
			b.tile, fits = tile, true
		}
	}
	return fits && b.tile[1]%b.BlockSize() == 0
}
