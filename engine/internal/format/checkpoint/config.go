package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// modelKind is the part of config.json that says what the rest means.
type modelKind struct {
	ModelType     string   `json:"model_type"`
	Architectures []string `json:"architectures"`
}

// config is config.json, as transformers 4 and 5 write it. A number with a
// default is a pointer, so that null is not taken for a key left out.
type config struct {
	modelKind
	arch *architecture

	Layers        whole    `json:"num_hidden_layers"`
	Width         whole    `json:"hidden_size"`
	FeedForward   whole    `json:"intermediate_size"`
	Heads         whole    `json:"num_attention_heads"`
	KVHeads       *whole   `json:"num_key_value_heads"` // null: as many as Heads
	HeadDim       whole    `json:"head_dim"`
	Vocab         whole    `json:"vocab_size"`
	Context       *whole   `json:"max_position_embeddings"`
	SlidingWindow *whole   `json:"sliding_window"` // null: none
	LayerTypes    []string `json:"layer_types"`
	GlobalEvery   whole    `json:"sliding_window_pattern"`
	UseWindow     bool     `json:"use_sliding_window"`
	FullLayers    whole    `json:"max_window_layers"`
	QuerySize     float32  `json:"query_pre_attn_scalar"`
	ScoreCap      *float32 `json:"attn_logit_softcapping"` // null: none
	LogitCap      *float32 `json:"final_logit_softcapping"`
	NormEps       *float32 `json:"rms_norm_eps"`
	Tied          bool     `json:"tie_word_embeddings"`

	ChunkedAttention *struct {
		OriginalContext whole `json:"original_max_position_embeddings"`
	} `json:"dual_chunk_attention_config"`

	RopeBase        *float64    `json:"rope_theta"`
	LocalRopeBase   *float64    `json:"rope_local_base_freq"`
	OriginalContext whole       `json:"original_max_position_embeddings"`
	RopeShare       float64     `json:"partial_rotary_factor"`
	RopeScaling     *ropeConfig `json:"rope_scaling"`    // transformers 4
	RopeParameters  *ropeConfig `json:"rope_parameters"` // transformers 5

	Experts          whole   `json:"num_local_experts"`
	QwenExperts      whole   `json:"num_experts"`
	ActiveExperts    whole   `json:"num_experts_per_tok"`
	ExpertWidth      whole   `json:"moe_intermediate_size"`
	NormaliseExperts bool    `json:"norm_topk_prob"`
	ExpertsEvery     whole   `json:"decoder_sparse_step"`
	DenseLayers      []whole `json:"mlp_only_layers"`

	Activation      string `json:"hidden_act"`
	GemmaActivation string `json:"hidden_activation"`
	Bidirectional   bool   `json:"use_bidirectional_attention"`
	AttentionBias   bool   `json:"attention_bias"`
	MLPBias         bool   `json:"mlp_bias"`
	Quantization    *struct {
		Method string `json:"quant_method"`
	} `json:"quantization_config"`
}

type whole = modelfile.Whole

// defaults returns what transformers assumes for the keys that a file leaves out.
func (k modelKind) defaults() (config, error) {
	if k.ModelType == "" {
		return config{}, errors.New(`it has no "model_type"; use the config.json that came with the model`)
	}
	arch, err := findArchitecture(k.ModelType, func(a *architecture) bool {
		return a.model == k.ModelType || a.vision != nil && a.vision.model == k.ModelType
	})
	if err != nil {
		return config{}, err
	}
	for _, class := range k.Architectures {
		hasClass := func(a *architecture) bool {
			return strings.EqualFold(a.class, class) || a.vision != nil && strings.EqualFold(a.vision.class, class)
		}
		if _, err := findArchitecture(class, hasClass); err != nil {
			return config{}, err
		}
	}
	c := config{
		arch: arch, GlobalEvery: whole(arch.globalEvery), Activation: "silu",
		Context: new(whole(2048)), NormEps: new(float32(1e-6)), RopeBase: new(float64(defaultRopeBase)),
	}
	if arch.defaults != nil {
		arch.defaults(&c)
	}
	return c, nil
}

