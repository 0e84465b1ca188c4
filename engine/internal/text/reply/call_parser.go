package reply

import (
	"strings"
	"unicode/utf8"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// A CallPart is the next part of a call. The first for each Index has the name.
type CallPart struct {
	Index           int
	Name, Arguments string
}

type stage uint8

const (
	inText stage = iota
	inOpen
	inName
	inMiddle
	inArguments
	inBetween
)

// A CallParser splits an answer into its text and its calls, as the tokens come. It
// relies on the answer's following the format's grammar.
type CallParser struct {
	format *CallFormat
	stage  stage
	found  string // how much of the trigger the text ends with
	held   []byte // text that may lead up to a trigger, or a part that is not yet whole
	skip   int    // bytes left of the format's fixed text
	calls  int

	depth            int // of brackets in the arguments
	inString, escape bool
}

// NewParser returns a parser for one answer.
func (f *CallFormat) NewParser() *CallParser { return &CallParser{format: f} }

// Push takes a token's symbols, and returns the text and the parts of calls that
// are now certain. The space before a first call is dropped.
func (p *CallParser) Push(symbols []byte) (text []byte, parts []CallPart) {
	if p.stage == inText {
		text, symbols = p.text(symbols)
	}
	for _, b := range symbols {
		parts = p.call(b, parts)
	}
	if p.stage == inArguments {
		parts = p.arguments(parts)
	}
	return text, parts
}

// Flush returns the text that was held back. Call it when the answer ends.
func (p *CallParser) Flush() []byte {
	if p.stage != inText {
		return nil
	}
	return p.held
}

// Called reports whether the answer has turned to calls.
func (p *CallParser) Called() bool { return p.stage != inText }

// text returns the symbols that follow the trigger, if that has come.
func (p *CallParser) text(symbols []byte) (text, rest []byte) {
	f := p.format
	control := len(symbols) > 1 && symbols[0] == tokenizer.ControlMark[0]
	for i, b := range symbols {
		p.found = f.seek(p.found, b)
		if !control {
			p.held = append(p.held, b)
		}
		if p.found == f.trigger {
			text = p.beforeTrigger()
			p.held = nil
			p.pass(inOpen, len(f.open)-len(f.trigger))
			return text, symbols[i+1:]
		}
	}
	certain := len(p.held)
	if p.found != past {
		certain = len(p.beforeTrigger())
	}
	text, p.held = p.held[:certain:certain], p.held[certain:]
	return text, nil
}

// beforeTrigger is the held text, up to the space before what was found of the trigger.
func (p *CallParser) beforeTrigger() []byte {
	if p.format.Bare {
		return nil
	}
	return []byte(strings.TrimRight(strings.TrimSuffix(string(p.held), p.found), " \n"))
}

// pass skips n bytes in a stage, and then goes to the next.
func (p *CallParser) pass(s stage, n int) {
	p.stage, p.skip = s, n
	if n == 0 {
		p.stage++
	}
}

func (p *CallParser) call(b byte, parts []CallPart) []CallPart {
	if p.format.anySpacing && p.depth == 0 && isSpace(b) {
		return parts
	}
	switch p.stage {
	case inOpen, inMiddle:
		p.pass(p.stage, p.skip-1)
	case inName:
		if b != p.format.middle[0] {
			p.held = append(p.held, b)
			break
		}
		parts = append(parts, CallPart{Index: p.calls, Name: string(p.held)})
		p.calls, p.held = p.calls+1, nil
		p.pass(inMiddle, len(p.format.middle)-1)
	case inArguments:
		p.held = append(p.held, b)
		if p.closes(b) {
			parts, p.stage, p.skip = p.arguments(parts), inBetween, 0
		}
	case inBetween:
		// What follows is between or close, and the first mismatch shows which.
		between := p.format.between
		if p.skip >= len(between) || between[p.skip] != b && between[p.skip] != idMark[0] {
			p.skip = len(between)
			break
		}
		p.skip++
		if p.skip == len(between) {
			p.stage = inName
		}
	}
	return parts
}

// closes follows a JSON object, and reports whether b ends it.
func (p *CallParser) closes(b byte) bool {
	switch {
	case p.escape:
		p.escape = false
	case b == '"':
		p.inString = !p.inString
	case p.inString:
		p.escape = b == '\\'
	case b == '{':
		p.depth++
	case b == '}':
		p.depth--
		return p.depth == 0
	}
	return false
}

// arguments hands on the whole characters that are held.
func (p *CallParser) arguments(parts []CallPart) []CallPart {
	whole := len(p.held)
	for !utf8.Valid(p.held[:whole]) {
		whole--
	}
	if whole > 0 {
		parts = append(parts, CallPart{Index: p.calls - 1, Arguments: string(p.held[:whole])})
	}
	p.held = p.held[whole:]
	return parts
}
