package engine

import (
	"errors"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// ErrNoInfill says that a model has no tokens to mark a gap with.
var ErrNoInfill = errors.New("the model cannot fill in the middle of a text; use one that was trained to, such as Qwen2.5-Coder")

// A Gap is a place in a file, for a model of code to fill in.
type Gap struct {
	Before, After string
	Files         []File // others, which the model is shown first

	_ [0]func()
}

// A File is a name and a text.
type File struct {
	Name, Text string

	_ [0]func()
}

// FillsGaps reports whether EncodeGap can work.
func (t *Tokenizer) FillsGaps() bool { return t.vocab.FillsGaps() }

// EncodeGap returns the prompt that asks for what belongs in a gap, in at most so many
// tokens. The spellings of special tokens in it stay text.
func (t *Tokenizer) EncodeGap(gap *Gap, context int) ([]int32, error) {
	if !t.FillsGaps() {
		return nil, ErrNoInfill
	}
	var files []tokenizer.File
	texts := []string{gap.Before, gap.After}
	for _, f := range gap.Files {
		files = append(files, tokenizer.File{Name: f.Name, Text: f.Text})
		texts = append(texts, f.Name, f.Text)
	}
	if farTooLong(t.vocab, strings.Join(texts, ""), context) {
		return nil, lengthError{context: context}
	}
	return checkLength(t.vocab.EncodeGap(gap.Before, gap.After, files), context)
}
