package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// A wordPiece cuts a word into the longest tokens from its start. Here a word
// begins with a space, and so does each token that may begin one.
type wordPiece struct{ mostChars int }

const (
	usualWordChars = 100
	maxWordChars   = 1000 // a word takes time by the square of its length
)

func (w wordPiece) segment(e *encoder, word string) {
	before := len(e.ids)
	if utf8.RuneCountInString(word[1:]) <= w.mostChars {
		for end := len(word); end > 0; {
			if id := e.vocab.find(word[:end]); id != none {
				e.ids, word = append(e.ids, id), word[end:]
				end = len(word)
			} else {
				_, size := utf8.DecodeLastRuneInString(word[:end])
				end -= size
			}
		}
	}
	if word != "" {
		e.ids = append(e.ids[:before], e.unknown)
	}
}

func (t *Tokenizer) useWordPiece(list tokenList, mostChars int, begins func(spelling string) (string, bool)) (err error) {
	if t.unknown == none {
		return damaged("the WordPiece vocabulary has no unknown token")
	}
	pieces := tokenList{make([]string, len(list.spellings)), list.kinds}
	for id, spelling := range list.spellings {
		text, first := begins(spelling)
		if first {
			text = " " + text
		}
		pieces.spellings[id] = text
	}
	t.segmenter, t.splitters = wordPiece{mostChars}, []splitter{splitAsBERT}
	t.vocab, err = newVocab(pieces, plainText)
	return err
}

// readWordPiece is for GGUF, which marks the tokens that begin a word, and not the others.
func (t *Tokenizer) readWordPiece(f *gguf.File, list tokenList) error {
	// Older files do not say, and only their tokens tell a cased vocabulary.
	lower, err := gguf.Optional(f.Bool, keyPrefix+"normalizer.lowercase", !list.hasWord(spaceMark+"A"))
	if err != nil {
		return err
	}
	strip, err := gguf.Optional(f.Bool, keyPrefix+"normalizer.strip_accents", lower)
	if err != nil {
		return err
	}
	t.normalizers, t.wantsBOS = bertNormalizers(true, true, strip, lower), true
	for id, spelling := range list.spellings {
		if list.kinds[id] != normalToken {
			list.spellings[id] = strings.TrimPrefix(spelling, spaceMark)
		}
	}
	return t.useWordPiece(list, usualWordChars, func(spelling string) (string, bool) { return strings.CutPrefix(spelling, spaceMark) })
}

func (l tokenList) hasWord(spelling string) bool {
	for id, own := range l.spellings {
		if own == spelling && l.kinds[id] == normalToken {
			return true
		}
	}
	return false
}

func bertNormalizers(clean, ideographs, strip, lower bool) (steps []normalizer) {
	for _, step := range []struct {
		wanted bool
		normalizer
	}{{clean, dropControls}, {ideographs, isolateIdeographs}, {strip, stripAccents}, {lower, lowercase}} {
		if step.wanted {
			steps = append(steps, step.normalizer)
		}
	}
	return steps
}

func dropControls(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= ' ' && r < 0x7f || r == '\t' || r == '\n' || r == '\r' {
			return r
		}
		if r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) {
			return -1
		}
		return r
	}, text)
}

// ideographs are BERT's. Hugging Face's tokenizers and llama.cpp both leave out U+2B820 to U+2B91F.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4dbf, Stride: 1}, {Lo: 0x4e00, Hi: 0x9fff, Stride: 1}, {Lo: 0xf900, Hi: 0xfaff, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0x20000, Hi: 0x2a6df, Stride: 1}, {Lo: 0x2a700, Hi: 0x2b81f, Stride: 1}, {Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1}, {Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1}},
}

func isolateIdeographs(text string) string {
	var spaced strings.Builder
	done := 0
	for i, r := range text {
		if r >= 0x3400 && unicode.Is(ideographs, r) {
			spaced.WriteString(text[done:i] + " " + string(r) + " ")
			done = i + utf8.RuneLen(r)
		}
	}
	return spaced.String() + text[done:]
}

// splitAsBERT makes a word of each punctuation mark, and of what lies between those and white space.
func splitAsBERT(text string, emit func(string)) {
	isMark := func(r rune) bool { return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r) }
	for field := range strings.FieldsSeq(text) {
		for field != "" {
			end := strings.IndexFunc(field, isMark)
			if end < 0 {
				end = len(field)
			} else if end == 0 {
				_, end = utf8.DecodeRuneInString(field)
			}
			emit(" " + field[:end])
			field = field[end:]
		}
	}
}
