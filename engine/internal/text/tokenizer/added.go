package tokenizer

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An addedToken is found by its spelling, before any splitting or merging.
type addedToken struct {
	spelling string
	id       int32
	control  bool
	matchRules
}

// matchRules are named as in tokenizer.json.
type matchRules struct {
	LStrip     bool `json:"lstrip"`      // swallows the white space before it
	RStrip     bool `json:"rstrip"`      // swallows the white space after it
	SingleWord bool `json:"single_word"` // does not match inside a word
}

type addedTokens struct {
	sorted []addedToken // by spelling
	begins [256]bool
}

func newAddedTokens(list tokenList, rules func(id int32) matchRules) addedTokens {
	var a addedTokens
	for id, kind := range list.kinds {
		if spelling := list.spellings[id]; spelling != "" && (kind == userToken || kind == controlToken) {
			// The clone lets go of the file's text, of which spelling is a part.
			a.sorted = append(a.sorted, addedToken{strings.Clone(spelling), int32(id), kind == controlToken, rules(int32(id))})
			a.begins[spelling[0]] = true
		}
	}
	slices.SortStableFunc(a.sorted, func(x, y addedToken) int { return strings.Compare(x.spelling, y.spelling) })
	return a
}

// A tokenFilter says whether a token counts where rest, which begins with it, does.
type tokenFilter func(token *addedToken, rest string) bool

// cut splits text around its first added token. If it has none, before is all of it.
func (a *addedTokens) cut(text string, counts tokenFilter) (before string, id int32, after string) {
	for i := range len(text) {
		if !a.begins[text[i]] {
			continue
		}
		token := a.longest(text[i:], counts)
		if token == nil {
			continue
		}
		before, after = text[:i], text[i+len(token.spelling):]
		if token.SingleWord && touchesWord(before, after) {
			continue
		}
		if token.LStrip {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if token.RStrip {
			after = strings.TrimLeftFunc(after, unicode.IsSpace)
		}
		return before, token.id, after
	}
	return text, none, ""
}

// longest returns the longest token that text begins with, or nil. It narrows
// the sorted list a byte at a time.
func (a *addedTokens) longest(text string, counts tokenFilter) (found *addedToken) {
	rest := a.sorted
	for i := 0; i < len(text) && len(rest) > 0; i++ {
		if b := text[i]; rest[0].spelling[i] != b || rest[len(rest)-1].spelling[i] != b {
			rest = rest[sort.Search(len(rest), func(j int) bool { return rest[j].spelling[i] >= b }):]
			rest = rest[:sort.Search(len(rest), func(j int) bool { return rest[j].spelling[i] > b })]
		}
		for ; len(rest) > 0 && len(rest[0].spelling) == i+1; rest = rest[1:] {
			if counts(&rest[0], text) {
				found = &rest[0]
			}
		}
	}
	return found
}

func touchesWord(before, after string) bool {
	inWord := func(r rune, _ int) bool { return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Pc) }
	return inWord(utf8.DecodeLastRuneInString(before)) || inWord(utf8.DecodeRuneInString(after))
}
