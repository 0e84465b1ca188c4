package checkpoint

import (
	"encoding/json"
	"math"
	"path/filepath"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// A Setting is one number that steers sampling.
type Setting int

// The settings.
const (
	Temperature Setting = iota
	TopK
	TopP
	MinP
	RepeatPenalty
)

// settings has each one's keys in the three formats, and the values that make sense.
var settings = [...]struct {
	gguf, folder, ollama string
	least, most          float64
}{
	Temperature:   {"temp", "temperature", "temperature", 0, 100},
	TopK:          {"top_k", "top_k", "top_k", -1, math.MaxInt32},
	TopP:          {"top_p", "top_p", "top_p", 1e-9, 1},
	MinP:          {"min_p", "min_p", "min_p", 0, 1},
	RepeatPenalty: {"penalty_repeat", "repetition_penalty", "repeat_penalty", 0.01, 100},
}

// Sampling is what a model's makers recommend. It is only advice, so whatever is
// unreadable or makes no sense is left out.
type Sampling struct {
	Values map[Setting]float64
	Stop   []string
}

func (s *Sampling) set(setting Setting, value float64) {
	bounds := settings[setting]
	if value >= bounds.least && value <= bounds.most && (setting != TopK || value == math.Trunc(value)) {
		s.Values[setting] = max(0, value) // a top-k of -1 means none, as 0 does
	}
}

// setFromJSON passes over null too.
func (s *Sampling) setFromJSON(setting Setting, text json.RawMessage) {
	var value *float64
	if json.Unmarshal(text, &value) == nil && value != nil {
		s.set(setting, *value)
	}
}

func readKeys(path string) (keys Config) {
	_ = modelfile.ReadJSON(path, maxConfigBytes, &keys) // then there are none
	return keys
}

// Sampling reads a GGUF file's general.sampling keys, or a folder's generation_config.json.
// It is for a checkpoint from [Open].
func (c *Checkpoint) Sampling() Sampling {
	s := Sampling{Values: map[Setting]float64{}}
	if c.GGUF != nil {
		for setting, keys := range settings {
			if value, err := c.GGUF.Float("general.sampling." + keys.gguf); err == nil {
				s.set(Setting(setting), value)
			}
		}
		return s
	}
	config := readKeys(filepath.Join(c.Path, "generation_config.json"))
	for setting, keys := range settings {
		s.setFromJSON(Setting(setting), config[keys.folder])
	}
	// transformers is greedy without the key too, but many files that lack it give a
	// temperature, which vLLM uses.
	if string(config["do_sample"]) == "false" {
		s.set(Temperature, 0)
	}
	return s
}

// AddOllama lets the file of a Modelfile's parameters override what is there.
func (s *Sampling) AddOllama(path string) {
	params := readKeys(path)
	for setting, keys := range settings {
		s.setFromJSON(Setting(setting), params[keys.ollama])
	}
	var stops []any
	_ = json.Unmarshal(params["stop"], &stops) // then there are none
	for _, stop := range stops {
		if text, _ := stop.(string); text != "" {
			s.Stop = append(s.Stop, text)
		}
	}
}
