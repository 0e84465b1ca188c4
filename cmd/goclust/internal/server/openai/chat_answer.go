package openai

import (
	"crypto/rand"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// chatShape writes the choices of a chat completion.
type chatShape struct {
	logprobs bool
	begun    [maxChoices]bool
}

func (*chatShape) names() (idPrefix, whole, chunk string) {
	return "chatcmpl-", "chat.completion", "chat.completion.chunk"
}

func (c *chatShape) whole(index int, tokens []engine.Token) object {
	text, calls := joinText(tokens), joinCalls(tokens)
	message := object{"role": "assistant", "content": text, "refusal": nil, "annotations": []any{}}
	var reasoning strings.Builder
	for _, t := range tokens {
		reasoning.WriteString(t.Reasoning)
	}
	if reasoning.Len() > 0 {
		message["reasoning_content"] = reasoning.String()
	}
	if calls != nil {
		for _, call := range calls {
			delete(call, "index")
		}
		message["content"], message["tool_calls"] = dialect.OrNull(text), calls
	}
	return object{"index": index, "message": message, "logprobs": c.probabilities(tokens), "finish_reason": finishReason(tokens)}
}

func (c *chatShape) chunks(index int, t engine.Token) (choices []object) {
	add := func(delta object, logprobs, finish any) {
		choices = append(choices, object{"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": finish})
	}
	if !c.begun[index] {
		c.begun[index] = true
		add(object{"role": "assistant", "content": "", "refusal": nil}, nil, nil)
	}
	tokens, delta := []engine.Token{t}, object{}
	if t.Reasoning != "" {
		delta["reasoning_content"] = t.Reasoning
	}
	if t.Text != "" || c.logprobs && !t.Logprobs[0].Special && !t.InReasoning {
		delta["content"] = t.Text
	}
	if t.Calls != nil {
		delta["tool_calls"] = joinCalls(tokens)
	}
	if len(delta) > 0 {
		add(delta, c.probabilities(tokens), nil)
	}
	if t.Finish != "" {
		add(object{}, nil, finishReason(tokens))
	}
	return choices
}

func joinText(tokens []engine.Token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.Text)
	}
	return text.String()
}

// joinCalls returns an object for each call that the tokens have parts of.
func joinCalls(tokens []engine.Token) (calls []object) {
	var function object
	var arguments strings.Builder
	for _, t := range tokens {
		for _, part := range t.Calls {
			if part.Name != "" || calls == nil {
				function, arguments = object{}, strings.Builder{}
				call := object{"index": part.Index, "function": function}
				if part.Name != "" {
					call["id"], call["type"], function["name"] = "call_"+rand.Text(), "function", part.Name
				}
				calls = append(calls, call)
			}
			arguments.WriteString(part.Arguments)
			function["arguments"] = arguments.String()
		}
	}
	return calls
}

func finishReason(tokens []engine.Token) any {
	finish := tokens[len(tokens)-1].Finish
	if finish == engine.FinishContext {
		finish = engine.FinishLength
	}
	return dialect.OrNull(string(finish))
}

func (c *chatShape) probabilities(tokens []engine.Token) any {
	if !c.logprobs {
		return nil
	}
	return object{"content": dialect.Logprobs(tokens...), "refusal": nil}
}
