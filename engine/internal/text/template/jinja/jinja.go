// Package jinja runs chat templates as transformers does: Jinja2 with
// trim_blocks, lstrip_blocks and loop controls, and no way to change a list or
// a dict.
//
// Templates arrive inside model files, so a rendering has a budget of steps,
// memory and depth. Messages arrive from users, so each byte of the result is
// marked as trusted, if it is the template's own, or as untrusted.
package jinja

import (
	"errors"
	"fmt"
	"time"
)

// Limits, each far above what real templates need.
const (
	MaxSource  = 256 << 10
	usualSteps = 10_000_000
	mostSteps  = 100_000_000 // for a long chat
	maxMemory  = 128 << 20   // all that a rendering allocates, whether it keeps it or not
	maxDepth   = 1000        // of expressions, blocks, macro calls and values together
	maxNest    = 200         // of the source
)

// ErrLimit is the cause when a rendering overruns its budget.
var ErrLimit = errors.New("it may loop or recurse without end")

// Raised is the error of a template that calls raise_exception.
type Raised struct{ Message string }

func (e *Raised) Error() string { return e.Message }

// A Template is safe for concurrent use.
type Template struct{ body block }

// Parse reads a template.
func Parse(source string) (_ *Template, err error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("its %d bytes are over the limit of %d", len(source), MaxSource)
	}
	p := new(parser)
	defer catch(&err, &p.line)
	p.tokens = lex(source, &p.line)
	body, _ := p.block()
	return &Template{body}, nil
}

// Render runs the template. The variables are values of package orderedjson,
// whose strings are untrusted, or the Text of [Trusted]. strftime_now sees now.
func (t *Template) Render(variables map[string]any, now time.Time) (_ Text, err error) {
	r := &run{now: now, out: new(builder), maxSteps: allowedSteps(variables)}
	defer catch(&err, &r.line)
	s := &scope{run: r, names: map[string]any{}}
	for name, value := range variables {
		s.names[name] = r.adopt(value)
	}
	s.exec(t.body)
	return r.out.text(), nil
}

// allowedSteps grows with the square of the messages, since some templates loop
// over them within a loop over them.
func allowedSteps(variables map[string]any) int {
	const perPair = 20
	messages, _ := variables["messages"].([]any)
	count := min(len(messages), 1<<12)
	return min(usualSteps+perPair*count*count, mostSteps)
}

// A failure unwinds the parser or a rendering, as a panic that catch recovers.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error, line *int) {
	switch p := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("line %d: %w", *line, p.error)
	default:
		panic(p)
	}
}
