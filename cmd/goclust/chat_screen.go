package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/goclust/goclust/engine"
)

// An answerScreen shows one answer. Its reasoning is dimmed on a terminal, and
// kept out of a stdout that is not one.
type answerScreen struct {
	text, reasoning                     io.Writer
	textOnTerminal, reasoningOnTerminal bool
	inReasoning                         bool
}

func newAnswerScreen(stdout, stderr io.Writer) *answerScreen {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return &answerScreen{text: stdout, reasoning: stdout, textOnTerminal: true, reasoningOnTerminal: true}
	}
	return &answerScreen{text: stdout, reasoning: stderr, reasoningOnTerminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (s *answerScreen) show(token engine.Token) error {
	if reasoning := token.Reasoning; reasoning != "" {
		if s.reasoningOnTerminal {
			// Each piece undoes its own dimming, so that no way of ending leaves it on.
			reasoning = "\x1b[2m" + strings.Map(harmless, reasoning) + "\x1b[22m"
		}
		fmt.Fprint(s.reasoning, reasoning)
		s.inReasoning = true
	}
	text := token.Text
	if text == "" {
		return nil
	}
	if s.inReasoning {
		fmt.Fprint(s.reasoning, "\n\n")
		s.inReasoning = false
	}
	if s.textOnTerminal {
		text = strings.Map(harmless, text)
	}
	_, err := io.WriteString(s.text, text)
	return err
}

// end finishes the lines that are open.
func (s *answerScreen) end() {
	if s.inReasoning && !s.textOnTerminal {
		fmt.Fprintln(s.reasoning)
	}
	fmt.Fprintln(s.text)
}

// harmless keeps a model's text from steering the terminal.
func harmless(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
