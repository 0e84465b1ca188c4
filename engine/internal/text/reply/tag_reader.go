package reply

import (
	"bytes"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

type tagStage uint8

const (
	beforeKey tagStage = iota
	inKey
	inString
	inOther
	inEither // the text so far could be a string or another value
)

// A tagReader turns arguments that each stand between tags into JSON. Where the
// tags do not say whether a value is a string, the schema does; if that allows
// both, 12 is a number.
type tagReader struct {
	syntax     *schema.Syntax
	parameters *schema.Arguments
	json       []byte
	stage      tagStage
	held       []byte // that may be a tag

	name   string
	other  valueReader
	either []byte
	doubts []doubt
}

// A doubt is a value that is a string after all, if later ones demand that.
type doubt struct {
	start, end int // in the JSON
	asString   []byte
}

// maxDoubts bounds the readings that are tried, which double with each.
const maxDoubts = 10

func newTagReader(syntax *schema.Syntax, parameters *schema.Arguments) *tagReader {
	return &tagReader{syntax: syntax, parameters: parameters, json: []byte("{")}
}

func (r *tagReader) certain() []byte {
	if r.doubts != nil {
		return r.json[:r.doubts[0].start]
	}
	return r.json
}

func (r *tagReader) soFar() []byte {
	switch r.stage {
	case inOther:
		return slices.Concat(r.json, r.other.soFar())
	case inEither:
		return slices.Concat(r.json, r.eitherAsOther())
	}
	return r.json
}

func (r *tagReader) read(b byte) bool {
	tags := &r.syntax.Tags
	r.held = append(r.held, b)
	switch r.stage {
	case beforeKey:
		if string(r.held) == tags.Close {
			r.json = append(r.json, '}')
			r.settleDoubts()
			return true
		}
		if string(r.held) == tags.Key {
			r.stage, r.held = inKey, nil
		}
	case inKey:
		if name, ok := bytes.CutSuffix(r.held, []byte(tags.Text)); ok {
			r.beginValue(name, true)
		} else if name, ok := bytes.CutSuffix(r.held, []byte(tags.Value)); ok {
			r.beginValue(name, false)
		}
	default:
		for !begins(tags.Gap+tags.End, r.held) && !begins(tags.End, r.held) {
			r.readValue(r.held[0])
			r.held = r.held[1:]
		}
		if bytes.HasSuffix(r.held, []byte(tags.End)) {
			r.endValue()
		}
	}
	return false
}

func (r *tagReader) beginValue(name []byte, afterText bool) {
	if len(r.json) > len("{") {
		r.json = append(r.json, ',')
	}
	r.name, r.held, r.either = string(name), nil, nil
	r.json = append(orderedjson.AppendString(r.json, r.name), ':')
	switch untyped := r.syntax.Tags.Text == r.syntax.Tags.Value; {
	case !afterText, untyped && !r.parameters.MayBeString(r.name):
		r.stage, r.other = inOther, valueReader{syntax: r.syntax}
	case untyped && r.parameters.MayBeOther(r.name, nil):
		r.stage = inEither
	default:
		r.stage, r.json = inString, append(r.json, '"')
	}
}

func (r *tagReader) readValue(b byte) {
	switch r.stage {
	case inString:
		r.json = orderedjson.AppendEscaped(r.json, b)
	case inOther:
		r.other.read(b)
		r.json, r.other.json = append(r.json, r.other.json...), r.other.json[:0]
	case inEither:
		r.either = append(r.either, b)
		if !r.parameters.MayBeOther(r.name, r.either) {
			r.stage, r.json = inString, orderedjson.AppendEscaped(append(r.json, '"'), r.either...)
		}
	}
}

func (r *tagReader) endValue() {
	switch r.stage {
	case inString:
		r.json = append(r.json, '"')
	case inOther:
		r.json = append(r.json, r.other.soFar()...)
	case inEither:
		r.endEither()
	}
	r.stage, r.held = beforeKey, nil
}

func (r *tagReader) eitherAsOther() []byte {
	other := valueReader{syntax: r.syntax}
	for _, b := range r.either {
		other.read(b)
	}
	return other.soFar()
}

func (r *tagReader) endEither() {
	other, asString := r.eitherAsOther(), orderedjson.AppendString(nil, string(r.either))
	if !r.parameters.AllowsOne(r.name, other) {
		r.json = append(r.json, asString...)
		return
	}
	if r.parameters.Interdependent && len(r.doubts) < maxDoubts && r.parameters.AllowsOne(r.name, asString) {
		r.doubts = append(r.doubts, doubt{len(r.json), len(r.json) + len(other), asString})
	}
	r.json = append(r.json, other...)
}

// settleDoubts takes the first reading of the whole arguments that the schema allows.
func (r *tagReader) settleDoubts() {
	doubts := r.doubts
	r.doubts = nil
	for strings := 0; doubts != nil && strings < 1<<len(doubts); strings++ {
		reading := slices.Clone(r.json)
		for i, d := range slices.Backward(doubts) {
			if strings&(1<<i) != 0 {
				reading = slices.Replace(reading, d.start, d.end, d.asString...)
			}
		}
		if r.parameters.Allows(reading) {
			r.json = reading
			return
		}
	}
}
