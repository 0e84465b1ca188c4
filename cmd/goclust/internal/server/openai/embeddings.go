package openai

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

type embedding struct {
	Object string `json:"object"`
	Index  int    `json:"index"`
	Vector any    `json:"embedding"`
}

func readEmbeddings(x *dialect.Exchange) (*dialect.Job, error) {
	r, inBase64 := readInputs(x.Fields), x.Choice("encoding_format", "float", "base64") == "base64"
	r.Normalize = true
	return x.Embed(r, "input", func(got engine.Embeddings) object {
		data := make([]embedding, len(got.Vectors))
		for i, vector := range got.Vectors {
			data[i] = embedding{"embedding", i, vector}
			if inBase64 {
				data[i].Vector = littleEndian(vector) // package json writes bytes so
			}
		}
		return object{"object": "list", "model": x.Model.Name, "data": data, "usage": object{"prompt_tokens": got.Tokens, "total_tokens": got.Tokens}}
	})
}

// readInputs takes a text, the tokens of one, or an array of either.
func readInputs(f dialect.Fields) (r engine.EmbedRequest) {
	const name, forms = "input", "a string, or an array of strings, of tokens or of arrays of tokens"
	f.Require(name)
	switch first := bytes.TrimLeft(bytes.TrimPrefix(f.Raw(name), []byte("[")), " \t\r\n"); {
	case !f.Has(name):
	case first[0] == ']':
		f.Invalid(name, "the array is empty; send at least one text")
	case first[0] == '"':
		r.Texts = f.Texts(name)
	case first[0] == '[':
		r.Tokens = dialect.ReadTokens[[][]int32](f, name, forms)
	default:
		tokens := dialect.ReadTokens[[]int32](f, name, forms)
		r.Tokens = [][]int32{tokens}
	}
	if i := slices.Index(r.Texts, ""); i >= 0 {
		f.Invalid(name, "the text at index %d is empty", i)
	}
	return r
}

func littleEndian(vector []float32) []byte {
	data := make([]byte, 0, 4*len(vector))
	for _, x := range vector {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
	}
	return data
}
