package openai

import (
	"context"
	"net/http"
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

func describe(m dialect.Listing) object {
	model := object{"id": m.Name, "object": "model", "created": m.Since.Unix(), "owned_by": "goclust"}
	if m.Known {
		model["kind"] = m.Kind
	}
	if m.Context > 0 {
		model["max_model_len"] = m.Context // as in vLLM, where clients look for it
	}
	return model
}

func listModels(ctx context.Context, q *dialect.Query) (object, error) {
	var models []object
	for _, m := range q.Models.List(ctx) {
		models = append(models, describe(m))
	}
	return object{"object": "list", "data": models}, nil
}

func showModel(ctx context.Context, q *dialect.Query) (object, error) {
	m, err := q.Models.Find(ctx, q.ID)
	if err == nil && m.Name != q.ID && !slices.Contains(m.Aliases, q.ID) {
		err = dialect.Refusal(http.StatusNotFound, "model_not_found", "the model here is %q, not %.80q", m.Name, q.ID)
	}
	return describe(m), err
}
