package object

import (
	"context"
	"fmt"
	"log/slog"
	"os"
)

// CProcess is the part of the process that only C can reach.
type CProcess interface {
	// Environment returns the variables as the program has them now.
	Environment() []string

	// These tell C what it must know at an exit, a fault or a fork.
	Joined(rank, size int, name string)
	Finalized()
	Aborted()

	// These write out what the program has buffered, and may wait for its locks.
	FlushC()
	FlushFortran()
}

// Process is set by the one package that has cgo.
var Process CProcess

// Logger writes plain lines to stderr.
var Logger = slog.New(plainHandler{})

type plainHandler struct{}

func (plainHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (plainHandler) Handle(_ context.Context, r slog.Record) error {
	line := "goclust: " + nameCollectives(r.Message)
	for attr := range r.Attrs {
		line += " " + attr.String()
	}
	_, err := fmt.Fprintln(os.Stderr, line)
	return err
}

func (h plainHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h plainHandler) WithGroup(string) slog.Handler { return h }
