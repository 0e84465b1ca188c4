package engine

import (
	"cmp"
	"context"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

// A Tokenizer turns text into a model's tokens and back. It is safe for
// concurrent use.
type Tokenizer struct {
	_     [0]func()
	vocab *tokenizer.Tokenizer
	sight sight
	blind error // why sight is nil
}

// EncodeOptions are the settings of Encode.
type EncodeOptions struct {
	NoBOS     bool // add no start token, even if the model wants one
	NoSpecial bool // read the spellings of special tokens as plain text

	_ [0]func()
}

// OpenTokenizer reads only the tokenizer of a model, named as for Load, or of a
// GGUF file that holds just a vocabulary. Of opts it uses Download.
func OpenTokenizer(ctx context.Context, name string, opts *Options) (*Tokenizer, error) {
	if !hub.IsName(name) {
		return OpenLocalTokenizer(name)
	}
	path, err := hub.ResolveTokenizer(ctx, name, cmp.Or(opts, &Options{}).Download)
	if err != nil {
		return nil, err
	}
	return openTokenizerAt(path)
}

// OpenLocalTokenizer is OpenTokenizer for a model that this host has. Like
// [Describe], it downloads nothing, and does not ask the hub for a later revision.
func OpenLocalTokenizer(name string) (*Tokenizer, error) {
	place, err := transfer.Locate(name)
	if err != nil {
		return nil, err
	}
	return openTokenizerAt(place.Path)
}

func openTokenizerAt(path string) (*Tokenizer, error) {
	vocab, err := checkpoint.OpenTokenizer(path)
	if err != nil {
		return nil, err
	}
	return &Tokenizer{vocab: vocab}, nil
}

// Encode returns the tokens of text. A nil opts means the defaults.
func (t *Tokenizer) Encode(text string, opts *EncodeOptions) []int32 {
	opts = cmp.Or(opts, &EncodeOptions{})
	return t.vocab.Encode(text, tokenizer.Options{BOS: !opts.NoBOS, Special: !opts.NoSpecial})
}

// Size returns the number of tokens, whose ids begin at 0.
func (t *Tokenizer) Size() int { return t.vocab.Size() }

// Decode returns the text of tokens, without the special ones.
func (t *Tokenizer) Decode(tokens []int32) string { return t.vocab.Decode(tokens) }

// Bytes returns what a token adds to a text, which may be part of a character, or
// else a special token's spelling.
func (t *Tokenizer) Bytes(id int32) []byte { return t.vocab.Spell(id) }
