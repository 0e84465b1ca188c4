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

// A Grammar is a form that a continuation is held to while it is sampled. Any
// number of requests may share one.
type Grammar struct {
	_       [0]func()
	grammar *grammar.Grammar
	calls   *reply.CallFormat // if answers may call tools
}

// JSONGrammar returns the grammar of the JSON that satisfies a JSON Schema. It
// refuses a schema that it could not enforce.
func JSONGrammar(jsonSchema []byte) (*Grammar, error) {
	rule, err := answerRule(jsonSchema)
	if err != nil {
		return nil, err
	}
	return newGrammar(rule, nil)
}

func newGrammar(rule *grammar.Rule, calls *reply.CallFormat) (*Grammar, error) {
	g, err := grammar.New(rule)
	if err != nil {
		return nil, err
	}
	return &Grammar{grammar: g, calls: calls}, nil
}

func answerRule(jsonSchema []byte) (*grammar.Rule, error) {
	rule, err := schema.Compile(jsonSchema)
	if err != nil {
		return nil, &ChatError{Field: "Schema", Err: fmt.Errorf("cannot enforce the schema: %w", err)}
	}
	// SentencePiece models begin with a space.
	return grammar.Sequence(grammar.Optional(grammar.Literal(" ")), rule), nil
}

// Grammar returns the grammar of the answers that a chat allows, or nil if it
// has neither tools nor a schema.
func (t *Template) Grammar(chat *Chat) (*Grammar, error) {
	if len(chat.Tools) == 0 {
		switch {
		case chat.MustCall:
			return nil, &ChatError{Field: "MustCall", Err: errors.New("a call is required, but there are no tools")}
		case chat.Schema == nil:
			return nil, nil
		}
		return JSONGrammar(chat.Schema)
	}
	format, err := t.callFormat()
	if err != nil {
		return nil, err
	}
	tools, err := callable(chat.Tools)
	switch {
	case err != nil:
		return nil, &ChatError{Field: "Tools", Err: err}
	case chat.MustCall && len(tools) == 0:
		return nil, &ChatError{Field: "MustCall", Err: errors.New("a call is required, but no tool may be called")}
	case chat.MustCall:
		return newGrammar(format.Calls(tools, !chat.OneCall), format)
	case chat.Schema == nil && len(tools) == 0 && format.Bare:
		return nil, nil // what would begin a call is ordinary JSON too
	case chat.Schema == nil:
		return newGrammar(format.TextOrCalls(tools, !chat.OneCall), format)
	case len(tools) == 0:
		return JSONGrammar(chat.Schema)
	case format.Bare:
		return nil, &ChatError{Field: "Schema", Err: errors.New("this model's calls of tools look like answers in JSON; ask for one or the other")}
	}
	answer, err := answerRule(chat.Schema)
	if err != nil {
		return nil, err
	}
	return newGrammar(grammar.Choice(answer, format.Calls(tools, !chat.OneCall)), format.AtStart())
}

// maxTools is the limit of OpenAI's API.
const maxTools = 128

func callable(all []Tool) (tools []reply.Tool, err error) {
	if len(all) > maxTools {
		return nil, fmt.Errorf("%d tools are over the limit of %d", len(all), maxTools)
	}
	var budget schema.Budget
	for i, tool := range all {
		switch {
		case !reply.ToolName.MatchString(tool.Name):
			return nil, fmt.Errorf("a tool is named %.80q; use 1 to 64 letters, digits, _, . or -", tool.Name)
		case slices.ContainsFunc(all[:i], func(other Tool) bool { return other.Name == tool.Name }):
			return nil, fmt.Errorf("two tools are named %q", tool.Name)
		case tool.Withheld:
			continue
		}
		arguments, err := budget.Arguments([]byte(cmp.Or(string(tool.Parameters), `{"properties": {}}`)))
		if err != nil && tool.Strict {
			return nil, fmt.Errorf("cannot enforce the parameters of %s: %w", tool.Name, err)
		} else if err != nil {
			arguments = schema.Object()
		}
		tools = append(tools, reply.Tool{Name: tool.Name, Arguments: arguments})
	}
	return tools, nil
}
