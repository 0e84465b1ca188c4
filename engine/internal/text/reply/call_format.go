package reply

import (
	"regexp"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
)

// ToolName matches the names that tools may have.
var ToolName = regexp.MustCompile(`^[\w.-]{1,128}$`)

func isNameByte(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '.' || b == '-' }

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// These stand for what varies in a frame. They are never part of UTF-8.
const (
	idMark     = "\xfe" // a character of an id
	numberMark = "\xfd" // the call's number
)

// A frame is the text around calls' names and arguments:
//
//	trigger open NAME middle ARGUMENTS (between NAME middle ARGUMENTS)* close
//
// Where a part has several spellings, the first is the template's own.
type frame struct {
	trigger         []string // tells a call from other text
	open            string
	middle, between []string // no between means one call to an answer
	close           string

	atStart    bool // the trigger counts only where an answer begins
	anySpacing bool // the parts are JSON, whose white space the model may put anywhere

	// inReasoning is a trigger that also ends the reasoning, for models that leave out its closing marker.
	inReasoning string
}

// An IDStyle says which ids of calls a template needs.
type IDStyle uint8

// The styles.
const (
	AnyIDs      IDStyle = iota
	ShortIDs            // as long as ProbeID
	NumberedIDs         // functions.NAME:NUMBER
)

// A CallFormat is the ways in which a model writes calls.
type CallFormat struct {
	IDs IDStyle
	// Example shows a call to a model whose template does not.
	Example string

	frames  []frame
	syntax  schema.Syntax
	oneCall bool // to an answer, though earlier turns may have more
}

// Trigger returns the text with which a template begins calls.
func (f *CallFormat) Trigger() string { return f.frames[0].trigger[0] }

func (f frame) looksLikeJSON() bool { return f.atStart && strings.ContainsAny(f.trigger[0][:1], "{[") }

// A form is a frame in a tokenizer's symbols.
type form struct {
	frame
	triggers                                     []string
	triggerRule                                  *g.Rule
	openRule, middleRule, betweenRule, closeRule *g.Rule
}

var (
	digit       = g.Range('0', '9')
	idCharacter = g.Choice(digit, g.Range('a', 'z'), g.Range('A', 'Z'))
	// space is bounded, so that a model cannot run on in it.
	space = g.Repeat(g.Choice(g.Literal(" "), g.Literal("\n"), g.Literal("\t"), g.Literal("\r")), 0, 24)

	jsonSpace = strings.NewReplacer(" ", "", "\n", "")
)

func (f frame) inSymbols(symbolise func(string) string) *form {
	spell := func(text string) string {
		if f.anySpacing {
			text = jsonSpace.Replace(text)
		}
		return symbolise(text)
	}
	either := func(spellings ...string) *g.Rule {
		choice := g.Choice()
		for _, text := range spellings {
			choice.Add(f.fixed(spell(text)))
		}
		return choice
	}
	made := &form{
		frame: f, triggerRule: either(f.trigger...), openRule: either(f.open), middleRule: either(f.middle...),
		betweenRule: either(f.between...), closeRule: either(f.close),
	}
	for _, text := range f.trigger {
		made.triggers = append(made.triggers, spell(text))
	}
	// Or a line break would force another call.
	if f.between != nil && strings.HasPrefix(f.between[0], f.close+"\n") {
		made.closeRule = g.Sequence(made.closeRule, g.Optional(g.Literal("\n")))
	}
	return made
}

func isPunctuation(b byte) bool { return strings.IndexByte("{}[]:,", b) >= 0 }

// fixed is one spelling of a part.
func (f frame) fixed(text string) *g.Rule {
	var sequence []*g.Rule
	for i := range len(text) {
		if f.anySpacing && text[i] != ';' && (isPunctuation(text[i]) || i > 0 && isPunctuation(text[i-1])) {
			sequence = append(sequence, space)
		}
		switch text[i : i+1] {
		case idMark:
			sequence = append(sequence, idCharacter)
		case numberMark:
			sequence = append(sequence, g.Repeat(digit, 1, 6))
		default:
			sequence = append(sequence, g.Literal(text[i:i+1]))
		}
	}
	if f.anySpacing && strings.HasSuffix(text, ":") {
		sequence = append(sequence, space)
	}
	return g.Sequence(sequence...)
}

func syntaxInSymbols(s schema.Syntax, symbolise func(string) string) schema.Syntax {
	for _, text := range []*string{&s.Quote, &s.Tags.Key, &s.Tags.Text, &s.Tags.Value, &s.Tags.End, &s.Tags.Close} {
		*text = symbolise(*text)
	}
	return s
}
