// Package template turns chats into prompts, by a model's chat template. It sees
// to it that every message reaches the model, and that none can spell a control token.
package template

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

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
	plainSource     string
	source          string // of both
	fromCaller      bool   // who may mean it to forget earlier turns

	noTools           any // what it takes for none
	reasoning         *reply.Reasoning
	reasoningInChunks bool // of the content, and not in a field of its own
	wantsParts        bool // it cannot take content as a string
	takesEffort       func() []bool
	toolSupport       func() *toolSupport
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
	t := &Template{vocab: vocab, plain: plain, forTools: forTools, plainSource: source, source: source + files.ToolTemplate, fromCaller: fromCaller}
	if err := t.trySimplestChat(); err != nil {
		return nil, err
	}
	t.learnReasoning()
	t.toolSupport, t.takesEffort = sync.OnceValue(t.learnTools), sync.OnceValue(t.learnEfforts)
	return t, nil
}

func (t *Template) trySimplestChat() error {
	simplest := &draft{turns: []turn{says("user", "Hello")}}
	_, err := t.render(simplest)
	if errors.Is(err, jinja.ErrLimit) {
		return err
	}
	if err != nil { // one that is meant for tools loops over them
		t.noTools = []any{}
		if _, err := t.render(simplest); err != nil {
			t.noTools = nil
		}
	}
	if v, err := t.verify(simplest); err == nil && v.omission != nil {
		t.wantsParts = true
		if v, err := t.verify(simplest); err != nil || v.omission != nil {
			return errors.New("the chat template leaves out what the user says")
		}
	}
	return nil
}

// Source returns the template's text.
func (t *Template) Source() string { return t.plainSource }

// Reasoning returns the markers of the model's reasoning, or nil if it has none.
func (t *Template) Reasoning() *reply.Reasoning { return t.reasoning }

// CallFormat returns how the model writes calls of tools.
func (t *Template) CallFormat() *reply.CallFormat { return t.toolSupport().format }

// A Prompt is the text that asks for a chat's next answer, or for the rest of its last one.
type Prompt struct {
	Opening reply.Opening
	Begun   string // the answer's text so far
	Images  []int  // the chat's, by their number from 0, in the order in which it has them

	text     jinja.Text
	template *Template
	tools    *toolSupport
	marks    ImageMarks
}

// Prompt reshapes a chat as far as the template needs to show all of it, and
// refuses it if that is not enough.
func (t *Template) Prompt(chat *Chat) (*Prompt, error) {
	d, err := t.newDraft(chat)
	if err != nil {
		return nil, err
	}
	thought := t.takeLastAnswer(d)
	if len(d.turns) == 0 {
		return nil, &ChatError{Field: "Messages", Err: errors.New("the chat has no messages")}
	}
	p, err := t.fit(d)
	if err != nil {
		return nil, err
	}
	p.marks = chat.Marks
	if d.images != nil {
		if err := p.spellImages(d.images); err != nil {
			return nil, err
		}
	}
	if d.continued {
		p.Begun = d.turns[len(d.turns)-1].content.String()
	} else {
		t.openAnswer(p, d.reasoningIsOff(), thought)
	}
	return p, nil
}

func (p *Prompt) String() string { return p.text.String() }

// Tokens begin with exactly one start token if the model wants one.
func (p *Prompt) Tokens() []int32 {
	own := p.template.source + p.marks.Before + p.marks.Token + p.marks.After
	if p.tools != nil {
		own += p.tools.format.Example + resultOpen + resultClose
	}
	// Files often fail to mark the tokens that shape a chat as special. Earlier
	// answers keep their <think>, as the model wrote it.
	reserved := map[string]bool{}
	return p.template.vocab.EncodeRendering(p.text, func(spelling string) bool {
		if _, known := reserved[spelling]; !known {
			reserved[spelling] = strings.ContainsAny(spelling, "<[｜") && !strings.Contains(spelling, "think") && strings.Contains(own, spelling)
		}
		return reserved[spelling]
	})
}
