package engine

import (
	"errors"

	"github.com/goclust/goclust/engine/internal/text/template"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// ErrNoTemplate says that a model's files hold no chat template.
var ErrNoTemplate = template.ErrNone

// A Template turns chats into prompts. It is safe for concurrent use.
type Template struct {
	_        [0]func()
	vocab    *tokenizer.Tokenizer
	of       *Tokenizer
	template *template.Template
}

// Template reads a chat template in Jinja, or the name of a format such as
// "chatml", or for "" the model's own. It refuses one that leaves out the user's
// words, or loops or recurses without end, on the simplest chat.
func (t *Tokenizer) Template(source string) (*Template, error) {
	parsed, err := template.New(t.vocab, source)
	if err != nil {
		return nil, publicChatError(err)
	}
	return &Template{vocab: t.vocab, of: t, template: parsed}, nil
}

// Encode returns the prompt that asks for a chat's next answer. It begins with
// exactly one start token if the model wants one. A chat that the template would
// refuse, or leave a message out of, is reshaped, and refused only if that fails.
//
// A last message from the assistant, without calls, is continued, unless the
// variable add_generation_prompt is true.
func (t *Template) Encode(chat *Chat) ([]int32, error) {
	prompt, err := t.prompt(chat)
	if err != nil {
		return nil, err
	}
	return prompt.Tokens(), nil
}

// Reasons reports whether the template has a place for reasoning before an answer.
func (t *Template) Reasons() bool { return t.template.Reasoning() != nil }

// Source returns the template's text, in Jinja.
func (t *Template) Source() string { return t.template.Source() }

func (t *Template) prompt(chat *Chat) (*template.Prompt, error) {
	shown := chat.forTemplate()
	if err := t.of.addImages(shown, chat); err != nil {
		return nil, err
	}
	prompt, err := t.template.Prompt(shown)
	return prompt, publicChatError(err)
}

func (c *Chat) forTemplate() *template.Chat {
	chat := &template.Chat{Variables: c.Variables}
	for _, m := range c.Messages {
		message := template.Message{Role: m.Role, Content: m.Content, Name: m.Name, CallID: m.CallID, Reasoning: m.Reasoning}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, template.Call{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
		}
		chat.Messages = append(chat.Messages, message)
	}
	for _, tool := range c.Tools {
		chat.Tools = append(chat.Tools, template.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters})
	}
	return chat
}

func publicChatError(err error) error {
	if e, ok := errors.AsType[*template.ChatError](err); ok {
		return &ChatError{Field: e.Field, Err: e.Err}
	}
	return err
}
