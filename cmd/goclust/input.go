package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/goclust/goclust/ranks"
)

// whereMissing says whose disk lacks a file, which may not be the user's own.
func whereMissing(comm *ranks.Comm, err error) error {
	if host := comm.Member(0).Host; errors.Is(err, fs.ErrNotExist) && spansHosts(comm) {
		return fmt.Errorf("%w on %s, where rank 0 runs; copy it there, or name the file - and pass it on standard input", err, host)
	}
	return err
}

// readPrompt returns the text of -f, or else of -p.
func readPrompt(c *cli.Context) (string, error) {
	if c.IsSet("file") {
		return readText(c.Context, c.String("file"))
	}
	return c.String("prompt"), nil
}

// readInput reads a whole file, or standard input for "-".
func readInput(ctx context.Context, path string) (string, error) {
	const limit = 256 << 20
	type result struct {
		text []byte
		err  error
	}
	done := make(chan result, 1)
	// A read of a terminal or pipe cannot be cancelled, but the process then ends.
	go func() {
		file := os.Stdin
		if path != "-" {
			var err error
			if file, err = os.Open(path); err != nil {
				done <- result{nil, err}
				return
			}
			defer file.Close()
		}
		text, err := io.ReadAll(io.LimitReader(file, limit+1))
		if len(text) > limit {
			err = fmt.Errorf("%s is over %d MiB; give a part of it", file.Name(), limit>>20)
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

// readText reads a text file so that it gives the same tokens however it was
// saved: with a byte order mark, in UTF-16, or with CRLF. Like llama.cpp, it
// drops the newline that ends the last line.
func readText(ctx context.Context, path string) (string, error) {
	text, err := readInput(ctx, path)
	if err != nil {
		return "", err
	}
	if text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text); err != nil {
		return "", fmt.Errorf("%s: %w; save it as UTF-8", path, err)
	}
	return strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), nil
}
