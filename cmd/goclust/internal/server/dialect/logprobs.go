package dialect

import (
	"fmt"
	"unicode/utf8"

	"github.com/goclust/goclust/engine"
)

// A Logprob is a token's probability, as OpenAI's chats and Ollama give it.
type Logprob struct {
	Token   string    `json:"token"`
	Logprob float32   `json:"logprob"`
	Bytes   []int     `json:"bytes"`
	Top     []Logprob `json:"top_logprobs,omitzero"`
}

// Logprobs leaves out the reasoning, and special tokens such as the one that ends the answer.
func Logprobs(tokens ...engine.Token) []Logprob {
	shown := []Logprob{}
	for _, t := range tokens {
		if t.Logprobs == nil || t.Logprobs[0].Special || t.InReasoning {
			continue
		}
		list := make([]Logprob, len(t.Logprobs))
		for i, l := range t.Logprobs {
			list[i] = Logprob{Token: Spell(l.Bytes, ""), Logprob: l.Value, Bytes: Numbers(l.Bytes)}
		}
		list[0].Top = list[1:]
		shown = append(shown, list[0])
	}
	return shown
}

// Numbers keeps bytes from being written in base64.
func Numbers(bytes []byte) []int {
	numbers := make([]int, len(bytes))
	for i, b := range bytes {
		numbers[i] = int(b)
	}
	return numbers
}

// Spell shows a token that is not whole characters as escapes, after a prefix.
func Spell(token []byte, prefix string) string {
	if utf8.Valid(token) {
		return string(token)
	}
	escaped := []byte(prefix)
	for _, b := range token {
		escaped = fmt.Appendf(escaped, `\x%02x`, b)
	}
	return string(escaped)
}
