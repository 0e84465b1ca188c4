package reply

import (
	"unicode/utf8"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// A CallPart is the next part of a call. The first for each Index has the name.
type CallPart struct {
	Index           int
	Name, Arguments string
}

// An argumentReader turns arguments in a model's syntax into JSON.
type argumentReader interface {
	// read reports whether b ends the arguments.
	read(b byte) bool
	// certain returns the JSON that nothing later can change.
	certain() []byte
	// soFar also has the likeliest reading of what is held back.
	soFar() []byte
}

type stage uint8

const (
	beforeName stage = iota
	inName
	afterName
	inArguments
	afterCalls
)

// A callReader reads what follows a trigger.
type callReader struct {
	answer *Answer
	form   *form
	stage  stage
	fixed  *g.Matcher // of the frame's text before or after a name
	name   []byte

	count     int
	arguments argumentReader
	sent      int // bytes of those
	parts     []CallPart
}

func newCallReader(a *Answer, f *form) *callReader {
	r := &callReader{answer: a, form: f}
	r.expect(beforeName, f.openRule)
	return r
}

func (r *callReader) expect(s stage, fixed *g.Rule) {
	r.stage = afterCalls
	if grammar, err := g.New(fixed); err == nil {
		r.stage, r.fixed = s, grammar.Start()
	}
}

func (r *callReader) read(b byte) {
	switch r.stage {
	case beforeName, afterName:
		if r.fixed.Read([]byte{b}) {
			return
		}
		r.stage++
		if !r.fixed.Finished() {
			r.stage = afterCalls // this is the frame's close, and not the text between calls
		}
		r.read(b)
	case inName:
		if isNameByte(b) {
			r.name = append(r.name, b)
			return
		}
		r.beginCall()
		r.read(b)
	case inArguments:
		if r.arguments.read(b) {
			r.send(r.arguments.certain())
			r.expect(beforeName, r.form.betweenRule)
		}
	}
}

func (r *callReader) beginCall() {
	name := string(r.name)
	parameters := r.answer.arguments[name]
	if parameters == nil {
		r.stage = afterCalls
		return
	}
	r.parts = append(r.parts, CallPart{Index: r.count, Name: name})
	r.count++
	r.name, r.sent, r.arguments = r.name[:0], 0, &valueReader{syntax: &r.answer.syntax}
	if r.answer.syntax.IsTagged() {
		r.arguments = newTagReader(&r.answer.syntax, parameters)
	}
	r.expect(afterName, r.form.middleRule)
}

// take returns the parts since it last did. At the end, it holds nothing back.
func (r *callReader) take(atEnd bool) []CallPart {
	if r.stage == inArguments && atEnd {
		r.send(r.arguments.soFar())
	} else if r.stage == inArguments {
		r.send(r.arguments.certain())
	}
	parts := r.parts
	r.parts = nil
	return parts
}

// send hands on the whole characters that are new.
func (r *callReader) send(arguments []byte) {
	whole := len(arguments)
	for i := whole - 1; i >= max(r.sent, whole-utf8.UTFMax); i-- {
		if utf8.RuneStart(arguments[i]) && !utf8.FullRune(arguments[i:]) {
			whole = i
		}
	}
	if whole > r.sent {
		r.parts = append(r.parts, CallPart{Index: r.count - 1, Arguments: string(arguments[r.sent:whole])})
		r.sent = whole
	}
}
