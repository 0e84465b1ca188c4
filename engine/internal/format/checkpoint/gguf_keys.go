package checkpoint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// metadata reads keys under the architecture's name. It keeps the first error,
// and which keys were asked for.
type metadata struct {
	file     *gguf.File
	arch     *architecture
	defaults ggufDefaults
	asked    map[string]bool
	err      error
}

// key returns the first of a setting's names that the file has, or else the first.
func (m *metadata) key(names ...string) string {
	var found string
	for _, name := range names {
		key := m.arch.name + "." + name
		m.asked[key] = true
		if found == "" && m.file.Has(key) {
			found = key
		}
	}
	return cmp.Or(found, m.arch.name+"."+names[0])
}

func (m *metadata) has(name string) bool { return m.file.Has(m.key(name)) }

func optional[T any](m *metadata, getter func(string) (T, error), key string, fallback T) T {
	value, err := gguf.Optional(getter, key, fallback)
	m.err = cmp.Or(m.err, err)
	return value
}

func (m *metadata) required(name string) int {
	n, err := m.size(m.key(name))
	m.err = cmp.Or(m.err, err)
	return n
}

func (m *metadata) intOr(name string, fallback int) int {
	return optional(m, m.size, m.key(name), fallback)
}

func (m *metadata) numberOr(fallback float64, names ...string) float64 {
	return optional(m, m.file.Float, m.key(names...), fallback)
}

// size reads an integer, which a file may repeat for each layer.
func (m *metadata) size(key string) (int, error) {
	each, err := m.file.Ints(key)
	if err != nil || len(each) == 0 {
		n, err := m.file.Int(key)
		return int(n), err
	}
	if layers, err := m.file.Int(m.key("block_count")); err != nil || layers != int64(len(each)) {
		return 0, cmp.Or(err, damaged("%s lists %d layers of %d", key, len(each), layers))
	}
	if least, most := slices.Min(each), slices.Max(each); least != most {
		return 0, unsupported("the model's %s varies from %d to %d between layers", key, least, most)
	}
	return int(each[0]), nil
}

// harmlessKeys do not change the next token, whatever their value.
var harmlessKeys = []string{
	// The tensors say the same.
	"vocab_size", "feed_forward_length", "expert_shared_feed_forward_length",
	// Converters wrote these for architectures that have no use for them.
	"use_parallel_residual", "attention.layer_norm_epsilon", "rope.scaling.finetuned",
	// These are for embeddings and images. In text, M-RoPE's sections all turn alike.
	"pooling_type", "mm_tokens_per_image", "rope.dimension_sections", "rope.mrope_section",
}

// neutralValues are those with which a key asks for what the engine does anyway.
func neutralValues(p Params) map[string][]float64 {
	return map[string][]float64{
		"attention.clamp_kqv":               {0},
		"attention.key_length_swa":          {float64(p.HeadDim)},
		"attention.max_alibi_bias":          {0},
		"attention.value_length_swa":        {float64(p.HeadDim)},
		"embedding_scale":                   {1},
		"expert_gating_func":                {0, 1}, // unset, or the softmax
		"expert_group_count":                {0, 1},
		"expert_group_used_count":           {0, 1},
		"expert_shared_count":               {0},
		"expert_weights_scale":              {0, 1},
		"leading_dense_block_count":         {0},
		"logit_scale":                       {1},
		"nextn_predict_layers":              {0},
		"residual_scale":                    {1},
		"rope.dimension_count_swa":          {float64(2 * len(p.LocalRope.Freqs))},
		"rope.scaling.extrapolation_factor": {1},
		"rope.scaling.yarn_ext_factor":      {1},
		"rope.scaling.yarn_log_multiplier":  {0},
	}
}

// refuseUnread refuses a file with a key that nothing asked for, since leaving
// it out of the arithmetic would change the model in silence.
func (m *metadata) refuseUnread(p Params) error {
	neutral := neutralValues(p)
	for _, key := range m.file.Keys() {
		name, ours := strings.CutPrefix(key, m.arch.name+".")
		if !ours || m.asked[key] || slices.Contains(harmlessKeys, name) || strings.HasPrefix(name, "vision.") || strings.HasPrefix(name, "mm.") {
			continue
		}
		if value, err := m.file.Float(key); err == nil && slices.Contains(neutral[name], value) {
			continue
		}
		if layout, _ := m.file.String(key); name == "tensor_data_layout" && (layout == "reference" || layout == "Meta AI original pth") {
			continue
		}
		return unknownSetting(key)
	}
	return nil
}

func unknownSetting(key string) error {
	return fmt.Errorf("the model sets %.80q, which is not supported and may change its results; use another model, or remove the key if you know that it does not", key)
}
