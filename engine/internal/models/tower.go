package models

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
)

// A vision tower lies in its model's folder, in an mmproj file of llama.cpp's, or among the
// tensors of one of Ollama's files. Whichever it is, its tensors get llama.cpp's names.

// A towerKind is the towers that one forward pass serves.
type towerKind struct {
	projector string   // in an mmproj file
	types     []string // model_type in config.json
	serves    []string // the architectures of its language models
	parts     []string // the first words of its tensors' names in a folder
	renames   []string // pairs of what a folder or Ollama has in a name, and what llama.cpp has
	defaults  string   // of vision_config
	describe  func(t *tower)
}

var towerKinds []*towerKind

func registerTower(k towerKind) *towerKind { //nolint:unparam // a declaration needs a value
	towerKinds = append(towerKinds, &k)
	return &k
}

// MaySee reports whether some models of an architecture have a tower that could be run.
func MaySee(architecture string) bool {
	return slices.ContainsFunc(towerKinds, func(k *towerKind) bool { return slices.Contains(k.serves, architecture) })
}

// WantsTower reports whether a model's GGUF file is of a kind that may have been published with one.
func WantsTower(file *checkpoint.Checkpoint) bool {
	if file.GGUF == nil || !MaySee(file.Architecture) {
		return false
	}
	if file.Architecture != llama.gguf {
		return true
	}
	tokens, _ := file.GGUF.Strings("tokenizer.ggml.tokens")
	return slices.Contains(tokens, smolVLMBorder)
}

// ErrNoTower says that a file has none.
var ErrNoTower = errors.New("there is no vision tower in it")

// A tower is one that its kind is describing. Its settings are the vision_config's.
type tower struct {
	*settings
	*vision.Tower
	outer, processor *settings // of a folder; for GGUF they are the same file
	model            *nn.Model

	width   int
	epsilon float32
	taken   map[string]checkpoint.Tensor // those that are not as the file has them
}

// OpenTower describes the tower in some open files, for a model of an architecture. It reads
// no weights, and the files must stay open.
func OpenTower(file *checkpoint.Checkpoint, architecture string, of *nn.Model) (*vision.Tower, error) {
	t := &tower{
		settings: newDecoder(file.Again()).settings, model: of, taken: map[string]checkpoint.Tensor{},
		Tower: &vision.Tower{Width: of.Width, Derived: map[string]func() ([]float32, error){}},
	}
	identify := t.identifyFolder
	if file.GGUF != nil {
		identify = t.identifyGGUF
	}
	kind, err := identify()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(kind.serves, architecture) {
		return nil, errOtherModels
	}
	renamer := strings.NewReplacer(slices.Concat(kind.renames, []string{"attn_out.", "attn_output.", "model.", ""})...)
	for _, name := range t.Unclaimed() {
		t.fail(t.Rename(name, renamer.Replace(name)))
	}
	kind.describe(t)
	t.bind()
	return t.Tower, cmp.Or(t.err, t.outer.err, t.processor.err)
}

var errOtherModels = errors.New("the vision tower is another model's; use the one that was published with this model")

func findTower(is func(*towerKind) bool) *towerKind {
	if i := slices.IndexFunc(towerKinds, is); i >= 0 {
		return towerKinds[i]
	}
	return nil
}

func (t *tower) identifyGGUF() (*towerKind, error) {
	t.outer, t.processor = t.settings, t.settings
	t.fail(t.List(func(name string) bool {
		return !strings.HasPrefix(name, "v.") && !strings.HasPrefix(name, "mm.") || strings.HasPrefix(name, "mm.a.") // which is for audio
	}))
	if !slices.ContainsFunc(t.Unclaimed(), func(name string) bool { return strings.HasPrefix(name, "v.") }) {
		return nil, ErrNoTower
	}
	architecture, err := gguf.Optional(t.GGUF.String, "general.architecture", "")
	t.prefix = architecture + "."
	projector := t.text(key{gguf: "vision.projector_type projector_type"}, "")
	kind := findTower(func(k *towerKind) bool {
		return k.projector == projector || projector == "" && slices.Contains(k.serves, architecture)
	})
	if kind == nil {
		return nil, unsupportedTower("is a %.40q", cmp.Or(projector, architecture))
	}
	return kind, cmp.Or(err, t.err)
}

