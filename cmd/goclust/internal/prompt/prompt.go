// Package prompt reads a user's lines: with editing and history on a terminal,
// and as they come from anything else.
package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/goclust/goclust/internal/sys/keys"
	"github.com/goclust/goclust/internal/sys/textfile"
)

const (
	maxLine = 4 << 20

	ctrlC                = 3
	eraseLine            = "\x05\x15" // Ctrl-E and Ctrl-U
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// lineBreak stands for the breaks in pasted text, which is one message.
	lineBreak = "␤"
)

// ErrInterrupted is the cause of a context that Ctrl-C ended.
var ErrInterrupted = errors.New("interrupted by Ctrl-C")

// An Input is a source of lines, for one goroutine.
type Input struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	lines *textfile.Lines // or else the fields below

	editor  *term.Terminal
	screen  *os.File
	release func()
	typed   chan byte // closed when there is no more
	pumping sync.WaitGroup

	mu        sync.Mutex
	interrupt context.CancelCauseFunc // of what Ctrl-C should end, if anything
}

// Open reads from in until ctx ends. It edits lines if both files are terminals.
func Open(ctx context.Context, in, screen *os.File) *Input {
	p := &Input{screen: screen}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	source := cancellable{p.ctx, in}
	release, err := func() {}, errors.ErrUnsupported
	if term.IsTerminal(int(screen.Fd())) {
		release, err = keys.Grab(int(in.Fd()))
	}
	if err != nil {
		p.lines = textfile.NewLines(source, maxLine)
		return p
	}
	p.release, p.typed = release, make(chan byte, 64<<10)
	p.editor = term.NewTerminal(console{screen, p}, "> ")
	p.editor.SetBracketedPasteMode(true)
	p.pumping.Go(func() { p.pump(bufio.NewReader(source)) })
	return p
}

// Interactive reports whether a person is typing.
func (p *Input) Interactive() bool { return p.editor != nil }

// Write shows whole lines above the one being typed. Any goroutine may call it.
func (p *Input) Write(lines []byte) (int, error) {
	if p.Interactive() {
		return p.editor.Write(lines)
	}
	return p.screen.Write(lines)
}

// Close leaves the terminal as it was found.
func (p *Input) Close() {
	p.cancel(nil)
	p.pumping.Wait()
	if p.Interactive() {
		p.editor.SetBracketedPasteMode(false)
		p.release()
	}
}

// Line returns the next line, or io.EOF.
func (p *Input) Line() (string, error) {
	if !p.Interactive() {
		line, err := p.lines.Next()
		switch {
		case err == nil || errors.Is(err, io.EOF) || p.ctx.Err() != nil:
			return line, err
		case errors.Is(err, textfile.ErrTooLarge):
			return "", fmt.Errorf("standard input: %w; shorten it", err)
		}
		return "", fmt.Errorf("standard input: %w", err)
	}
	if columns, rows, err := term.GetSize(int(p.screen.Fd())); err == nil && columns > 0 {
		_ = p.editor.SetSize(columns, rows) // a failure to write shows in ReadLine
	}
	line, err := p.editor.ReadLine()
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		fmt.Fprintln(p.screen)
		return "", err
	}
	return strings.ReplaceAll(line, lineBreak, "\n"), nil
}

// Interruptible returns a context that Ctrl-C ends, until done is called. At
// other times Ctrl-C erases the line.
func (p *Input) Interruptible() (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(p.ctx)
	p.aim(cancel)
	return ctx, func() {
		p.aim(nil)
		cancel(nil)
	}
}

func (p *Input) aim(next context.CancelCauseFunc) (before context.CancelCauseFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, p.interrupt = p.interrupt, next
	return before
}

// pump reads all the time, to see Ctrl-C. Other keys wait for the editor.
func (p *Input) pump(source *bufio.Reader) {
	defer close(p.typed)
	recent, pasting := "", false
	for {
		b, err := source.ReadByte()
		if err != nil {
			return
		}
		pressed := string([]byte{b})
		recent = recent[max(0, len(recent)-len(pasteStart)+1):] + pressed
		switch {
		case recent == pasteStart || recent == pasteEnd:
			pasting = recent == pasteStart
		case pasting && strings.HasSuffix(recent, "\r\n"):
			continue
		case pasting && (b == '\r' || b == '\n'):
			pressed = lineBreak
		case b == ctrlC:
			if interrupt := p.aim(nil); interrupt != nil {
				interrupt(ErrInterrupted)
				continue
			}
			pressed = eraseLine
		}
		for _, b := range []byte(pressed) {
			select {
			case p.typed <- b:
			case <-p.ctx.Done():
				return
			}
		}
	}
}

// A console is the terminal as the editor sees it.
type console struct {
	io.Writer
	input *Input
}

func (c console) Read(buf []byte) (int, error) {
	b, ok := <-c.input.typed
	if !ok {
		if cause := context.Cause(c.input.ctx); cause != nil {
			return 0, cause
		}
		return 0, io.EOF
	}
	return copy(buf, []byte{b}), nil
}
