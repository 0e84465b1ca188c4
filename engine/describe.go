package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

// A Description is what a model's files say of it.
type Description struct {
	Architecture string // as GGUF calls it, such as "llama", whatever the format
	Parameters   int64  // of the language model, without a vision tower
	Type         string // of the weights, such as "Q4_K_M" or "BF16"
	Format       string // "gguf" or "safetensors"
	Bytes        int64  // of the weights' files
	Context      int    // that the model declares; [Info] has the one that fits
	Width        int
	Layers       int
	Kind         Kind
	Dimensions   int      // of the vectors of the kind Embedding
	Prompts      []string // the names of those that it has for its texts, sorted
	Sees         bool     // it takes images
	Modified     time.Time

	_ [0]func()
}

// Describe reads the headers of a model, named as for [Load], that this host has. It
// downloads nothing, and gives Load's error for a model that cannot run. If the model
// is not here, the error matches [io/fs.ErrNotExist].
func Describe(ctx context.Context, name string) (Description, error) {
	if ctx.Err() != nil {
		return Description{}, context.Cause(ctx)
	}
	place, err := transfer.Locate(name)
	if err != nil {
		return Description{}, err
	}
	file, blocks, err := models.Open(place.Path)
	if err != nil {
		return Description{}, err
	}
	defer file.Close()
	return description(place.About(file).Summary, blocks, place.Sees(file, blocks)), nil
}

// Describe is [Describe] of the files that were loaded, whichever host has them. The
// Type is that of Options.Quant, if that was set.
func (m *Model) Describe() Description {
	return description(m.held.Weights.About.Summary, m.held.Weights.Blocks, m.seer != nil)
}

func description(s checkpoint.Summary, blocks *nn.Model, sees bool) Description {
	d := Description{
		Kind: kindOf(blocks), Architecture: s.Architecture, Parameters: s.Parameters, Type: s.Type, Format: s.Format, Bytes: s.Bytes,
		Context: blocks.Context, Width: blocks.Width, Layers: len(blocks.Layers), Modified: s.Modified, Sees: sees,
	}
	if d.Kind == Embedding {
		d.Dimensions, d.Prompts = blocks.Outputs(), slices.Sorted(maps.Keys(blocks.Encoding.Prompts))
	}
	return d
}

// Recommend sets those of a request's Temperature, TopK, TopP, MinP, RepeatPenalty and
// Stop that the model's own files give, and leaves the rest. They come from a GGUF
// file's general.sampling keys, a folder's generation_config.json, or the parameters
// of one of Ollama's models.
func (m *Model) Recommend(r *Request) {
	s := m.held.Weights.About.Sampling
	for setting, value := range s.Values {
		switch setting {
		case checkpoint.Temperature:
			r.Temperature = float32(value)
		case checkpoint.TopK:
			r.TopK = int(value)
		case checkpoint.TopP:
			r.TopP = float32(value)
		case checkpoint.MinP:
			r.MinP = float32(value)
		case checkpoint.RepeatPenalty:
			r.RepeatPenalty = float32(value)
		}
	}
	if len(s.Stop) > 0 {
		r.Stop = slices.Clone(s.Stop)
	}
}