func (t *tower) identifyFolder() (*towerKind, error) {
	config, err := checkpoint.OpenConfig(t.Path) // as it was before the text model's keys were lifted
	if err != nil {
		return nil, err
	}
	t.outer = newDecoder(config).settings
	modelType := t.outer.text(key{folder: "model_type"}, "")
	kind := findTower(func(k *towerKind) bool { return slices.Contains(k.types, modelType) })
	var own checkpoint.Config
	t.outer.decode("vision_config", &own)
	switch {
	case own == nil:
		return nil, ErrNoTower
	case kind == nil:
		return nil, unsupportedTower("is that of a %.40q", modelType)
	}
	t.fail(t.List(func(name string) bool {
		part, _, _ := strings.Cut(strings.TrimPrefix(name, "model."), ".")
		return !slices.Contains(kind.parts, part)
	}))
	if t.err == nil && len(t.Unclaimed()) == 0 {
		return nil, ErrNoTower
	}
	t.Config = own
	t.assumeConfig(kind.defaults)
	t.outer.liftTextConfig()
	processor, err := checkpoint.OpenProcessor(t.Path)
	t.processor = newDecoder(processor).settings
	return kind, cmp.Or(err, t.err)
}

func unsupportedTower(format string, args ...any) error {
	return fmt.Errorf("the vision tower "+format+", which is not supported; use a model that docs/images.md lists", args...)
}

// Limits on what a tower may declare.
const (
	maxPatch     = 64
	maxMerge     = 8
	maxImageSide = 4096
	maxSide      = 128 // patches of a tile whose size is fixed
)

var (
	towerLayersKey = key{"vision.block_count", "num_hidden_layers"}
	towerHeadsKey  = key{"vision.attention.head_count", "num_attention_heads"}
	towerWidthKey  = key{"vision.embedding_length", "hidden_size"}
	patchName      = named("patch_embd")
)

func named(module string) nn.Name { return nn.Weight(module, module) }

// begin reads what all towers have.
func (t *tower) begin(widthKey key, epsilonName string) {
	t.width = t.size(widthKey, required, 1, maxLength)
	t.epsilon = t.factor(key{"vision.attention.layer_norm_epsilon", epsilonName}, 1e-6, math.SmallestNonzeroFloat32, 1)
	t.Patch = t.size(key{"vision.patch_size", "patch_size"}, 16, 1, maxPatch)
	t.Encoder = nn.Stack{Prefix: nn.Name{GGUF: "v."}, InputWidth: t.PatchWidth(), Width: t.width}
}

func (t *tower) layerNorm(module string) nn.LayerNorm {
	return nn.LayerNorm{Name: named(module), Epsilon: t.epsilon, Biased: true}
}

func (t *tower) norm(module string) nn.Norm { return nn.Norm{Name: named(module), Epsilon: t.epsilon} }

// withBias returns a matrix and its bias.
func withBias(name nn.Name, outputs int) nn.Chain {
	return nn.Chain{nn.Linear{Name: name, Outputs: outputs}, nn.BiasOf(name)}
}

func (t *tower) attention(headsKey key) nn.Attention {
	heads := t.size(headsKey, required, 1, maxHeads)
	dim := t.size(key{folder: "head_dim"}, t.width/heads, 1, maxHeadDim)
	return nn.Attention{Heads: heads, KVHeads: heads, HeadDim: dim, Scale: inverseRoot(float32(dim)), Bidirectional: true}
}

// turnByAxes gives some attention a RoPE of two dimensions, whose pairs lie within so many parts of a head.
func (t *tower) turnByAxes(a *nn.Attention, base float64, parts int) {
	var parameters ropeConfig
	t.decode("rope_parameters", &parameters)
	if kind := parameters.kind(); kind != "default" && kind != "axial" || a.HeadDim%4 != 0 {
		t.fail(unsupportedTower("has a RoPE of the kind %.40q on heads of %d", kind, a.HeadDim))
	}
	r, err := newRope(a.HeadDim/2, *cmp.Or(parameters.Base, &base), 1, true)
	t.fail(err)
	t.Positions.Freqs = r.Freqs
	r.Freqs = slices.Repeat(r.Freqs, 2/parts)
	a.Rope = nn.Rope(r)
}

