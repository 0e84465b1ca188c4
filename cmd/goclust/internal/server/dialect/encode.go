package dialect

import (
	"context"
	"errors"
	"strings"

	"github.com/goclust/goclust/engine"
)

// An Encoder is the part of [engine.Model] that embeds and reranks.
type Encoder interface {
	Embed(context.Context, engine.EmbedRequest) (engine.Embeddings, error)
	Rerank(context.Context, engine.RerankRequest) (engine.Ranking, error)
}

// Truncates takes the field by which a client asks for texts that are too long to be cut.
func (x *Exchange) Truncates() bool { return x.Flag("truncate", x.Model.Truncates) }

// Texts takes a string or an array of them.
func (f Fields) Texts(name string) []string {
	if f.Peek(name) == '"' {
		return []string{f.Text(name)}
	}
	items, _ := Read[[]*string](f, name, "a string or an array of strings")
	texts := make([]string, len(items))
	for i, item := range items {
		if item == nil {
			f.Fail("invalid_type", name, "expected a string, not null, at index %d", i)
			return nil
		}
		texts[i] = *item
	}
	return texts
}

// Embed finishes reading, and returns the job that embeds. param is the field of the inputs.
func (x *Exchange) Embed(r engine.EmbedRequest, param string, answer func(engine.Embeddings) Object) (*Job, error) {
	r.Prompt, r.Dimensions, r.Truncate = x.Text("prompt_name"), x.Integer("dimensions", 0, 1, 1<<24), x.Truncates()
	return &Job{Encode: func(ctx context.Context, m Encoder) (any, error) {
		got, err := m.Embed(ctx, r)
		if err != nil {
			return nil, inputError(err, param)
		}
		x.Used.Prompt = got.Tokens
		return answer(got), nil
	}}, x.Finish()
}

// Rerank is Embed for the documents of a query.
func (x *Exchange) Rerank(r engine.RerankRequest, param string, answer func(engine.Ranking) any) (*Job, error) {
	r.Instruction, r.Truncate = x.Text("instruction"), x.Truncates()
	return &Job{Encode: func(ctx context.Context, m Encoder) (any, error) {
		got, err := m.Rerank(ctx, r)
		if err != nil {
			return nil, inputError(err, param)
		}
		x.Used.Prompt = got.Tokens
		return answer(got), nil
	}}, x.Finish()
}

var inputParams = map[string]string{"Prompt": "prompt_name", "Dimensions": "dimensions", "Query": "query", "Instruction": "instruction"}

func inputError(err error, param string) error {
	fault, ok := errors.AsType[*engine.InputError](err)
	if !ok {
		return err
	}
	code := "invalid_value"
	if errors.Is(err, engine.ErrPromptTooLong) {
		code = ContextExceeded
	}
	if own, ok := inputParams[fault.Field]; ok {
		param = own
	}
	problem := strings.Replace(fault.Err.Error(), "ask to truncate", `send "truncate": true, or start the server with --truncate`, 1)
	if fault.Index >= 0 {
		return BadField(code, param, "at index %d: %s", fault.Index, problem)
	}
	return BadField(code, param, "%s", problem)
}
