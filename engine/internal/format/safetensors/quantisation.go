package safetensors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

const otherModel = "use a BF16, FP8 or MXFP4 model, or a GGUF file"

// modelOpt is the method of NVIDIA's Model Optimizer.
const modelOpt = "modelopt"

// Quantisation is how a folder's weights are quantised. The zero value means
// that they are not.
type Quantisation struct {
	method   string
	integers bool     // those that are packed into words have 4 bits
	tiles    [][2]int // the rows and columns that may share a scale
}

// quantisationConfig is the "quantization_config" of config.json.
type quantisationConfig struct {
	Method string `json:"quant_method"`

	// The keys of the method fp8.
	Floats string `json:"fmt"`
	Tile   []int  `json:"weight_block_size"`

	Algorithm string `json:"quant_algo"` // of ModelOpt

	// The keys of compressed-tensors.
	Format     string                                   `json:"format"`
	Groups     map[string]struct{ Weights *weightArgs } `json:"config_groups"`
	Sparsity   struct{ Format string }                  `json:"sparsity_config"`
	Transforms map[string]any                           `json:"transform_config"`
}

type weightArgs struct {
	Type      string `json:"type"`
	Bits      int    `json:"num_bits"`
	Symmetric *bool  `json:"symmetric"`
	GroupSize int    `json:"group_size"`
	Tile      []int  `json:"block_structure"`
	Order     any    `json:"actorder"`
}

// ParseQuantisation reads the "quantization_config" of config.json, which may be
// empty or null. It refuses what [File.Weights] cannot read, so that nobody need
// download that.
func ParseQuantisation(config json.RawMessage) (Quantisation, error) {
	if len(config) == 0 {
		return Quantisation{}, nil
	}
	var c *quantisationConfig
	if err := json.Unmarshal(config, &c); err != nil {
		var other struct {
			Method string `json:"quant_method"`
		}
		// Another method may give the same keys other types.
		if json.Unmarshal(config, &other) != nil || slices.Contains([]string{"fp8", "mxfp4", "compressed-tensors"}, other.Method) {
			return Quantisation{}, fmt.Errorf("its quantization_config is damaged: %.200s; download it again", err.Error())
		}
		c = &quantisationConfig{Method: other.Method}
	}
	if c == nil {
		return Quantisation{}, nil
	}
	q := Quantisation{method: c.Method}
	var refused string
	switch c.Method {
	case "mxfp4":
	case modelOpt:
		if !slices.Contains([]string{"FP8", "NVFP4", "W4A16_NVFP4", "MIXED_PRECISION"}, c.Algorithm) {
			refused = fmt.Sprintf("by ModelOpt as %.40q", c.Algorithm)
		}
	case "fp8":
		refused = q.readFP8(c)
	case "compressed-tensors":
		refused = q.readCompressed(c)
	default:
		refused = fmt.Sprintf("by %.40q", cmp.Or(c.Method, "quantization_config"))
	}
	if refused != "" {
		return Quantisation{}, fmt.Errorf("the weights are quantised %s, which is not supported; %s", refused, otherModel)
	}
	return q, nil
}

// These return what they refuse, if anything.

func (q *Quantisation) readFP8(c *quantisationConfig) (refused string) {
	if c.Floats != "" && c.Floats != "e4m3" {
		return fmt.Sprintf("to %.20q floats", c.Floats)
	}
	return q.addTile(c.Tile)
}

func (q *Quantisation) readCompressed(c *quantisationConfig) (refused string) {
	switch {
	case !slices.Contains([]string{"float-quantized", "naive-quantized", "mxfp4-pack-quantized", "pack-quantized", "mixed-precision"}, c.Format):
		return fmt.Sprintf("by compressed-tensors as %.40q", c.Format)
	case c.Sparsity.Format != "" && c.Sparsity.Format != "dense":
		return fmt.Sprintf("and stored as %.40q", c.Sparsity.Format)
	case len(c.Transforms) > 0:
		return "after a transform"
	}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		switch w := c.Groups[name].Weights; {
		case w == nil:
		case w.Symmetric != nil && !*w.Symmetric:
			return "with zero points"
		case w.Type == "float" && w.Bits == 4 && w.GroupSize == dtype.MXFP4.BlockSize():
		case w.Type == "int" && w.Bits == 4 && w.GroupSize > 0 && w.GroupSize%dtype.Q4_0.BlockSize() == 0 && c.Format == "pack-quantized":
			if w.Order == true || w.Order == "group" || w.Order == "dynamic" {
				return "in groups of columns that are out of order"
			}
			q.integers = true
		case w.Type != "float" || w.Bits != 8:
			return fmt.Sprintf("to %.20q of %d bits in groups of %d", w.Type, w.Bits, w.GroupSize)
		case w.GroupSize > 0:
			refused = cmp.Or(refused, q.addTile([]int{1, w.GroupSize}))
		default:
			refused = cmp.Or(refused, q.addTile(w.Tile))
		}
	}
	return refused
}

func (q *Quantisation) addTile(tile []int) (refused string) {
	if tile == nil {
		return ""
	}
	if len(tile) != 2 || min(tile[0], tile[1]) < 1 || max(tile[0], tile[1]) > maxWeights || tile[1]%dtype.FP8.BlockSize() != 0 {
		return fmt.Sprintf("to FP8 in blocks of %.40s", fmt.Sprint(tile))
	}
	q.tiles = append(q.tiles, [2]int(tile))
	return ""
}