// network has the hidden units that the first layer's tensors have, since some files do not say.
func (t *tower) network(layers int, activationName string) nn.FeedForward {
	f := nn.FeedForward{Hidden: 1, Activation: backend.GELU, Names: nn.NetworkNames{Up: named("ffn_up"), Down: named("ffn_down")}}
	if name := t.text(key{folder: activationName}, "gelu_pytorch_tanh"); name == "gelu" {
		f.Activation = backend.ExactGELU
	} else if name != "gelu_pytorch_tanh" || t.flag(key{gguf: "use_silu"}, false) {
		t.fail(unsupportedTower("has another activation than GELU"))
	}
	// llama.cpp's converter once had the two names the wrong way round.
	if shape, _ := t.Shape("v.blk.0.ffn_up.weight"); len(shape) == 2 && shape[1] != t.width {
		for i := range 2 * layers {
			name := func(module string) string {
				return fmt.Sprintf("v.blk.%d.%s.%s", i/2, module, []string{"weight", "bias"}[i%2])
			}
			t.fail(cmp.Or(t.Rename(name("ffn_up"), "swapped"), t.Rename(name("ffn_down"), name("ffn_up")), t.Rename("swapped", name("ffn_down"))))
		}
	}
	if shape, _ := t.Shape("v.blk.0.ffn_up.weight"); len(shape) == 2 {
		f.Hidden = t.bounded(hiddenKey, shape[0], 1, maxLength)
	}
	return f
}

// addViT adds the patches' matrix and the layers of a plain vision transformer.
func (t *tower) addViT(layers int, attention nn.Attention) {
	network := t.network(layers, "hidden_act")
	attention.Biases, network.Biases = true, true
	t.Encoder.Before, t.Encoder.After = withBias(patchName, t.width), nn.Chain{t.layerNorm("post_ln")}
	t.Encoder.Layers = slices.Repeat([]nn.Chain{{
		nn.Residual{t.layerNorm("ln1"), attention, nn.BiasOf(named("attn_output"))},
		nn.Residual{t.layerNorm("ln2"), network},
	}}, layers)
}

// project sets the projector, which reads vectors of a width.
func (t *tower) project(width int, blocks ...nn.Block) {
	t.Projector = nn.Stack{Prefix: nn.Name{GGUF: "mm."}, InputWidth: width, Width: width, After: blocks}
}

func (t *tower) take(name string, shape ...int) checkpoint.Tensor {
	tensor, err := t.Take(name, shape...)
	t.fail(err)
	return tensor
}

// takeKernel takes a convolution's weights as a matrix over whole patches.
func (t *tower) takeKernel() {
	kernel := t.take("v."+patchName.GGUF, t.width, 3, t.Patch, t.Patch)
	kernel.Rows, kernel.Cols = t.width, t.PatchWidth()
	t.taken[kernel.Name] = kernel
}

// derive stands for a matrix that is computed from others as the tower loads.
func (t *tower) derive(name string, rows, cols int, compute func() ([]float32, error)) {
	t.Derived[name] = compute
	t.taken[name] = checkpoint.Tensor{Name: name, Type: dtype.F32, Rows: rows, Cols: cols, Data: io.NewSectionReader(bytes.NewReader(nil), 0, 0)}
}

// expectOutputs tells another model's tower from a damaged one.
func (t *tower) expectOutputs(name string, axis int) {
	if shape, _ := t.Shape(name); len(shape) == 2 && shape[axis] != t.model.Width {
		t.fail(errOtherModels)
	}
}

// bind refuses a tower with a tensor that it would not use.
func (t *tower) bind() {
	var tensors []checkpoint.Tensor
	for _, stack := range []*nn.Stack{&t.Encoder, &t.Projector} {
		if t.err != nil {
			return
		}
		for wanted := range stack.Tensors() {
			tensor, ok := t.taken[wanted.GGUF]
			if !ok {
				tensor = t.take(wanted.GGUF, wanted.Rows, wanted.Cols)
			}
			tensors = append(tensors, tensor)
		}
	}
	if left := t.Unclaimed(); len(left) > 0 {
		t.fail(unsupportedTower("has a tensor %.80q", left[0]))
	}
	t.Weights = t.WithTensors(tensors)
}
