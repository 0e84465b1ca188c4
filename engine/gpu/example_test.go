package gpu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goclust/goclust/engine"
	_ "github.com/goclust/goclust/engine/gpu"
	"github.com/goclust/goclust/ranks"
)

// With the import, a model loads onto a GPU where there is one. The device "cuda"
// insists on that.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	m, err := engine.Load(ctx, c, "model.gguf", &engine.Options{Device: "cuda"})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)
	defer m.Close(ctx)
	if c.Rank() != 0 {
		if err := m.Follow(ctx); err != nil {
			log.Print(err)
		}
		return
	}
	for token, err := range m.Generate(ctx, engine.Request{Prompt: "Once", MaxTokens: 32}) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Print(token.Text)
	}
}