func (c config) params() (Params, error) {
	if err := cmp.Or(c.refuseVariants(), c.checkRequired()); err != nil {
		return Params{}, err
	}
	if c.arch.adjust != nil {
		c.arch.adjust(&c)
	}
	p := Params{
		Arch:          c.arch.model,
		Layers:        int(c.Layers),
		Width:         int(c.Width),
		FeedForward:   int(c.FeedForward),
		Heads:         int(c.Heads),
		KVHeads:       int(*cmp.Or(c.KVHeads, &c.Heads)),
		HeadDim:       int(c.HeadDim),
		Vocab:         int(c.Vocab),
		Context:       int(*c.Context),
		SlidingWindow: int(*cmp.Or(c.SlidingWindow, new(whole))),
		Traits:        c.arch.Traits,
		NormBias:      c.arch.normBias,
		QuerySize:     c.QuerySize,
		ScoreCap:      *cmp.Or(c.ScoreCap, new(float32)),
		LogitCap:      *cmp.Or(c.LogitCap, new(float32)),
		NormEps:       *c.NormEps,
	}
	if c.arch.experts != nil {
		p.Experts, p.ActiveExperts, p.NormaliseExperts = int(c.Experts), int(c.ActiveExperts), c.NormaliseExperts
	}
	err := p.complete()
	if err == nil {
		err = c.placeWindow(&p)
	}
	if err == nil {
		p.Rope, p.LocalRope, err = c.ropes(p)
	}
	// Qwen2.5-1M needs dual chunk attention beyond the context that it was trained on.
	if c.ChunkedAttention != nil {
		p.Context = min(p.Context, int(c.ChunkedAttention.OriginalContext))
	}
	return p, err
}

func (c config) refuseVariants() error {
	switch {
	case c.Quantization != nil:
		return fmt.Errorf("the weights are quantised by %.40q, which is not supported; use the original model or a GGUF file of it",
			cmp.Or(c.Quantization.Method, "quantization_config"))
	case c.Experts != 0 && c.arch.experts == nil:
		return unsupported("the model is a %s with %d experts", c.ModelType, c.Experts)
	case c.ExpertsEvery > 1 || len(c.DenseLayers) > 0:
		return unsupported("the model has experts in only some layers")
	case c.AttentionBias && !c.arch.Biases || c.MLPBias:
		return unsupported("the model sets attention_bias or mlp_bias")
	case c.ChunkedAttention != nil && c.ChunkedAttention.OriginalContext < 1:
		return unknownSetting("dual_chunk_attention_config")
	case c.arch.localRopeBase == 0 && (c.LocalRopeBase != nil || c.RopeParameters != nil && c.RopeParameters.Sliding != nil):
		return unsupported("the model is a %s with another RoPE for the layers that have a window", c.ModelType)
	case c.Bidirectional:
		return unsupported("the model attends in both directions")
	case c.arch.GELU && c.GemmaActivation != "" && c.GemmaActivation != "gelu_pytorch_tanh":
		return unsupported("the model's activation is %.40q", c.GemmaActivation)
	case !c.arch.GELU && c.Activation != "silu" && c.Activation != "swish":
		return unsupported("the model's activation is %.40q", c.Activation)
	}
	return nil
}

func (c config) checkRequired() error {
	for _, required := range []struct {
		key string
		set bool
	}{
		{"num_hidden_layers", c.Layers != 0},
		{"hidden_size", c.Width != 0},
		{"intermediate_size", c.FeedForward != 0},
		{"num_attention_heads", c.Heads != 0},
		{"vocab_size", c.Vocab != 0},
		{"max_position_embeddings", c.Context != nil},
		{"rms_norm_eps", c.NormEps != nil},
	} {
		if !required.set {
			return damaged("%q is missing, null or 0", required.key)
		}
	}
	return nil
}

// The kinds of layer in layer_types.
const (
	fullLayer    = "full_attention"
	slidingLayer = "sliding_attention"
)

// placeWindow decides which layers have the sliding window.
func (c config) placeWindow(p *Params) error {
	p.Slides = slidingLayers(*p, int(c.GlobalEvery))
	if c.LayerTypes != nil && len(c.LayerTypes) != p.Layers {
		return damaged("layer_types lists %d layers of %d", len(c.LayerTypes), p.Layers)
	}
	for i, kind := range c.LayerTypes {
		if kind != fullLayer && kind != slidingLayer {
			return unsupported("the model has %.40q among its layer_types", kind)
		}
		p.Slides[i] = kind == slidingLayer && p.SlidingWindow > 0
	}
	if !slices.Contains(p.Slides, true) {
		p.SlidingWindow = 0
	}
	return nil
}
