package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/sys/textfile"
	"github.com/goclust/goclust/ranks"
)

const (
	// maxPrompt is some four million tokens, which is more than any context holds.
	maxPrompt = 16 << 20
	// maxCorpus bounds a text that need not fit a context.
	maxCorpus = 256 << 20
)

// whereMissing says whose disk lacks a file, which may not be the user's own.
func whereMissing(comm *ranks.Comm, err error) error {
	if errors.Is(err, fs.ErrNotExist) && spansHosts(comm) {
		host := comm.Member(0).Host
		return fmt.Errorf("%w on %s, where rank 0 runs; copy it there, or name the file - and pass it on standard input", err, host)
	}
	return err
}

// readPrompt returns the text of -f, or else of -p.
func readPrompt(c *cli.Context) (string, error) {
	if c.IsSet("file") {
		return readText(c.Context, c.String("file"))
	}
	text, err := textfile.Text([]byte(c.String("prompt")))
	if err != nil {
		return "", fmt.Errorf("--prompt: %w", err)
	}
	return string(text), nil
}

// readText reads a prompt or a template.
func readText(ctx context.Context, path string) (string, error) {
	return readPlainText(ctx, path, maxPrompt)
}

// readPlainText gives the same tokens whatever a file's line ends are. Like
// llama.cpp, it drops the newline that ends the last line.
func readPlainText(ctx context.Context, path string, limit int64) (string, error) {
	text, err := readFile(ctx, path, limit, textfile.Read)
	return strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), err
}

// readInput returns a file byte for byte.
func readInput(ctx context.Context, path string) (string, error) {
	return readFile(ctx, path, maxCorpus, textfile.ReadBytes)
}

// readFile takes "-" for standard input.
func readFile(ctx context.Context, path string, limit int64, read func(*os.File, int64) ([]byte, error)) (string, error) {
	type result struct {
		text []byte
		err  error
	}
	done := make(chan result, 1)
	// A read of a terminal or pipe cannot be cancelled, but the process then ends.
	go func() {
		file, name := os.Stdin, "standard input"
		if path != "-" {
			var err error
			if file, err = os.Open(path); err != nil {
				done <- result{nil, err}
				return
			}
			defer file.Close()
			name = path
		}
		text, err := read(file, limit)
		if errors.Is(err, textfile.ErrTooLarge) {
			err = fmt.Errorf("%s: %w; give a part of it", name, err)
		} else if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return string(r.text), r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
