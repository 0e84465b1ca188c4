package tokenizer

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// A unigram cuts a word into the tokens whose scores have the largest sum.
type unigram struct {
	scores       []float32
	unknownScore float64
	longest      int // token, in bytes
}

// maxUnigramBytes bounds the tries at each character. SentencePiece's tokens have 16 characters at most, by default.
const maxUnigramBytes = 256

// A path is the best way to some byte of a word, by its last token.
type path struct {
	score     float64
	start, id int32
}

func (t *Tokenizer) useUnigram(list tokenList, scores []float32) error {
	if t.unknown == none {
		return damaged("the Unigram vocabulary has no unknown token")
	}
	u := unigram{scores: append(scores, make([]float32, max(0, len(list.kinds)-len(scores)))...)}
	for id, kind := range list.kinds {
		if kind == normalToken {
			u.unknownScore, u.longest = min(u.unknownScore, float64(u.scores[id])), max(u.longest, len(t.vocab.piece(int32(id))))
		}
	}
	if u.longest > maxUnigramBytes {
		return damaged("a Unigram token has %d bytes, over the limit of %d", u.longest, maxUnigramBytes)
	}
	const unknownPenalty = 10
	u.unknownScore -= unknownPenalty
	t.segmenter = u
	return nil
}

func (u unigram) segment(e *encoder, word string) {
	best := slices.Grow(e.paths[:0], len(word)+1)[:len(word)+1]
	e.paths, best[0] = best, path{}
	for i := range best[1:] {
		best[1+i] = path{score: math.Inf(-1), id: none}
	}
	offer := func(start, end int, id int32, score float64) {
		if score += best[start].score; score > best[end].score || best[end].id == none {
			best[end] = path{score, int32(start), id}
		}
	}
	for start := range word {
		for end := start; end == start || end < min(len(word), start+u.longest); {
			_, size := utf8.DecodeRuneInString(word[end:])
			end += size
			if id := e.vocab.find(word[start:end]); id != none {
				offer(start, end, id, float64(u.scores[id]))
			} else if end == start+size {
				offer(start, end, e.unknown, u.unknownScore)
			}
		}
	}
	before := len(e.ids)
	for end := int32(len(word)); end > 0; end = best[end].start {
		// A run of unknown characters is one token.
		if id := best[end].id; id != e.unknown || len(e.ids) == before || e.ids[len(e.ids)-1] != id {
			e.ids = append(e.ids, id)
		}
	}
	slices.Reverse(e.ids[before:])
}

func (t *Tokenizer) readUnigram(f *gguf.File, list tokenList, inFile int) error {
	scores, err := readScores(f, inFile)
	if err != nil {
		return err
	}
	numbers, err := gguf.Optional(f.Ints, keyPrefix+"precompiled_charsmap", nil)
	if err != nil {
		return err
	}
	blob := make([]byte, len(numbers))
	for i, n := range numbers {
		blob[i] = byte(n)
	}
	chars, err := readCharMap(blob)
	if err != nil {
		return err
	}
	t.normalizers, t.splitters = append(t.normalizers, chars.apply), splitWhereSafe(t.vocab)
	tidy, err := gguf.Optional(f.Bool, keyPrefix+"remove_extra_whitespaces", false)
	if err != nil {
		return err
	}
	if tidy {
		t.normalizers = append(t.normalizers, joinWords(func(r rune) bool { return r == ' ' }))
	}
	prefix, err := gguf.Optional(f.Bool, keyPrefix+"add_space_prefix", true)
	if err != nil {
		return err
	}
	if prefix {
		t.prefix = prefixIfMissing
	}
	return t.useUnigram(list, scores)
}
