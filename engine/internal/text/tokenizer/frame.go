package tokenizer

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// A slot of a frame is a token, or the place of a text.
type slot struct{ id, kind int32 }

// The ids of the places.
const (
	firstText  = -2
	secondText = -3
)

// frames say what an encoder reads around one text, and around a pair.
type frames struct{ single, pair []slot }

// Frame puts the model's own tokens around a text, or around two unless second is
// nil. It returns the ids, and for each the type of its segment.
func (t *Tokenizer) Frame(first, second []int32) (ids, types []int32) {
	frame := t.frames.pair
	if second == nil {
		frame = t.frames.single
	}
	for _, s := range frame {
		switch s.id {
		case firstText:
			ids = append(ids, first...)
		case secondText:
			ids = append(ids, second...)
		default:
			ids = append(ids, s.id)
		}
		for len(types) < len(ids) {
			types = append(types, s.kind)
		}
	}
	return ids, types
}

// newFrames leaves out the tokens that are none. The second text, and the token after it, have the type kind.
func newFrames(start, end, between, kind int32) frames {
	present := func(slots ...slot) []slot { return slices.DeleteFunc(slots, func(s slot) bool { return s.id == none }) }
	return frames{
		single: present(slot{id: start}, slot{id: firstText}, slot{id: end}),
		pair:   present(slot{id: start}, slot{id: firstText}, slot{id: end}, slot{id: between}, slot{secondText, kind}, slot{end, kind}),
	}
}

func onlyIf(wanted bool, id int32) int32 {
	if !wanted {
		return none
	}
	return id
}

func (t *Tokenizer) readFrames(f *gguf.File, model string, eos, separator int32) error {
	if model == wordPieceModel {
		t.frames = newFrames(t.bos, separator, none, 1)
		return nil
	}
	ends, err := gguf.Optional(f.Bool, keyPrefix+"add_eos_token", model == unigramModel)
	separates, errSeparates := gguf.Optional(f.Bool, keyPrefix+"add_sep_token", true)
	t.frames = newFrames(onlyIf(t.wantsBOS, t.bos), onlyIf(ends, eos), onlyIf(separates, separator), 0)
	return cmp.Or(err, errSeparates)
}

// A templateItem is one of TemplateProcessing.
type templateItem struct {
	SpecialToken, Sequence *struct {
		ID   string
		Type int32 `json:"type_id"`
	}
}

func (s *step) frame(items []templateItem) (frame []slot, err error) {
	for _, item := range items {
		switch text, token := item.Sequence, item.SpecialToken; {
		case text != nil && text.ID == "B":
			frame = append(frame, slot{secondText, text.Type})
		case text != nil:
			frame = append(frame, slot{firstText, text.Type})
		case token != nil:
			ids := s.SpecialTokens[token.ID].IDs
			if len(ids) == 0 {
				return nil, damaged("the post-processor in tokenizer.json gives no id for %.40q", token.ID)
			}
			for _, id := range ids {
				frame = append(frame, slot{int32(min(id, maxTokens)), token.Type})
			}
		}
		if len(frame) > maxSteps {
			return nil, unsupported("a post-processor of over %d tokens", maxSteps)
		}
	}
	return frame, nil
}

func (f frames) or(other frames) frames {
	if f.single == nil {
		f.single = other.single
	}
	if f.pair == nil {
		f.pair = other.pair
	}
	return f
}

func (f frames) check(list tokenList) error {
	for _, s := range slices.Concat(f.single, f.pair) {
		if s.id >= 0 && !list.has(int64(s.id)) {
			return damaged("a text is put beside the token %d, but there are %d tokens", s.id, len(list.spellings))
		}
	}
	return nil
}
