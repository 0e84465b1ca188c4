package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	relaxed []string

	reasons, inReasoning bool
}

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
// has neither tools nor a schema, and the template does not reason.
func (t *Template) Grammar(chat *Chat) (*Grammar, error) {
	if len(chat.Tools) == 0 {
		switch {
		case chat.MustCall:
			return nil, &ChatError{Field: "MustCall", Err: errors.New("a call is required, but there are no tools")}
		case chat.Schema == nil && t.Reasons():
			prompt, err := t.render(chat)
			return &Grammar{reasons: true, inReasoning: strings.HasSuffix(strings.TrimSpace(prompt), "<think>")}, publicChatError(err)
		case chat.Schema == nil:
			return nil, nil
		}
		return JSONGrammar(chat.Schema)
	}
	format, err := t.callFormat()
	if err != nil {
		return nil, err
	}
	tools, relaxed, err := callable(chat.Tools)
	if err != nil {
		return nil, &ChatError{Field: "Tools", Err: err}
	}
	g, err := toolGrammar(chat, format, tools)
	if g != nil {
		g.relaxed = relaxed
	}
	return g, err
}

func toolGrammar(chat *Chat, format *reply.CallFormat, tools []reply.Tool) (*Grammar, error) {
	switch {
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

const maxTools = 1024

// callable returns the tools that an answer may call, and what is not enforced of their parameters.
func callable(all []Tool) (tools []reply.Tool, relaxed []string, err error) {
	if len(all) > maxTools {
		return nil, nil, fmt.Errorf("%d tools are over the limit of %d", len(all), maxTools)
	}
	var budget schema.Budget
	for i, tool := range all {
		switch {
		case !reply.ToolName.MatchString(tool.Name):
			return nil, nil, fmt.Errorf("a tool is named %.80q; use 1 to 64 letters, digits, _, . or -", tool.Name)
		case slices.ContainsFunc(all[:i], func(other Tool) bool { return other.Name == tool.Name }):
			return nil, nil, fmt.Errorf("two tools are named %q", tool.Name)
		case tool.Withheld:
			continue
		}
		parameters := []byte(cmp.Or(string(tool.Parameters), `{"properties": {}}`))
		var arguments *grammar.Rule
		var leftOut []error
		if tool.Strict {
			arguments, err = budget.Arguments(parameters)
		} else {
			arguments, leftOut = budget.RelaxedArguments(parameters)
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
