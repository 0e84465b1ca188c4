package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

// This program runs alone, or sharded under "goclust launch -n 4".
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	m, err := engine.Load(ctx, c, "hf:HuggingFaceTB/SmolLM2-135M-Instruct", nil)
	if err != nil {
		log.Fatal(err)
	}
	if c.Rank() == 0 {
		for token, failure := range m.Generate(ctx, engine.Request{Prompt: "Raspberry Pi computers are", MaxTokens: 32}) {
			fmt.Print(token.Text)
			err = failure
		}
	} else {
		err = m.Follow(ctx)
	}
	if err := errors.Join(err, m.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

// Two models share the ranks, and the second may take the place of the first.
func ExampleGroup() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	g, err := engine.NewGroup(ctx, c, nil)
	if err != nil {
		log.Fatal(err)
	}
	if c.Rank() == 0 {
		var last *engine.Model
		opts := &engine.Options{MakeRoom: func() bool { return last.Close(ctx) == nil }}
		for _, name := range []string{"llama3.2:1b", "qwen3:8b"} {
			if last, err = g.Load(ctx, name, opts); err != nil {
				break
			}
			fmt.Println(name, "has a context of", last.Info().Context)
		}
	} else {
		err = g.Follow(ctx)
	}
	if err := errors.Join(err, g.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

// Run alone, this answers a question with JSON that fits a schema.
func ExampleModel_EncodeChat() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	m, err := engine.Load(ctx, c, "hf:HuggingFaceTB/SmolLM2-135M-Instruct", &engine.Options{Quant: "q8_0"})
	if err != nil {
		log.Fatal(err)
	}
	var request engine.Request
	request.Tokens, err = m.EncodeChat(&engine.Chat{Messages: []engine.Message{{Role: "user", Content: "Is the sea salty?"}}})
	if err != nil {
		log.Fatal(err)
	}
	if request.Grammar, err = engine.JSONGrammar([]byte(`{"enum": ["yes", "no"]}`)); err != nil {
		log.Fatal(err)
	}
	for token, failure := range m.Generate(ctx, request) {
		fmt.Print(token.Text)
		err = failure
	}
	if err := errors.Join(err, m.Close(ctx), c.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

func ExampleRequest_Check() {
	request := engine.Request{Prompt: "Once upon a time", TopP: 95}
	fmt.Println(request.Check())
	// Output: top-p is 95; use a number from 0 to 1, where either end turns it off
}
