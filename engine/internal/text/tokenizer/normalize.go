package tokenizer

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites the text between added tokens before it is split.
type normalizer func(text string) string

func (t *Tokenizer) normalize(text string, first bool) string {
	for _, n := range t.normalizers {
		text = n(text)
	}
	if t.vocab.alphabet == markedSpaces {
		text = strings.ReplaceAll(text, spaceMark, " ")
	}
	if text != "" && t.prefix.applies(text, first) {
		text = " " + text
	}
	return text
}

// lowercase takes each letter alone, so a final Σ becomes σ.
func lowercase(text string) string {
	return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307"))
}

func stripAccents(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 0x300 && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

// joinWords leaves one space between words, and none around them.
func joinWords(isSpace func(rune) bool) normalizer {
	return func(text string) string {
		var joined strings.Builder
		for word := range strings.FieldsFuncSeq(text, isSpace) {
			if joined.Len() > 0 {
				joined.WriteByte(' ')
			}
			joined.WriteString(word)
		}
		return joined.String()
	}
}

var spaceRun = regexp.MustCompile(" {2,}")

func collapseSpaces(text string) string { return spaceRun.ReplaceAllString(text, " ") }

func trimStart(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

func trimEnd(text string) string { return strings.TrimRightFunc(text, unicode.IsSpace) }
