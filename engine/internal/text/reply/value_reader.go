package reply

import (
	"cmp"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

var pythonWords = map[string]string{"True": "true", "False": "false", "None": "null"}

type valueStage uint8

const (
	outside valueStage = iota
	inQuotes
	afterBackslash
	inOpeningMarker
	betweenMarkers
	inBareName
)

// A valueReader turns a value of JSON, Python or Gemma into JSON. JSON comes out as it is.
type valueReader struct {
	syntax   *schema.Syntax
	json     []byte
	stage    valueStage
	nest     []byte // the brackets that are open
	wantName bool
	quote    byte
	held     []byte // a word, or the start of the syntax's Quote
}

func (r *valueReader) certain() []byte { return r.json }

func (r *valueReader) soFar() []byte {
	if r.stage != outside {
		return r.json
	}
	return append(slices.Clip(r.json), r.word()...)
}

func (r *valueReader) word() string { return cmp.Or(pythonWords[string(r.held)], string(r.held)) }

func (r *valueReader) read(b byte) bool {
	switch r.stage {
	case outside:
		return r.readOutside(b)
	case inQuotes:
		r.readInQuotes(b)
	case afterBackslash:
		if b != '\'' {
			r.json = append(r.json, '\\')
		}
		r.json, r.stage = append(r.json, b), inQuotes
	case inOpeningMarker, betweenMarkers:
		r.readMarked(b)
	case inBareName:
		if b == r.afterBareName() {
			r.json, r.stage, r.wantName = append(r.json, `":`...), outside, false
		} else {
			r.json = orderedjson.AppendEscaped(r.json, b)
		}
	}
	return false
}

// afterBareName returns the byte that ends a name here, or 0 if names have quotes.
func (r *valueReader) afterBareName() byte {
	switch {
	case r.syntax.Quote != "":
		return ':'
	case r.syntax.Keywords && len(r.nest) == 1:
		return '='
	}
	return 0
}

func (r *valueReader) readOutside(b byte) (ended bool) {
	marked := r.syntax.Quote != "" && b == r.syntax.Quote[0]
	if r.wantName && r.afterBareName() != 0 && !marked && !isSpace(b) && strings.IndexByte(`})"'`, b) < 0 {
		r.json, r.stage = orderedjson.AppendEscaped(append(r.json, '"'), b), inBareName
		return false
	}
	if isNameByte(b) || b == '+' {
		r.held = append(r.held, b)
		return false
	}
	r.json, r.held = append(r.json, r.word()...), r.held[:0]
	switch {
	case marked:
		r.stage, r.wantName = inOpeningMarker, false
		r.readMarked(b)
		return false
	case b == '"', b == '\'':
		r.stage, r.quote, r.wantName = inQuotes, b, false
	case b == '{', b == '(', b == '[':
		r.nest, r.wantName = append(r.nest, b), b != '['
	case len(r.nest) == 0:
	case b == '}', b == ')', b == ']':
		r.nest, r.wantName = r.nest[:len(r.nest)-1], false
		ended = len(r.nest) == 0
	case b == ',':
		r.wantName = r.nest[len(r.nest)-1] != '['
	case b == ':', b == '=':
		r.wantName = false
	}
	if i := strings.IndexByte(`'()=`, b); i >= 0 && (r.syntax.Keywords || i == 0 && r.syntax.SingleQuotes) {
		b = `"{}:`[i]
	}
	r.json = append(r.json, b)
	return ended
}

func (r *valueReader) readInQuotes(b byte) {
	switch b {
	case '\\':
		r.stage = afterBackslash
	case r.quote:
		r.json, r.stage = append(r.json, '"'), outside
	default:
		r.json = orderedjson.AppendEscaped(r.json, b)
	}
}

func (r *valueReader) readMarked(b byte) {
	r.held = append(r.held, b)
	for !begins(r.syntax.Quote, r.held) {
		r.json, r.held = orderedjson.AppendEscaped(r.json, r.held[0]), r.held[1:]
	}
	if len(r.held) < len(r.syntax.Quote) {
		return
	}
	r.json, r.held = append(r.json, '"'), nil
	if r.stage == inOpeningMarker {
		r.stage = betweenMarkers
	} else {
		r.stage = outside
	}
}

func begins(text string, start []byte) bool {
	return len(start) <= len(text) && text[:len(start)] == string(start)
}
