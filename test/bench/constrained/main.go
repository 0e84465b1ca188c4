// Command constrained times decoding under grammars against free decoding, in
// turns. Under goclust launch, it splits the model over the ranks.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/bench/internal/figure"
)

var (
	path   = flag.String("model", "", "a GGUF file")
	rounds = flag.Int("rounds", 15, "how often to time each case")
	tokens = flag.Int("tokens", 64, "the length of each answer")
)

const person = `{"type": "object", "additionalProperties": false, "required": ["name", "age", "born", "email", "role"], "properties": {
	"name": {"type": "string", "maxLength": 40}, "age": {"type": "integer", "minimum": 0, "maximum": 120}, "born": {"type": "string", "format": "date"},
	"email": {"type": "string", "format": "email", "maxLength": 40}, "role": {"enum": ["reader", "writer"]}}}`

var cases = []struct {
	name string
	chat engine.Chat
}{
	{"Records", engine.Chat{Schema: []byte(`{"type": "array", "minItems": 99, "items": ` + person + `}`)}},
	{"A long string", engine.Chat{Schema: []byte(`{"type": "string", "minLength": 2000}`)}},
	{"Unique strings", engine.Chat{Schema: []byte(`{"type": "array", "minItems": 99, "uniqueItems": true, "items": {"type": "string", "maxLength": 20}}`)}},
	{"Text that may call 100 tools", engine.Chat{Tools: tools(100)}},
}

func tools(n int) (list []engine.Tool) {
	for i := range n {
		list = append(list, engine.Tool{Name: fmt.Sprint("tool", i), Parameters: []byte(person)})
	}
	return list
}

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	comm, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	defer comm.Close(ctx)
	m, err := engine.Load(ctx, comm, *path, &engine.Options{Split: "tensor"})
	if err != nil {
		return err
	}
	defer m.Close(ctx)
	if comm.Rank() != 0 {
		return m.Follow(ctx)
	}
	template, err := m.Tokenizer().Template("chatml")
	if err != nil {
		return err
	}
	fmt.Println("| Answer | Sampling | Free, tokens a second | Constrained, as a share of that |\n|---|---|---|---|")
	for _, c := range cases {
		c.chat.Messages = []engine.Message{{Role: "user", Content: "Hello"}}
		grammar, err := template.Grammar(&c.chat)
		if err != nil {
			return err
		}
		for _, topK := range []int{0, 40} {
			if err := compare(ctx, m, c.name, grammar, topK); err != nil {
				return err
			}
		}
	}
	return nil
}

func compare(ctx context.Context, m *engine.Model, name string, grammar *engine.Grammar, topK int) error {
	var speeds, ratios []float64
	for round := range *rounds {
		free := engine.Request{Prompt: "Hello", MaxTokens: *tokens, Temperature: 1, TopK: topK, Seed: uint64(round + 1)}
		held := free
		held.Grammar = grammar
		var rates [2]float64
		for turn := range rates {
			which := (turn + round) % 2 // so that neither always comes first
			var err error
			if rates[which], err = decode(ctx, m, []engine.Request{free, held}[which]); err != nil {
				return err
			}
		}
		speeds, ratios = append(speeds, rates[0]), append(ratios, rates[1]/rates[0])
	}
	fmt.Printf("| %s | top-k %d | %s | %s |\n", name, topK, figure.Spread(speeds, "%.1f"), figure.Spread(ratios, "%.2f"))
	return nil
}

// decode returns the tokens a second, from the first on.
func decode(ctx context.Context, m *engine.Model, r engine.Request) (float64, error) {
	var began time.Time
	made := 0
	for _, err := range m.Generate(ctx, r) {
		if err != nil {
			return 0, err
		}
		if made == 0 {
			began = time.Now()
		}
		made++
	}
	return float64(made-1) / time.Since(began).Seconds(), nil
}
