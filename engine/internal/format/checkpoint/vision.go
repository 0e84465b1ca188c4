package checkpoint

import (
	"slices"
	"strings"
)

// A visionWrapper is a model that holds a language model beside a vision tower.
// Text never passes through the tower, so only the language model is read.
type visionWrapper struct {
	model string // model_type in config.json, whose text_config is the language model's
	class string // of transformers
}

// isVision reports whether a tensor of either format is there only for images.
func (a *architecture) isVision(tensor string) bool {
	part, _, _ := strings.Cut(strings.TrimPrefix(tensor, "model."), ".")
	return a.vision != nil && slices.Contains([]string{"v", "mm", "vision_tower", "multi_modal_projector"}, part)
}

// unwrap returns the name that a folder's tensor would have without the wrapper.
func (a *architecture) unwrap(tensor string) string {
	rest, wrapped := strings.CutPrefix(strings.TrimPrefix(tensor, "model."), "language_model.")
	switch {
	case a.vision == nil || !wrapped:
		return tensor
	case rest == output.folder:
		return rest
	}
	return "model." + strings.TrimPrefix(rest, "model.")
}
