// Package llamacpp is the endpoints of llama-server that OpenAI has no form for.
package llamacpp

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

type object = dialect.Object

// Dialect returns the API.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Routes: []dialect.Route{
			{Method: http.MethodPost, Path: "/tokenize", Read: tokenize, AnyKind: true},
			{Method: http.MethodPost, Path: "/detokenize", Read: detokenize, AnyKind: true},
			{Method: http.MethodPost, Path: "/v1/rerank", Read: readRerank, Kind: engine.Reranking},
			{Method: http.MethodPost, Path: "/rerank", Read: readRerank, Kind: engine.Reranking},
			{Method: http.MethodPost, Path: "/infill", Read: readInfill, Streams: dialect.StreamsIfAsked},
		},
		Refusal: dialect.UsualRefusal,
	}
}

// maxPieces bounds a list whose items each take far more memory than their text.
const maxPieces = 1 << 18

// tokenize also takes vLLM's fields, with which the start token is the default.
func tokenize(x *dialect.Exchange) (*dialect.Job, error) {
	text, start := "content", "add_special"
	if x.Has("prompt") {
		text, start = "prompt", "add_special_tokens"
	}
	x.Require(text)
	options := &engine.EncodeOptions{NoBOS: !x.Flag(start, text == "prompt"), NoSpecial: !x.Flag("parse_special", true)}
	content, withPieces := x.Text(text), x.Flag("with_pieces", false)
	if err := x.Finish(); err != nil {
		return nil, err
	}
	tokens := x.Model.Tokenizer.Encode(content, options)
	answer := object{"tokens": tokens, "count": len(tokens)}
	if withPieces && len(tokens) > maxPieces {
		return nil, dialect.BadField("invalid_value", "with_pieces", "%d tokens are over the limit of %d; send the text in parts", len(tokens), maxPieces)
	} else if withPieces {
		answer["tokens"] = pieces(x.Model.Tokenizer, tokens)
	}
	return dialect.Reply(answer), nil
}

type piece struct {
	ID    int32 `json:"id"`
	Piece any   `json:"piece"` // a string, or bytes that are not whole characters
}

func pieces(vocab *engine.Tokenizer, tokens []int32) []piece {
	list := make([]piece, len(tokens))
	for i, id := range tokens {
		bytes := vocab.Bytes(id)
		list[i] = piece{id, string(bytes)}
		if !utf8.Valid(bytes) {
			list[i].Piece = dialect.Numbers(bytes)
		}
	}
	return list
}

// maxText bounds what a short list of long tokens can ask for.
const maxText = 16 << 20

func detokenize(x *dialect.Exchange) (*dialect.Job, error) {
	x.Require("tokens")
	tokens := dialect.ReadTokens[[]int32](x.Fields, "tokens", "an array of tokens")
	x.CheckTokens("tokens", tokens)
	var text strings.Builder
	for _, id := range tokens {
		text.Write(x.Model.Tokenizer.Bytes(id))
		if text.Len() > maxText {
			x.Invalid("tokens", "their text is over the limit of %d MiB; send them in parts", maxText>>20)
			break
		}
	}
	return dialect.Reply(object{"content": text.String(), "prompt": text.String()}), x.Finish() // vLLM's clients read the second
}
