package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
)

// attach keeps an image for the next message.
func (v *conversation) attach(ctx context.Context, typed string) error {
	path := typedPath(typed)
	if path == "" || path == "-" {
		return refusal{errors.New("name a PNG, JPEG or WebP file after /image")}
	}
	data, err := readInput(ctx, path)
	if errors.Is(err, os.ErrNotExist) && spansHosts(v.comm) {
		err = fmt.Errorf("%w on %s, where rank 0 runs; copy it there", err, v.comm.Member(0).Host)
	}
	if err != nil {
		return refusal{err}
	}
	image := engine.Image{Data: []byte(data)}
	if err := v.model.Tokenizer().CheckImage(image); err != nil {
		return refusal{fmt.Errorf("%s: %w", path, err)}
	}
	v.attached = append(v.attached, image)
	fmt.Fprintf(v.c.App.ErrWriter, "[%s for the next message]\n", plural.Of(len(v.attached), "image"))
	return nil
}

// typedPath undoes the quotes or backslashes with which a terminal pastes a file that is dropped on it.
func typedPath(typed string) string {
	path := strings.TrimSpace(typed)
	if n := len(path); n >= 2 && path[0] == path[n-1] && (path[0] == '"' || path[0] == '\'') {
		return strings.ReplaceAll(path[1:n-1], `'\''`, "'")
	}
	path = strings.NewReplacer(`\ `, " ", `\(`, "(", `\)`, ")", `\'`, "'", `\&`, "&").Replace(path)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}
