// Package responses is OpenAI's Responses API.
package responses

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

type object = dialect.Object

// storeBytes is how much of earlier responses is kept.
const storeBytes = 64 << 20

type api struct{ store *store }

// Dialect returns the API, with an empty store of its own.
func Dialect() *dialect.Dialect {
	a := api{newStore(storeBytes)}
	return &dialect.Dialect{
		Routes: []dialect.Route{
			{Method: http.MethodPost, Path: "/v1/responses", Read: a.create, Streams: dialect.StreamsIfAsked, Images: true},
			{Method: http.MethodPost, Path: "/v1/responses/input_tokens", Read: a.countTokens, Images: true},
			{Method: http.MethodGet, Path: "/v1/responses/{id}", Look: a.retrieve},
			{Method: http.MethodDelete, Path: "/v1/responses/{id}", Look: a.delete},
		},
		Framing: dialect.NamedEvents, Refusal: dialect.UsualRefusal,
		Params: map[string]string{"Messages": "input", "Tools": "tools", "MustCall": "tool_choice", "Schema": "text.format"},
	}
}

// echoed are the fields of a request that its response repeats, with their defaults.
var echoed = object{
	"instructions": nil, "max_output_tokens": nil, "metadata": object{}, "parallel_tool_calls": true, "previous_response_id": nil,
	"reasoning": nil, "store": true, "text": object{"format": object{"type": "text"}}, "tool_choice": "auto",
}

func (a api) create(x *dialect.Exchange) (*dialect.Job, error) {
	f := x.Fields
	settings := maps.Clone(echoed)
	for name := range settings {
		if f.Has(name) {
			settings[name] = f.Raw(name)
		}
	}
	r := dialect.ReadSampling(f, x.Model, dialect.Unfiltered)
	settings["temperature"], settings["top_p"] = r.Temperature, r.TopP
	if r.TopP == 0 {
		settings["top_p"] = 1
	}
	r.MaxTokens = dialect.ReadLimit(f, 0, 1, "max_output_tokens")
	include, _ := dialect.Read[[]string](f, "include", "an array of strings")
	r.TopLogprobs = f.Integer("top_logprobs", 0, 0, 20)
	r.Logprobs = r.TopLogprobs > 0 || slices.Contains(include, "message.output_text.logprobs")
	f.Document("metadata")
	f.Ignore("prompt_cache_key", "service_tier")
	f.Unsupported("background", "ask for a stream, which stays alive while it waits", "false")
	f.Unsupported("moderation", "there is no moderation model")
	out := &answer{Exchange: x, settings: settings, seals: slices.Contains(include, "reasoning.encrypted_content")}
	stores := f.Flag("store", true)
	c := a.read(x)
	out.tools, out.summarises, settings["tools"] = c.tools, c.summarises, c.offered
	if stores {
		out.keep = func(id string, response object, output []object) {
			a.store.add(c.record(x.Client, id, response, output))
		}
	}
	j := out.job()
	return j, x.Converse(j, r, &c.chat, "input")
}

func (a api) countTokens(x *dialect.Exchange) (*dialect.Job, error) {
	count, err := x.Count(&a.read(x).chat, "input")
	return dialect.Reply(object{"object": "response.input_tokens", "input_tokens": count}), err
}

// A conversation is a request, and the stored ones that it follows.
type conversation struct {
	chat       engine.Chat
	tools      toolKinds
	offered    []object
	summarises bool // the client reads reasoning only as a summary
	previous   *record
	input      []json.RawMessage // the request's own items, with references resolved
}

func (a api) read(x *dialect.Exchange) *conversation {
	f, c := x.Fields, &conversation{tools: toolKinds{}}
	f.Unsupported("conversation", "use previous_response_id")
	f.Unsupported("prompt", "send its text as instructions")
	c.offered = c.readTools(f, "")
	finished := c.readInput(x, a.store)
	dialect.ReadToolChoice(f, func(f dialect.Fields, _ string) dialect.Fields { return f }).Apply(f, &c.chat)
	c.chat.Schema = readFormat(f.Object("text"))

	reasoning := f.Object("reasoning")
	summary := reasoning.Text("summary")
	c.summarises = summary != "" && summary != "none"
	effort := dialect.ReadEffort(f, dialect.ReadLevel(reasoning, "effort"))
	reasoning.PassOverUnread()
	var members []string
	if finished {
		members = append(members, dialect.NewTurn)
	}
	c.chat.Variables = dialect.ReadVariables(f, effort, members...)
	return c
}

func readFormat(text dialect.Fields) (schema []byte) {
	defer text.PassOverUnread()
	switch format := text.Object("format"); format.Choice("type", "text", "json_object", "json_schema") {
	case "json_object":
		return []byte(`{"type": "object"}`)
	case "json_schema":
		format.Require("schema")
		return format.Document("schema")
	}
	return nil
}

const whyGone = "%.80q is not stored; the server forgets those used longest ago, and all when it stops, so send the whole conversation"

func notFound(id string) error { return dialect.Refusal(http.StatusNotFound, "not_found", whyGone, id) }

func (a api) retrieve(_ context.Context, q *dialect.Query) (object, error) {
	r := a.store.find(q.Client, q.ID)
	if r == nil {
		return nil, notFound(q.ID)
	}
	var members map[string]json.RawMessage // which keep the order of a schema's properties
	err := json.Unmarshal(r.response, &members)
	response := object{}
	for name, value := range members {
		response[name] = value
	}
	return response, err
}

func (a api) delete(_ context.Context, q *dialect.Query) (object, error) {
	if !a.store.delete(q.Client, q.ID) {
		return nil, notFound(q.ID)
	}
	return object{"id": q.ID, "object": "response", "deleted": true}, nil
}
