package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
)

const (
	configName     = "config.json"
	maxConfigBytes = 1 << 20
)

func openFolder(dir string) (*Checkpoint, error) {
	params, cfg, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	params.Name = folderName(dir)
	f, err := safetensors.OpenFolder(dir)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Params: params, path: dir, files: f}
	if err := c.bindFolder(f, cfg.arch, cfg.Tied); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), f.Close())
	}
	return c, nil
}

// CheckConfig returns the error that [Open] would for a folder's config.json,
// so that a model can be refused before its weights are downloaded.
func CheckConfig(dir string) error {
	_, _, err := readConfig(dir)
	return err
}

func readConfig(dir string) (p Params, cfg config, err error) {
	path := filepath.Join(dir, configName)
	// The type comes first, since other architectures give the same keys other
	// kinds of value.
	var kind modelKind
	if err := modelfile.ReadJSON(path, maxConfigBytes, &kind); errors.Is(err, fs.ErrNotExist) {
		return Params{}, config{}, noConfig(dir)
	} else if err != nil {
		return Params{}, config{}, err
	}
	cfg, err = kind.defaults()
	if err != nil {
		return Params{}, config{}, fmt.Errorf("%s: %w", path, err)
	}
	// The keys of a language model beside a vision tower override the outer ones.
	var all map[string]any
	nested := struct {
		Text *config `json:"text_config"`
	}{&cfg}
	targets := []any{&all, &cfg}
	if cfg.arch.vision != nil {
		targets = append(targets, &nested)
	}
	for _, target := range targets {
		if err := modelfile.ReadJSON(path, maxConfigBytes, target); err != nil {
			return Params{}, config{}, err
		}
	}
	text, _ := all["text_config"].(map[string]any)
	if inner, ok := text["model_type"]; ok && cfg.arch.vision != nil && inner != cfg.arch.model {
		return Params{}, config{}, fmt.Errorf("%s: %w", path, unsupported("the model is a %s with a language model of %.60q", kind.ModelType, cfg.ModelType))
	}
	p, err = cfg.params()
	if err := cmp.Or(err, cfg.refuseUnread(all), cfg.refuseUnread(text)); err != nil {
		return Params{}, config{}, fmt.Errorf("%s: %w", path, err)
	}
	return p, cfg, nil
}

func noConfig(dir string) error {
	entries, _ := os.ReadDir(dir) // only to improve the message
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasSuffix(name, ".gguf"):
			return fmt.Errorf("%s: this is a folder; name the GGUF file in it, such as %s", dir, filepath.Join(dir, name))
		case name == "adapter_config.json":
			return fmt.Errorf("%s: this is a LoRA adapter, not a model; merge it into its base model first", dir)
		}
	}
	return fmt.Errorf("%s: there is no %s; name a Hugging Face model folder or a GGUF file", dir, configName)
}

// folderName names a model after its folder, or after its repository if the
// folder is a snapshot in the hub's cache.
func folderName(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	parent := filepath.Dir(dir)
	repository, cached := strings.CutPrefix(filepath.Base(filepath.Dir(parent)), "models--")
	if cached && filepath.Base(parent) == "snapshots" {
		return strings.Replace(repository, "--", "/", 1)
	}
	return filepath.Base(dir)
}

func (c *Checkpoint) bindFolder(f *safetensors.File, arch *architecture, mayTie bool) error {
	inv := make(inventory, len(f.Tensors))
	for _, t := range f.Tensors {
		if strings.HasSuffix(t.Name, ".rotary_emb.inv_freq") {
			continue // old transformers saved this, and computes it again from the config
		}
		if arch.isVision(t.Name) {
			continue
		}
		encoding, ok := t.Type()
		if !ok {
			return fmt.Errorf("tensor %.80q is stored as %.20q, which is not supported; use BF16, F16 or F32 weights, or a GGUF file", t.Name, t.DType)
		}
		name := arch.unwrap(t.Name)
		if _, taken := inv[name]; taken {
			return damaged("tensor %.80q is there under two names", name)
		}
		inv[name] = stored{encoding, t.Shape, t.Data}
	}
	// A tied matrix is saved once, under either of its names.
	head, hasHead := inv[output.folder]
	if _, hasEmbedding := inv[embedding.folder]; mayTie && hasHead && !hasEmbedding {
		inv[embedding.folder], hasHead = head, false
		delete(inv, output.folder)
	}
	return c.bind(arch.weights(c.Params, mayTie && !hasHead), inv, func(n names) string { return n.folder })
}
