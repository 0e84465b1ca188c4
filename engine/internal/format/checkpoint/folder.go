package checkpoint

import (
	"encoding/json"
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
	maxConfigBytes = 16 << 20 // a quantization_config may list every expert
)

// A Config is the keys of config.json.
type Config map[string]json.RawMessage

func openFolder(dir string) (*Checkpoint, error) {
	c, err := OpenConfig(dir)
	if err != nil {
		return nil, err
	}
	f, err := safetensors.OpenFolder(dir)
	if err != nil {
		return nil, err
	}
	c.Path, c.files = dir, f
	return c, nil
}

func (c *Checkpoint) listFolder(skip func(name string) bool) error {
	quantisation, err := safetensors.ParseQuantisation(c.Config["quantization_config"])
	f, hasWeights := c.files.(*safetensors.File)
	if err != nil || !hasWeights {
		return err
	}
	weights, err := f.Weights(quantisation, skip)
	for _, w := range weights {
		c.unclaimed[w.Name] = stored{w.Type, w.Shape, w.Data}
	}
	return err
}

// OpenConfig returns a folder's settings alone, with no tensors.
func OpenConfig(dir string) (*Checkpoint, error) {
	c := &Checkpoint{Name: folderName(dir), Path: filepath.Join(dir, configName), Config: Config{}}
	err := modelfile.ReadJSON(c.Path, maxConfigBytes, &c.Config)
	if errors.Is(err, fs.ErrNotExist) {
		err = noConfig(dir)
	}
	return c, err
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
