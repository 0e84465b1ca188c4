package tokenizer

import (
	"slices"
	"strconv"
	"strings"
)

// An alphabet is how a file spells its tokens.
type alphabet uint8

const (
	markedSpaces alphabet = iota
	spelledBytes
	plainText
)

func alphabetOf(byteLevel bool) alphabet {
	if byteLevel {
		return spelledBytes
	}
	return markedSpaces
}

// spaceMark is how SentencePiece spells a space.
const spaceMark = "▁"

// byteOf undoes the byte-level alphabet, in which the bytes that print in
// Latin-1 stand for themselves and the other 68 take U+0100 onward, in order.
// Characters outside the alphabet map to -1.
var byteOf = func() (table [256 + 68]int16) {
	moved := 256
	for b := range int16(256) {
		table[b] = b
		if b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			table[b], table[moved] = -1, b
			moved++
		}
	}
	return table
}()

// spellByteLevel returns the spelling of some bytes.
func spellByteLevel(piece []byte) string {
	spelling := make([]rune, len(piece))
	for i, b := range piece {
		spelling[i] = rune(b)
		if byteOf[b] < 0 {
			spelling[i] = 256 + rune(slices.Index(byteOf[256:], int16(b)))
		}
	}
	return string(spelling)
}

// appendByteLevel appends the bytes that spelling stands for. If it is not in
// the alphabet, no text merges into it: it is appended as it is, and ok is false.
func appendByteLevel(dst []byte, spelling string) (_ []byte, ok bool) {
	start := len(dst)
	for _, r := range spelling {
		if int(r) >= len(byteOf) || byteOf[r] < 0 {
			return append(dst[:start], spelling...), false
		}
		dst = append(dst, byte(byteOf[r]))
	}
	return dst, true
}

// appendSentencePiece is like appendByteLevel. Only a plain space is outside
// its alphabet.
func appendSentencePiece(dst []byte, spelling string) (_ []byte, ok bool) {
	ok = !strings.Contains(spelling, " ")
	for {
		before, after, found := strings.Cut(spelling, spaceMark)
		dst = append(dst, before...)
		if !found {
			return dst, ok
		}
		dst, spelling = append(dst, ' '), after
	}
}

// parseByteToken reads a spelling such as <0x0A>.
func parseByteToken(spelling string) (b byte, ok bool) {
	if len(spelling) != len("<0x00>") || spelling[:3] != "<0x" || spelling[5] != '>' {
		return 0, false
	}
	n, err := strconv.ParseUint(spelling[3:5], 16, 8)
	return byte(n), err == nil
}
