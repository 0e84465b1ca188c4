// Package ollama is Ollama's API for chats, completions, embeddings and the list of models.
package ollama

import (
	"context"
	"net/http"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

type object = dialect.Object

// followedVersion is the release of Ollama whose API this is. Clients choose their features by it.
const followedVersion = "0.32.0"

// Dialect returns the API.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Routes: []dialect.Route{
			{Method: http.MethodPost, Path: "/api/chat", Read: readChat, Streams: dialect.StreamsByDefault, Images: true},
			{Method: http.MethodPost, Path: "/api/generate", Read: readGenerate, Streams: dialect.StreamsByDefault, Images: true},
			{Method: http.MethodPost, Path: "/api/embed", Read: readEmbed, Kind: engine.Embedding},
			{Method: http.MethodPost, Path: "/api/embeddings", Read: readEmbeddings, Kind: engine.Embedding},
			{Method: http.MethodGet, Path: "/api/tags", Look: listModels},
			{Method: http.MethodGet, Path: "/api/ps", Look: listLoaded},
			{Method: http.MethodPost, Path: "/api/show", Look: showModel},
			{Method: http.MethodGet, Path: "/api/version", Look: version},
		},
		Framing: dialect.Lines,
		Refusal: func(e *dialect.Error) object { return object{"error": e.Message} },
		Params:  map[string]string{"Messages": "messages", "Tools": "tools", "Schema": "format"},
	}
}

func version(context.Context, *dialect.Query) (object, error) {
	return object{"version": followedVersion}, nil
}
