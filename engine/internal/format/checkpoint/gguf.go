package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

func openGGUF(path string) (*Checkpoint, error) {
	f, err := gguf.Open(path)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{path: path, files: f}
	if err := c.readGGUF(f); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return c, nil
}

func (c *Checkpoint) readGGUF(f *gguf.File) error {
	if len(f.Tensors) == 0 {
		return errors.New("the file holds no weights, at most a vocabulary; name a whole model")
	}
	m := &metadata{file: f, asked: map[string]bool{}}
	if err := m.refuseVariants(); err != nil {
		return err
	}
	if m.arch.ggufDefaults != nil {
		m.defaults = m.arch.ggufDefaults(m)
	}
	inv, err := ggufInventory(f, m.arch)
	if err != nil {
		return err
	}
	embedded, ok := inv[embedding.gguf]
	if !ok {
		return damaged("tensor %s is missing", embedding.gguf)
	}
	if c.Params, err = m.params(embedded.shape[0]); err != nil {
		return err
	}
	if c.Params.Rope, c.Params.LocalRope, err = m.ropes(c.Params, inv); err != nil {
		return err
	}
	if err := m.refuseUnread(c.Params); err != nil {
		return err
	}
	inv.unstack(c.Params.Experts)
	_, untied := inv[output.gguf]
	return c.bind(m.arch.weights(c.Params, !untied), inv, func(n names) string { return n.gguf })
}

func ggufInventory(f *gguf.File, arch *architecture) (inventory, error) {
	inv := make(inventory, len(f.Tensors))
	for _, t := range f.Tensors {
		if arch.isVision(t.Name) {
			continue
		}
		if !t.Type.Supported() {
			return nil, fmt.Errorf("tensor %.80q is stored as %v, which is not supported; use another quantisation, such as Q4_K_M or Q8_0", t.Name, t.Type)
		}
		shape := slices.Clone(t.Shape)
		for len(shape) > 2 && shape[len(shape)-1] == 1 {
			shape = shape[:len(shape)-1]
		}
		slices.Reverse(shape)
		inv[t.Name] = stored{t.Type, shape, t.Data}
	}
	return inv, nil
}

func (m *metadata) refuseVariants() error {
	arch, err := m.file.String("general.architecture")
	if err != nil {
		return err
	}
	if m.arch, err = findArchitecture(arch, func(a *architecture) bool { return arch != "" && a.name == arch }); err != nil {
		return err
	}
	switch {
	case optional(m, m.file.String, "general.type", "") == "adapter":
		return errors.New("the file is a LoRA adapter, not a model; merge it into its base model first")
	case !optional(m, m.file.Bool, m.key("attention.causal"), true):
		return unsupported("the model attends in both directions")
	}
	return m.err
}

func (m *metadata) params(vocab int) (Params, error) {
	heads := m.required("attention.head_count")
	epsilon, err := m.file.Float(m.key("attention.layer_norm_rms_epsilon"))
	if errors.Is(err, gguf.ErrNoKey) && m.defaults.epsilon != 0 {
		epsilon, err = m.defaults.epsilon, nil
	}
	p := Params{
		Arch:          m.arch.name,
		Traits:        m.arch.Traits,
		Name:          cmp.Or(optional(m, m.file.String, "general.name", ""), strings.TrimSuffix(filepath.Base(m.file.Path), ".gguf")),
		Layers:        m.required("block_count"),
		Width:         m.required("embedding_length"),
		FeedForward:   m.intOr("expert_feed_forward_length", 0),
		Experts:       m.intOr("expert_count", 0),
		ActiveExperts: m.intOr("expert_used_count", 0),
		Heads:         heads,
		KVHeads:       m.intOr("attention.head_count_kv", heads),
		HeadDim:       m.intOr("attention.key_length", m.intOr("attention.head_dim", 0)),
		Vocab:         vocab,
		Context:       m.required("context_length"),
		SlidingWindow: m.intOr("attention.sliding_window", m.defaults.window),
		NormEps:       float32(epsilon),
		ScoreCap:      float32(m.numberOr(m.defaults.scoreCap, "attn_logit_softcapping")),
		LogitCap:      float32(m.numberOr(m.defaults.logitCap, "final_logit_softcapping")),
	}
	p.NormaliseExperts = optional(m, m.file.Bool, m.key("expert_weights_norm", "norm_top_k_prob"), true) && p.Experts > 0
	if p.Experts == 0 || p.FeedForward == 0 {
		p.FeedForward = m.required("feed_forward_length")
	}
	if err := cmp.Or(m.err, err, p.complete()); err != nil {
		return Params{}, err
	}
	if p.Slides, err = m.slidingLayers(p); err != nil {
		return Params{}, err
	}
	if m.arch.finish != nil {
		m.arch.finish(m, &p)
	}
	if values := m.intOr("attention.value_length", p.HeadDim); values != p.HeadDim {
		return Params{}, unsupported("the model's heads have keys of %d and values of %d", p.HeadDim, values)
	}
	return p, m.err
}

// slidingLayers reads the window's pattern, which is a period or a flag for each layer.
func (m *metadata) slidingLayers(p Params) ([]bool, error) {
	key := m.key("attention.sliding_window_pattern")
	flags, err := m.file.Bools(key)
	if err != nil {
		period, err := gguf.Optional(m.file.Int, key, int64(m.arch.globalEvery))
		return slidingLayers(p, int(period)), err
	}
	if len(flags) != p.Layers {
		return nil, damaged("%s lists %d layers of %d", key, len(flags), p.Layers)
	}
	slides := make([]bool, p.Layers)
	for i, flag := range flags {
		slides[i] = flag && p.SlidingWindow > 0
	}
	return slides, nil
}
