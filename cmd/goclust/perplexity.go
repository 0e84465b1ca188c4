package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
)

const defaultChunk = 512

func perplexityCommand() *cli.Command {
	return &cli.Command{
		Name:  "perplexity",
		Usage: "measure how well a model predicts a text, by llama.cpp's method",
		Description: "The text is cut into chunks of --ctx tokens, and the second half of each\n" +
			"is scored. Lower is better.",
		Flags: modelFlags(
			// It changes the score, so it does not heed a variable that was set for serving.
			&cli.IntFlag{Name: "ctx", Base: 10, DefaultText: fmt.Sprint(defaultChunk), Usage: "cut the text into chunks of `N` tokens"},
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the text from `FILE`, or - for standard input"},
			&cli.UintFlag{Name: "chunks", Base: 10, DefaultText: "all", Usage: "score only the first `N` chunks"},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			if c.String("file") == "" {
				return usageErrorf(c, "name a text with -f")
			}
			return onModel(c, readCorpus, perplexity)
		},
	}
}

func readCorpus(c *cli.Context) (string, error) {
	return readPlainText(c.Context, c.String("file"), maxCorpus)
}

func perplexity(c *cli.Context, m *engine.Model, text, description string) error {
	tokens := m.Tokenizer().Encode(text, &engine.EncodeOptions{NoSpecial: true})
	size := cmp.Or(c.Int("ctx"), min(defaultChunk, m.Info().Context))
	switch {
	case size < 4:
		return fmt.Errorf("a chunk of %s has too little to score; set --ctx to 4 or more", plural.Of(size, "token"))
	case len(tokens) < size:
		return fmt.Errorf("the text has %s, less than a chunk of %d; give a longer one, or lower --ctx", plural.Of(len(tokens), "token"), size)
	}
	fmt.Fprintln(c.App.ErrWriter, description)

	chunks := len(tokens) / size
	if limit := c.Uint("chunks"); limit > 0 {
		chunks = int(min(limit, uint(chunks)))
	}
	var n, sum, squares float64
	for i := range chunks {
		chunk := slices.Clone(tokens[i*size:][:size])
		copy(chunk, m.Encode("")) // the start token, if the model has one
		scores, err := m.Score(c.Context, chunk, size/2+1)
		if err != nil {
			return err
		}
		for _, s := range scores {
			n, sum, squares = n+1, sum-s, squares+s*s
		}
		fmt.Fprintf(c.App.ErrWriter, "chunk %d of %d: %.4f\n", i+1, chunks, math.Exp(sum/n))
	}
	mean := sum / n
	value := math.Exp(mean)
	standardError := value * math.Sqrt(max(0, squares/n-mean*mean)/max(1, n-1))
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(map[string]any{"perplexity": value, "standard_error": standardError, "scored_tokens": int(n)})
	}
	_, err := fmt.Fprintf(c.App.Writer, "%.4f +/- %.4f\n", value, standardError)
	return err
}
