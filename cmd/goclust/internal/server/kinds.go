package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

var pathsOfKinds = map[engine.Kind]string{
	engine.Generation: "/v1/chat/completions, /v1/responses, /v1/messages or /api/chat",
	engine.Embedding:  "/v1/embeddings or /api/embed",
	engine.Reranking:  "/v1/rerank",
}

// choose is named for a route. It gives a request that names no model the first that may suit
// it, and spares an encoder's request the load of a model that does not.
func (c *catalog) choose(ctx context.Context, name string, route dialect.Route) (*entry, error) {
	e, err := c.named(name)
	if err != nil || !c.several() || name != "" && route.Kind == "" {
		return e, err
	}
	for _, other := range c.entries {
		if name == "" && checkKind(other, c.facts(ctx, other).Kind, route) == nil {
			return other, nil
		}
	}
	return e, checkKind(e, c.facts(ctx, e).Kind, route)
}

// checkKind passes a model whose kind is not known yet.
func checkKind(e *entry, kind engine.Kind, route dialect.Route) error {
	wanted := cmp.Or(route.Kind, engine.Generation)
	if kind == "" || kind == wanted || route.AnyKind {
		return nil
	}
	return dialect.BadField("wrong_kind_of_model", "model", "%s is a model for %s, and not for %s; use it at %s, or name another model",
		e.Names[0], kind, wanted, pathsOfKinds[kind])
}

// encode answers a job for an encoder. It takes none of the turns of answers: the engine
// shares the cores among its calls, and between the models.
func (r *request) encode(ctx context.Context, m Model) error {
	answer, err := r.job.Encode(ctx, m)
	if err != nil {
		return err
	}
	r.server.counts.countEncoded(r.Used.Prompt)
	return r.server.reply(r.w, http.StatusOK, answer)
}
