package tokenizer

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// A charMap is SentencePiece's compiled rules of normalization: a double-array
// trie of what to replace, whose values are offsets of replacements that end with 0.
type charMap struct {
	units        []uint32
	replacements string
}

// maxRuleBytes bounds both sides of a rule. NFKC's longest result has 33 bytes.
const maxRuleBytes = 64

func readCharMap(blob []byte) (*charMap, error) {
	m := new(charMap)
	if len(blob) == 0 {
		return m, nil
	}
	if len(blob) < 4 || int64(binary.LittleEndian.Uint32(blob)) > int64(len(blob)-4) {
		return nil, damaged("precompiled_charsmap is cut short")
	}
	size := int(binary.LittleEndian.Uint32(blob))
	m.units, m.replacements = make([]uint32, size/4), string(blob[4+size:])
	for i := range m.units {
		m.units[i] = binary.LittleEndian.Uint32(blob[4+4*i:])
	}
	for replacement := range strings.SplitSeq(m.replacements, "\x00") {
		if len(replacement) > maxRuleBytes {
			return nil, damaged("precompiled_charsmap has a replacement of over %d bytes", maxRuleBytes)
		}
	}
	return m, nil
}

func (m *charMap) apply(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		replacement, size := m.longest(text)
		if size > 0 {
			out.WriteString(replacement)
		} else {
			var r rune
			r, size = utf8.DecodeRuneInString(text)
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// longest finds the rule for the most bytes at the start of text.
func (m *charMap) longest(text string) (replacement string, size int) {
	const isValue, hasValue, isFar = 1 << 31, 1 << 8, 1 << 9
	unit := func(at uint32) uint32 {
		if int64(at) >= int64(len(m.units)) {
			return isValue
		}
		return m.units[at]
	}
	children := func(at uint32) uint32 { return at ^ unit(at)>>10<<(unit(at)&isFar>>6) }
	at := children(0)
	for i := 0; i < min(len(text), maxRuleBytes) && text[i] != 0; i++ {
		at ^= uint32(text[i])
		u := unit(at)
		if u&(isValue|0xff) != uint32(text[i]) {
			break
		}
		at = children(at)
		if offset := int(unit(at) &^ isValue); u&hasValue != 0 && offset < len(m.replacements) {
			replacement, _, _ = strings.Cut(m.replacements[offset:], "\x00")
			size = i + 1
		}
	}
	return replacement, size
}
