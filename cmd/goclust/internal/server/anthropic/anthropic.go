// Package anthropic is Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

type object = dialect.Object

// Dialect returns the API.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Routes: []dialect.Route{
			{Method: http.MethodPost, Path: "/v1/messages", Read: readRequest, Streams: dialect.StreamsIfAsked, Images: true},
			{Method: http.MethodPost, Path: "/v1/messages/count_tokens", Read: countTokens, Images: true},
			{Method: http.MethodGet, Path: "/v1/models", Look: listModels},
			{Method: http.MethodGet, Path: "/v1/models/{id...}", Look: showModel},
		},
		Framing: dialect.NamedEvents, Refusal: refusal, Header: "Anthropic-Version",
		Params: map[string]string{"Messages": "messages", "Tools": "tools", "MustCall": "tool_choice", "Schema": "output_config.format"},
	}
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusInternalServerError:   "api_error",
	http.StatusServiceUnavailable:    "overloaded_error",
}

func refusal(e *dialect.Error) object {
	message := e.Message
	if e.Code == dialect.ContextExceeded {
		message = "prompt is too long: " + message // the API has no codes, so clients look for these words
	}
	return object{"type": "error", "error": object{"type": cmp.Or(errorTypes[e.Status], "invalid_request_error"), "message": message}}
}

func describe(m dialect.Listing) object {
	model := object{"type": "model", "id": m.Name, "display_name": m.Name, "created_at": m.Since.Format(time.RFC3339), "lifecycle": "active"}
	if m.Context > 0 {
		model["max_input_tokens"], model["max_tokens"] = m.Context, m.Context
	}
	return model
}

func listModels(ctx context.Context, q *dialect.Query) (object, error) {
	var models []object
	for _, m := range q.Models.List(ctx) {
		models = append(models, describe(m))
	}
	return object{"data": models, "has_more": false, "first_id": models[0]["id"], "last_id": models[len(models)-1]["id"]}, nil
}

func showModel(ctx context.Context, q *dialect.Query) (object, error) {
	m, err := q.Models.Find(ctx, q.ID)
	return describe(m), err
}
