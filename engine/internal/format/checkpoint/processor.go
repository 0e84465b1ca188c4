package checkpoint

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

const processorName, imageProcessorName = "processor_config.json", "preprocessor_config.json"

// ProcessorFiles lists those that [OpenProcessor] reads.
func ProcessorFiles() []string { return []string{processorName, imageProcessorName} }

// OpenProcessor returns the settings of a folder's image processor, which may be none.
// transformers 5 nests them in the processor's.
func OpenProcessor(dir string) (*Checkpoint, error) {
	c := &Checkpoint{Path: filepath.Join(dir, processorName)}
	var outer struct {
		Images Config `json:"image_processor"`
	}
	err := modelfile.ReadJSON(c.Path, maxConfigBytes, &outer)
	c.Config = outer.Images
	if c.Config == nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		c.Path = filepath.Join(dir, imageProcessorName)
		err = modelfile.ReadJSON(c.Path, maxConfigBytes, &c.Config)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return c, err
}
