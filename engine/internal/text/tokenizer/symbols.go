package tokenizer

import (
	"bytes"
	"sync"

	"github.com/goclust/goclust/engine/internal/text/trie"
)

// ControlMark stands on both sides of a control token's spelling in its
// symbols. It is never part of UTF-8.
const ControlMark = "\xff"

// symbols are built when first asked for, since plain generation needs none.
type symbols struct {
	controls, arranging sync.Once
	ofControl           map[int32][]byte
	trie                *trie.Trie
}

// Symbols is Piece for those who must tell control tokens apart, as a grammar does.
func (t *Tokenizer) Symbols(id int32) []byte {
	if piece := t.Piece(id); len(piece) > 0 {
		return piece
	}
	s := &t.symbols
	s.controls.Do(func() {
		s.ofControl = map[int32][]byte{}
		for _, token := range t.added.sorted {
			if token.control {
				s.ofControl[token.id] = []byte(ControlMark + token.spelling + ControlMark)
			}
		}
	})
	return s.ofControl[id]
}

// Spell returns a copy of a token's piece, or of a control token's spelling.
func (t *Tokenizer) Spell(id int32) []byte {
	if piece := t.Piece(id); len(piece) > 0 {
		return bytes.Clone(piece)
	}
	return bytes.ReplaceAll(t.Symbols(id), []byte(ControlMark), nil)
}

// Symbolise returns the symbols of the tokens that would make text.
func (t *Tokenizer) Symbolise(text string) string {
	var out []byte
	for text != "" {
		before, id, after := t.added.cut(text, func(*addedToken, string) bool { return true })
		out, text = append(append(out, before...), t.Symbols(id)...), after
	}
	return string(out)
}

// Trie returns the tokens, arranged by their symbols.
func (t *Tokenizer) Trie() *trie.Trie {
	s := &t.symbols
	s.arranging.Do(func() { s.trie = trie.New(t.Size(), t.Symbols, t.IsEnd) })
	return s.trie
}
