// Package openai is OpenAI's API for chat, text completion and embeddings, and its list of models.
package openai

import (
	"crypto/rand"
	"maps"
	"net/http"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

type object = dialect.Object

// Dialect returns the API.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Routes: []dialect.Route{
			{Method: http.MethodPost, Path: "/v1/chat/completions", Read: readChat, Streams: dialect.StreamsIfAsked, Images: true},
			{Method: http.MethodPost, Path: "/v1/completions", Read: readCompletion, Streams: dialect.StreamsIfAsked},
			{Method: http.MethodPost, Path: "/v1/embeddings", Read: readEmbeddings, Kind: engine.Embedding},
			{Method: http.MethodGet, Path: "/v1/models", Look: listModels},
			{Method: http.MethodGet, Path: "/v1/models/{id...}", Look: showModel},
		},
		Refusal: dialect.UsualRefusal,
		Params:  map[string]string{"Messages": "messages", "Tools": "tools", "MustCall": "tool_choice", "Schema": "response_format"},
	}
}

const maxChoices = 128

// A shape writes choices in the form of one endpoint.
type shape interface {
	names() (idPrefix, whole, chunk string)
	whole(index int, tokens []engine.Token) object
	chunks(index int, t engine.Token) []object
}

// newJob takes the fields that say how either kind of completion is to be sent.
func newJob(x *dialect.Exchange, s shape) *dialect.Job {
	options := x.Object("stream_options")
	streamsUsage := options.Flag("include_usage", false)
	options.PassOverUnread()
	idPrefix, whole, chunk := s.names()
	head := object{"id": idPrefix + rand.Text(), "created": x.Used.Arrived.Unix(), "model": x.Model.Name}
	document := func(kind string, members object) object {
		maps.Copy(members, head)
		members["object"] = kind
		return members
	}
	tokens := map[int][]engine.Token{}
	j := &dialect.Job{Choices: x.Integer("n", 1, 1, maxChoices)}
	j.Token = func(index int, t engine.Token) {
		if !x.Out.On {
			tokens[index] = append(tokens[index], t)
			return
		}
		for _, choice := range s.chunks(index, t) {
			x.Out.Send(document(chunk, object{"choices": []object{choice}}))
		}
	}
	j.End = func() object {
		choices := []object{}
		for index := range len(tokens) {
			choices = append(choices, s.whole(index, tokens[index]))
		}
		members := object{"choices": choices, "usage": usage(x.Used)}
		if !x.Out.On {
			return document(whole, members)
		}
		if streamsUsage {
			x.Out.Send(document(chunk, members))
		}
		x.Out.Done()
		return nil
	}
	return j
}

func usage(u dialect.Usage) object {
	return object{
		"prompt_tokens": u.Prompt, "completion_tokens": u.Generated, "total_tokens": u.Prompt + u.Generated,
		"prompt_tokens_details": object{"cached_tokens": u.Reused}, "completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}
