package engine

import (
	"github.com/goclust/goclust/engine/internal/text/sample"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// A Logprob is a token and the natural logarithm of its probability, as the
// model gave that: before biases, penalties, filters and temperature.
type Logprob struct {
	ID      int32
	Value   float32
	Bytes   []byte // which may be part of a character, or a special token's spelling
	Special bool   // it adds nothing to the text

	_ [0]func()
}

func newLogprob(vocab *tokenizer.Tokenizer, id int32, value float32) Logprob {
	return Logprob{ID: id, Value: value, Bytes: vocab.Spell(id), Special: len(vocab.Piece(id)) == 0}
}

func listLogprobs(vocab *tokenizer.Tokenizer, logits []float32, picked int32, likeliest []int32) (list []Logprob) {
	total := sample.LogTotal(logits)
	for _, id := range append([]int32{picked}, likeliest...) {
		list = append(list, newLogprob(vocab, id, min(0, logits[id]-total)))
	}
	return list
}
