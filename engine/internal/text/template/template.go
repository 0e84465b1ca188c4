// Package template turns chats into prompts, by a model's chat template. It sees
// to it that every message reaches the model, and that none can spell a control token.
package template

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// ErrNone says that a model's files hold no chat template.
var ErrNone = errors.New("the model has no chat template")

// A Template turns chats into prompts. It is safe for concurrent use.
type Template struct {
	vocab           *tokenizer.Tokenizer
	plain, forTools *jinja.Template
	source          string // of both
	fromCaller      bool   // who may mean it to forget earlier turns
	callFormat      func() (*reply.CallFormat, error)
}

// New reads a chat template in Jinja, or the name of a format such as
// "chatml", or for "" the model's own. It refuses one that leaves out the user's
// words, or loops or recurses without end, on the simplest chat.
func New(vocab *tokenizer.Tokenizer, source string) (*Template, error) {
	files := tokenizer.Chat{Template: source}
	if source == "" {
		files = vocab.Chat()
		if files.Err != nil || files.Template == "" {
			return nil, cmp.Or(files.Err, ErrNone)
		}
	}
	fromCaller := source != ""
	source, err := resolveTemplate(files.Template)
	if err != nil {
		return nil, err
	}
	plain, err := jinja.Parse(source)
	forTools := plain
	if err == nil && files.ToolTemplate != "" {
		forTools, err = jinja.Parse(files.ToolTemplate)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the chat template: %w", err)
	}
	template := &Template{vocab: vocab, plain: plain, forTools: forTools, source: source + files.ToolTemplate, fromCaller: fromCaller}
	template.callFormat = sync.OnceValues(template.learnCalls)
	simplest := &Chat{Messages: []Message{{Role: "user", Content: "Hello"}}}
	if _, err := template.render(simplest, nil); errors.Is(err, jinja.ErrLimit) {
		return nil, err
	}
	if template.omitted(simplest, nil) != nil {
		return nil, errors.New("the chat template leaves out what the user says")
	}
	return template, nil
}

// Encode returns the prompt that asks for a chat's next answer. It begins with
// exactly one start token if the model wants one. A chat is refused if the
// template would leave out one of its messages.
func (t *Template) Encode(chat *Chat) ([]int32, error) {
	var calls *reply.CallFormat
	if len(chat.Tools) > 0 || slices.ContainsFunc(chat.Messages, func(m Message) bool { return len(m.Calls) > 0 }) {
		var err error
		if calls, err = t.callFormat(); err != nil {
			return nil, err
		}
	}
	chat, err := t.withoutOmissions(chat, calls)
	if err != nil {
		return nil, err
	}
	text, err := t.render(chat, calls)
	if err != nil {
		return nil, err
	}
	// Files often fail to mark the tokens that shape a chat as special. Earlier
	// answers keep their <think>, as the model wrote it.
	reserved := map[string]bool{}
	return t.vocab.EncodeRendering(text, func(spelling string) bool {
		if _, known := reserved[spelling]; !known {
			reserved[spelling] = strings.ContainsAny(spelling, "<[") && !strings.Contains(spelling, "think") && strings.Contains(t.source, spelling)
		}
		return reserved[spelling]
	}), nil
}

// Reasons reports whether the template has a place for reasoning before an answer.
func (t *Template) Reasons() bool { return strings.Contains(t.source, "</think>") }

// Source returns the template's text.
func (t *Template) Source() string { return t.source }

// CallFormat returns how the model writes calls of tools.
func (t *Template) CallFormat() (*reply.CallFormat, error) { return t.callFormat() }

// Render returns the text of a chat's prompt, without the checks of Encode.
func (t *Template) Render(chat *Chat) (string, error) {
	text, err := t.render(chat, nil)
	return text.String(), err
}

func (t *Template) render(chat *Chat, calls *reply.CallFormat) (jinja.Text, error) {
	variables, err := t.variables(chat, calls != nil && calls.HasIDs)
	if err != nil {
		return jinja.Text{}, err
	}
	template := t.plain
	if len(chat.Tools) > 0 {
		template = t.forTools
	}
	text, err := template.Render(variables, time.Now())
	if raised, ok := errors.AsType[*jinja.Raised](err); ok {
		return text, &ChatError{Field: "Messages", Err: fmt.Errorf("the chat template refuses the messages: %w", raised)}
	} else if err != nil {
		return text, &ChatError{Field: "Messages", Err: fmt.Errorf("the chat template failed: %w", err)}
	}
	return text, nil
}

// learnCalls finds how the model writes calls, from what the template puts in
// the place of an answer's text.
func (t *Template) learnCalls() (*reply.CallFormat, error) {
	const text, description = "probe_text", "probe_description"
	render := func(answer Message) string {
		answer.Role = "assistant"
		rendering, _ := t.render(&Chat{ // a failure leaves nothing to learn from
			Messages:  []Message{{Role: "user", Content: "Hello"}, answer},
			Tools:     []Tool{{Name: reply.ProbeName, Description: description}},
			Variables: []byte(`{"add_generation_prompt": false}`),
		}, nil)
		return t.vocab.Symbolise(rendering.String())
	}
	before, after, _ := strings.Cut(render(Message{Content: text}), text)
	written := func(count int) string {
		call := Call{ID: reply.ProbeID, Name: reply.ProbeName, Arguments: reply.ProbeArguments}
		rest, begins := strings.CutPrefix(render(Message{Calls: slices.Repeat([]Call{call}, count)}), strings.TrimRight(before, " \n"))
		if calls, ends := strings.CutSuffix(rest, after); begins && ends {
			return calls
		}
		return ""
	}
	format, err := reply.LearnCalls(written(1), written(2))
	if !strings.Contains(before, description) {
		err = errors.New("it does not show them to the model")
	}
	if err != nil {
		return nil, &ChatError{Field: "Tools", Err: fmt.Errorf("this chat template cannot use tools: %w", err)}
	}
	return format, nil
}
