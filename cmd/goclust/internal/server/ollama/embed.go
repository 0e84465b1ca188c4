package ollama

import (
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// With no text, either request only loads the model.

func readEmbed(x *dialect.Exchange) (*dialect.Job, error) {
	if string(x.Raw("input")) == `""` {
		x.Ignore("input")
	}
	x.Object("options").PassOverUnread()
	return x.Embed(engine.EmbedRequest{Texts: x.Texts("input"), Normalize: true}, "input", func(got engine.Embeddings) object {
		return object{
			"model": x.Model.Name, "embeddings": append([][]float32{}, got.Vectors...), "prompt_eval_count": got.Tokens,
			"total_duration": time.Since(x.Used.Arrived), "load_duration": x.Used.Loaded.Sub(x.Used.Arrived),
		}
	})
}

// readEmbeddings is for the older endpoint, which takes one text and does not promise a length of 1.
func readEmbeddings(x *dialect.Exchange) (*dialect.Job, error) {
	var r engine.EmbedRequest
	if text := x.Text("prompt"); text != "" {
		r.Texts = []string{text}
	}
	x.Object("options").PassOverUnread()
	return x.Embed(r, "prompt", func(got engine.Embeddings) object {
		return object{"embedding": append(got.Vectors, []float32{})[0]}
	})
}
