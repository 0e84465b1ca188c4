package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
	"github.com/goclust/goclust/engine/internal/text/reply"
)

// A Grammar is a form that a continuation is held to while it is sampled, and by
// which it is split into reasoning, text and calls. Any number of requests may share one.
type Grammar struct {
	_       [0]func()
	grammar *grammar.Grammar // nil if it only splits
	begun   string           // the part of the grammar's text that the prompt holds
	answer  *reply.Answer
	relaxed []string
}

func (g *Grammar) constrains() bool { return g != nil && g.grammar != nil }

// Relaxed names the keywords that are not enforced, up to 16 for each tool that
// is not strict, and says why.
func (g *Grammar) Relaxed() []string {
	if g == nil {
		return nil
	}
	return slices.Clone(g.relaxed)
}

// JSONGrammar returns the grammar of the JSON that satisfies a JSON Schema. It
// refuses a schema that it could not enforce.
func JSONGrammar(jsonSchema []byte) (*Grammar, error) {
	rule, err := answerRule(jsonSchema)
	if err != nil {
		return nil, err
	}
	return newGrammar(&reply.Answer{Schema: rule})
}

func answerRule(jsonSchema []byte) (*grammar.Rule, error) {
	rule, err := schema.Compile(jsonSchema)
	if err != nil {
		return nil, &ChatError{Field: "Schema", Err: fmt.Errorf("cannot enforce the schema: %w", err)}
	}
	return rule, nil
}

func newGrammar(answer *reply.Answer) (*Grammar, error) {
	rule := answer.Prepare()
	if rule == nil {
		return &Grammar{answer: answer}, nil
	}
	g, err := grammar.New(rule)
	if err != nil {
		return nil, err
	}
	return &Grammar{grammar: g, answer: answer}, nil
}

// Grammar returns the grammar of the answers that a chat allows. A schema or a
// required call begins after any reasoning. For a chat with neither tools nor a
// schema, it only sets the reasoning apart, and is nil if the template has none.
func (t *Template) Grammar(chat *Chat) (*Grammar, error) {
	if len(chat.Tools) == 0 && chat.Schema == nil && !chat.MustCall && !t.Reasons() {
		return nil, nil
	}
	answer := &reply.Answer{Symbolise: t.vocab.Symbolise, Reasoning: t.template.Reasoning(), MustCall: chat.MustCall, OneCall: chat.OneCall}
	relaxed, err := t.addTools(answer, chat.Tools)
	if err != nil {
		return nil, err
	}
	if chat.Schema != nil && !chat.MustCall {
		answer.Schema, err = answerRule(chat.Schema)
		if err != nil {
			return nil, err
		}
	}
	begun, err := t.findOpening(answer, chat)
	if err != nil {
		return nil, err
	}
	g, err := newGrammar(answer)
	if err != nil {
		return nil, err
	}
	g.relaxed = relaxed
	if answer.Schema != nil && begun != "" {
		g.begun = begun
		if !g.grammar.Start().Read([]byte(begun)) {
			return nil, &ChatError{Field: "Schema", Err: errors.New(
				"the assistant's last message is to be continued, but no JSON that satisfies the schema begins so; change it, or leave it out")}
		}
	}
	return g, nil
}

// findOpening also returns the answer's text so far.
func (t *Template) findOpening(answer *reply.Answer, chat *Chat) (begun string, err error) {
	if len(chat.Messages) == 0 || !t.Reasons() && chat.Messages[len(chat.Messages)-1].Role != "assistant" {
		return "", nil
	}
	answer.Opening, begun, err = t.template.Opening(chat.forTemplate())
	if err != nil {
		return "", publicChatError(err)
	}
	if chat.MustCall && answer.Opening == reply.AmidText {
		return "", &ChatError{Field: "MustCall", Err: errors.New(
			"a call is required, but the assistant's last message is to be continued as text; leave out one of the two")}
	}
	return begun, nil
}

// addTools returns what is not enforced of their parameters.
func (t *Template) addTools(answer *reply.Answer, tools []Tool) (relaxed []string, err error) {
	if len(tools) > 0 {
		answer.Calls = t.template.CallFormat()
		answer.Tools, relaxed, err = callable(answer.NewToolset(), tools)
	}
	switch {
	case err != nil:
		return nil, &ChatError{Field: "Tools", Err: err}
	case answer.MustCall && len(tools) == 0:
		return nil, &ChatError{Field: "MustCall", Err: errors.New("a call is required, but there are no tools")}
	case answer.MustCall && answer.Tools == nil:
		return nil, &ChatError{Field: "MustCall", Err: errors.New("a call is required, but no tool may be called")}
	}
	return relaxed, nil
}

const maxTools = 1024

// callable returns the tools that an answer may call, and what is not enforced of their parameters.
func callable(set *schema.Toolset, all []Tool) (tools []reply.Tool, relaxed []string, err error) {
	if len(all) > maxTools {
		return nil, nil, fmt.Errorf("%d tools are over the limit of %d", len(all), maxTools)
	}
	named := map[string]bool{}
	for _, tool := range all {
		switch {
		case !reply.ToolName.MatchString(tool.Name):
			return nil, nil, fmt.Errorf("a tool is named %.140q; use 1 to 128 letters, digits, _, . or -", tool.Name)
		case named[tool.Name]:
			return nil, nil, fmt.Errorf("two tools are named %q", tool.Name)
		}
		named[tool.Name] = true
		if tool.Withheld {
			continue
		}
		parameters := []byte(cmp.Or(string(tool.Parameters), `{"properties": {}}`))
		var arguments *schema.Arguments
		var leftOut []error
		if tool.Strict {
			arguments, err = set.Strict(parameters)
		} else {
			arguments, leftOut = set.Relaxed(parameters)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("cannot enforce the parameters of %s: %w", tool.Name, err)
		}
		for _, cause := range leftOut {
			relaxed = append(relaxed, fmt.Sprintf("%s: %v", tool.Name, cause))
		}
		tools = append(tools, reply.Tool{Name: tool.Name, Arguments: arguments})
	}
	return tools, relaxed, nil
}
