package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
)

func templateFlag() cli.Flag {
	return &cli.StringFlag{Name: "chat-template", EnvVars: []string{"GOCLUST_CHAT_TEMPLATE"}, DefaultText: "the model's own",
		Usage: "format chats by the Jinja template in `FILE`, on rank 0's host, or by a named one such as chatml"}
}

// readTemplate returns "" for the model's own.
func readTemplate(c *cli.Context) (string, error) {
	return readTemplateAt(c.Context, c.String("chat-template"))
}

func readTemplateAt(ctx context.Context, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	source, err := readText(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, "./"):
		return path, nil // a name, which the engine looks up
	case err != nil:
		return "", fmt.Errorf("--chat-template: %w", err)
	case strings.HasSuffix(path, ".json"):
		return "", fmt.Errorf("%s is JSON; save the text of its chat_template in a .jinja file", path)
	}
	return source + "\n", nil // Jinja drops the last newline too
}

func openTemplate(c *cli.Context, m *engine.Model, source string) (*engine.Template, error) {
	return parseTemplate(m.Tokenizer(), c.String("chat-template"), source)
}

func parseTemplate(vocab *engine.Tokenizer, path, source string) (*engine.Template, error) {
	template, err := vocab.Template(source)
	switch {
	case errors.Is(err, engine.ErrNoTemplate):
		return nil, fmt.Errorf("%w; use an instruction-tuned model, or give one with --chat-template FILE", err)
	case err != nil && source == "":
		return nil, fmt.Errorf("%w; give another with --chat-template FILE", err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return template, nil
}
