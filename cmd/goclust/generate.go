package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
)

func generateCommand() *cli.Command {
	return &cli.Command{
		Name:  "generate",
		Usage: "continue a text",
		Flags: generatingFlags(samplingFlags(
			&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "the `TEXT` to continue, as it is, with no chat template"},
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the prompt from `FILE`, or - for standard input"},
			&cli.BoolFlag{Name: "ignore-end", Usage: "go on past the model's end-of-text tokens"},
			jsonFlag(),
		)...),
		Action: func(c *cli.Context) error {
			if c.IsSet("prompt") && c.IsSet("file") {
				return usageErrorf(c, "give -p or -f, not both")
			}
			if err := checkSampling(c); err != nil {
				return err
			}
			return onModel(c, readPrompt, generate)
		},
	}
}

type generation struct {
	Text         string        `json:"text"`
	Tokens       []int32       `json:"tokens"`
	Finish       engine.Finish `json:"finish"`
	PromptTokens int           `json:"prompt_tokens"`
	PromptTPS    float64       `json:"prompt_tps"`
	DecodeTPS    float64       `json:"decode_tps"`
	Guessed      int64         `json:"guessed_tokens"`
	Accepted     int64         `json:"accepted_tokens"`
}

func generate(c *cli.Context, m *engine.Model, prompt, description string) (err error) {
	request := samplingRequest(c)
	request.IgnoreEnd = c.Bool("ignore-end")
	if request.Tokens, err = m.Tokenizer().EncodeWithin(prompt, m.Info().Context); err != nil {
		return err
	}
	var text strings.Builder
	out, log := io.MultiWriter(&text, c.App.Writer), c.App.ErrWriter
	if c.Bool("json") {
		out = &text
	}
	result := generation{PromptTokens: len(request.Tokens)}
	start := time.Now()
	for token, failure := range m.Generate(c.Context, request) {
		if err = failure; err != nil {
			break
		}
		if n := len(result.Tokens); n == 0 {
			result.PromptTPS, start = float64(result.PromptTokens)/time.Since(start).Seconds(), time.Now()
			fmt.Fprintln(log, description)
		} else {
			result.DecodeTPS = float64(n) / time.Since(start).Seconds()
		}
		result.Tokens, result.Finish = append(result.Tokens, token.ID), token.Finish
		if _, err = io.WriteString(out, token.Text); err != nil {
			break
		}
	}
	result.Text = text.String()
	if result.Text != "" && !strings.HasSuffix(result.Text, "\n") && !c.Bool("json") {
		fmt.Fprintln(log) // stdout holds the text alone, but a terminal shows both
	}
	if err != nil {
		return err
	}
	if result.Finish == engine.FinishContext {
		fmt.Fprintf(log, "stopped because the context of %d tokens is full\n", m.Info().Context)
	}
	result.Guessed, result.Accepted = guesses(c.Context, m)
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(result)
	}
	fmt.Fprintf(log, "prompt: %s, %.1f tokens/s; generated: %s, %.1f tokens/s",
		plural.Of(result.PromptTokens, "token"), result.PromptTPS, plural.Of(len(result.Tokens), "token"), result.DecodeTPS)
	if result.Guessed > 0 {
		fmt.Fprintf(log, "; guessed: %d, %d right", result.Guessed, result.Accepted)
	}
	fmt.Fprintln(log)
	return nil
}

func guesses(ctx context.Context, m *engine.Model) (guessed, accepted int64) {
	ctx, cancel := context.WithCancel(ctx)
	cancel() // so that the other ranks are not asked
	stats := m.Stats(ctx)
	return stats.Guessed, stats.Accepted
}
