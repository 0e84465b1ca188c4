// Package tokenizer turns text into a model's token ids and back. It reads
// SentencePiece, byte-level BPE, WordPiece and Unigram vocabularies from GGUF
// files and Hugging Face folders.
//
// Encoding cuts out the added tokens, splits the rest into words, and cuts
// each word into tokens. All of it works on the text's own bytes: the
// spellings in files, such as Ġ and ▁ for a space, are undone at load.
package tokenizer

import (
	"slices"
	"strings"
)

// none stands for a token that the vocabulary lacks.
const none = -1

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	vocab *vocab
	added addedTokens

	normalizers []normalizer
	prefix      prefixRule
	splitters   []splitter
	wholeWords  bool // a word that is a token is taken without merging
	ranks       ranker
	segmenter   segmenter // or nil, to merge by ranks

	bos, unknown int32
	wantsBOS     bool
	ends         []int32
	suppressed   []int32
	frames       frames

	chat    Chat
	symbols symbols
	infill  infill
}

// A prefixRule says which stretches of text between added tokens get a space
// in front.
type prefixRule uint8

const (
	prefixNone           prefixRule = iota
	prefixAll                       // SentencePiece
	prefixIfMissing                 // Metaspace's "always"
	prefixFirstIfMissing            // Metaspace's "first"
)

func (r prefixRule) applies(text string, first bool) bool {
	if r == prefixAll {
		return true
	}
	return text[0] != ' ' && (r == prefixIfMissing || r == prefixFirstIfMissing && first)
}

// Options says how to encode.
type Options struct {
	BOS     bool // begin with exactly one BOS token, if the model wants one
	Special bool // read the spellings of control tokens, such as <|im_end|>, as those tokens
}

// Encode returns the ids of text, which need not be valid UTF-8.
func (t *Tokenizer) Encode(text string, opts Options) []int32 {
	return t.encode(text, opts.BOS, func(token *addedToken, _ string) bool { return opts.Special || !token.control })
}

func (t *Tokenizer) encode(text string, bos bool, counts tokenFilter) []int32 {
	e := encoder{Tokenizer: t, ids: make([]int32, 0, len(text)/4+2)}
	addBOS := bos && t.wantsBOS
	if addBOS {
		e.ids = append(e.ids, t.bos)
	}
	for first := true; text != ""; first = false {
		before, id, after := t.added.cut(text, counts)
		if before != "" {
			e.split(t.normalize(before, first), t.splitters)
		}
		// Chat templates spell out the BOS that is already there.
		if id != none && (!addBOS || id != t.bos || len(e.ids) > 1) {
			e.ids = append(e.ids, id)
		}
		text = after
	}
	return e.ids
}

// Piece returns the bytes that a token adds to the text, which may be part of
// a character. They are empty for control tokens and for ids out of range. The
// caller must not change them.
func (t *Tokenizer) Piece(id int32) []byte {
	if id < 0 || int(id) >= t.Size() {
		return nil
	}
	return t.vocab.piece(id)
}

// Decode joins the pieces of ids. If ids begin with BOS they are a whole text,
// and lose the space that SentencePiece puts in front of one; otherwise they
// continue a text, and keep it.
func (t *Tokenizer) Decode(ids []int32) string {
	var text strings.Builder
	for _, id := range ids {
		text.Write(t.Piece(id))
	}
	if t.prefix != prefixNone && t.bos != none && len(ids) > 0 && ids[0] == t.bos {
		return strings.TrimPrefix(text.String(), " ")
	}
	return text.String()
}

// BOS returns the token that begins a sequence, or -1 if there is none, and
// whether the model wants it in front of a prompt.
func (t *Tokenizer) BOS() (id int32, wanted bool) { return t.bos, t.wantsBOS }

// IsEnd reports whether a token ends generation: the end of a text or of a turn.
func (t *Tokenizer) IsEnd(id int32) bool { return slices.Contains(t.ends, id) }

// Suppressed returns the tokens that the model's files forbid it to generate.
// The caller must not change them.
func (t *Tokenizer) Suppressed() []int32 { return t.suppressed }

// Size returns the number of ids. A model's output may be padded to more.
func (t *Tokenizer) Size() int { return len(t.vocab.starts) - 1 }
