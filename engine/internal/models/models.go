// Package models has a file for each family of models: its keys in both formats,
// and its layers as blocks. Open refuses what the engine would compute wrongly,
// and holds the declared sizes to the tensors that are really there.
package models

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A family is the models that one forward pass serves.
type family struct {
	gguf    string   // general.architecture
	types   []string // model_type in config.json, also of a model that nests it
	classes []string // of transformers
	nests   []string // the types of other families that its text_config may have
	// beside lists the parts, such as a vision tower, that its files may hold beside
	// the text model, by the first word of their tensors' names.
	beside []string
	// readsItself, if set, is true of the tensors that it takes from a folder in its own way.
	readsItself func(name string) bool
	// defaults is what transformers assumes for the keys that config.json leaves out.
	defaults string
	describe func(d *decoder) // or nil, if its files hold only a head
	// head, if set, adds the layers of a draft head for a model, and returns the rest of it.
	head       func(d *decoder, of *nn.Model) nn.Head
	headFamily string // in GGUF, if its heads are a family of their own

	encodes bool // it gives vectors, and not logits
	// within, if set, is the family that some of its files seem to be of, and claims tells them.
	within *family
	claims func(s *settings) bool
}

var families []*family

func register(f family) *family {
	families = append(families, &f)
	return &f
}

// Open reads the headers of a GGUF file or a Hugging Face folder, and returns its
// tensors and the model that they make.
func Open(path string) (*checkpoint.Checkpoint, *nn.Model, error) {
	// What is wrong with a config says more than that the weights are not as expected.
	if dir, ok := checkpoint.FolderOf(path); ok {
		if _, err := ReadConfig(dir); err != nil {
			return nil, nil, err
		}
	}
	file, err := checkpoint.Open(path)
	if err != nil {
		return nil, nil, err
	}
	m, err := describe(file)
	if err == nil {
		err = bind(file, m)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s: %w", file.Path, err), file.Close())
	}
	return file, m, nil
}

// ReadConfig returns the model of a folder's config.json, or the error that [Open]
// would for it. So a model can be refused before its weights are downloaded.
func ReadConfig(dir string) (*nn.Model, error) {
	file, err := checkpoint.OpenConfig(dir)
	if err != nil {
		return nil, err
	}
	m, err := describe(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return m, nil
}

func describe(file *checkpoint.Checkpoint) (*nn.Model, error) {
	d := newDecoder(file)
	f, err := d.identify()
	if err != nil {
		return nil, err
	}
	if f.describe == nil || f.head != nil && d.holdsOnlyNextLayers() {
		return nil, ErrOnlyHead
	}
	file.Architecture = f.gguf
	if err := d.sortTensors(); err != nil {
		return nil, err
	}
	f.describe(d)
	if f.encodes {
		d.finishEncoding()
	} else {
		d.finish()
	}
	if d.err != nil {
		return nil, d.err
	}
	if file.GGUF != nil {
		return d.Model, d.refuseUnreadGGUF()
	}
	return d.Model, d.refuseUnreadConfig()
}

func newDecoder(file *checkpoint.Checkpoint) *decoder {
	return &decoder{settings: &settings{Checkpoint: file, asked: map[string]bool{}}, Model: &nn.Model{EmbeddingScale: 1}}
}

func (d *decoder) identify() (_ *family, err error) {
	if d.GGUF != nil {
		d.family, err = d.identifyGGUF()
	} else {
		d.family, err = d.identifyFolder()
	}
	return d.family, err
}

func findFamily(name string, names func(*family) []string) (*family, error) {
	for _, f := range families {
		if name != "" && slices.ContainsFunc(names(f), func(own string) bool { return strings.EqualFold(own, name) }) {
			return f, nil
		}
	}
	return nil, unsupported("the model has the architecture %.60q", name)
}

func (s *settings) identifyGGUF() (*family, error) {
	name, err := s.GGUF.String("general.architecture")
	if err != nil {
		return nil, err
	}
	f, err := findFamily(name, func(f *family) []string { return []string{f.gguf} })
	if err != nil {
		return nil, err
	}
	s.prefix = name + "."
	f = s.asEncoder(f)
	kind, err := gguf.Optional(s.GGUF.String, "general.type", "")
	switch {
	case kind == "adapter":
		return nil, errors.New("the file is a LoRA adapter, not a model; merge it into its base model first")
	case !f.encodes && !s.flag(key{gguf: "attention.causal"}, true):
		return nil, errBidirectional
	}
	return f, cmp.Or(err, s.err)
}

var errBidirectional = unsupported("the model attends in both directions")

func (s *settings) identifyFolder() (*family, error) {
	modelType := s.text(key{folder: "model_type"}, "")
	if modelType == "" {
		return nil, cmp.Or(s.err, errors.New(`it has no "model_type"; use the config.json that came with the model`))
	}
	f, err := findFamily(modelType, func(f *family) []string { return f.types })
	if err != nil {
		return nil, err
	}
	f = s.asEncoder(f)
	var classes []string
	s.decode("architectures", &classes)
	for _, class := range classes {
		// The classes of encoders tell their heads apart, and so stand for no other family's.
		own, err := findFamily(class, func(f *family) []string { return f.classes })
		if err != nil || (own.encodes || f.encodes) && !slices.Contains(f.classes, class) {
			return nil, unsupported("the model has the architecture %.60q", class)
		}
	}
	if f.beside != nil {
		s.liftTextConfig()
	}
	if inner := s.text(key{folder: "model_type"}, ""); inner != modelType && !slices.Contains(f.types, inner) && !slices.Contains(f.nests, inner) {
		return nil, unsupported("the model is a %s with a language model of %.60q", modelType, inner)
	}
	s.assumeConfig(`{"max_position_embeddings": 2048, "rms_norm_eps": 1e-6, "rope_theta": 10000}`)
	s.assumeConfig(cmp.Or(f.defaults, "{}"))
	return f, s.err
}

// liftTextConfig lets the keys of a nested text model override the outer ones.
func (s *settings) liftTextConfig() {
	const tied = "tie_word_embeddings" // which the outer model decides too
	var text checkpoint.Config
	s.decode("text_config", &text)
	if s.flag(key{folder: tied}, false) {
		delete(text, tied)
	}
	maps.Copy(s.Config, text)
}

// bind claims a model's tensors, and refuses a file that has more: one that the
// forward pass ignored would change the model in silence.
func bind(file *checkpoint.Checkpoint, m *nn.Model) error {
	for t := range m.Tensors() {
		if err := file.Claim(t.GGUF, t.Folder, t.Rows, t.Cols); err != nil {
			return err
		}
	}
	switch left := file.Unclaimed(); {
	case len(left) == 0:
		return nil
	case file.CheckType(left[0]) != nil:
		return file.CheckType(left[0])
	case strings.HasSuffix(left[0], ".bias"):
		return unsupported("the model has the bias %.80q", left[0])
	default:
		return unsupported("the model has a tensor %.80q beyond those of its family with %d layers", left[0], len(m.Layers))
	}
}

// unsupported describes a sound model that the engine would compute wrongly.
func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+", which is not supported; use a plain model of a family that docs/models.md lists, such as Llama, Qwen or Gemma", args...)
}
