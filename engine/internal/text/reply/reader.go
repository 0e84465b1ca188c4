package reply

import (
	"slices"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// A Delta is what a token makes certain. Its text may end within a character.
type Delta struct {
	Text, Reasoning []byte
	Calls           []CallPart
	// InReasoning says that the token is part of the reasoning or of its markers.
	InReasoning bool
}

// A Reader splits one answer into its parts as the tokens come, without the markers
// and the white space around them. The joined parts do not depend on where tokens
// cut the text. It relies on the answer's following the rule from [Answer.Prepare].
type Reader struct {
	answer *Answer
	at     place
	delta  Delta

	pending  []symbol // that may be a marker
	space    []byte   // that may come before one
	trimming bool     // nothing but white space has followed the last marker
	begun    [inCalls]bool

	contest *contest
	calls   *callReader
}

// A symbol is hidden if it is part of a control token.
type symbol struct {
	b      byte
	hidden bool
}

// NewReader returns a reader for one continuation.
func (a *Answer) NewReader() *Reader {
	return &Reader{answer: a, at: place{part: a.firstPart()}, trimming: a.Opening == OpenReasoning || a.Opening == ShutReasoning}
}

// Push takes a token's symbols.
func (r *Reader) Push(symbols []byte) Delta {
	before := r.at.part
	r.read(symbols, len(symbols) > 1 && symbols[0] == tokenizer.ControlMark[0])
	if r.calls != nil {
		r.delta.Calls = r.calls.take(false)
	}
	r.delta.InReasoning = r.delta.Text == nil && r.delta.Calls == nil && (before == inReasoning || r.InReasoning() || r.atMarkerOfReasoning())
	return r.takeDelta()
}

// InReasoning reports whether the reasoning has begun and not ended.
func (r *Reader) InReasoning() bool { return r.at.part == inReasoning }

// atMarkerOfReasoning is true within such a marker, and in the space after it.
func (r *Reader) atMarkerOfReasoning() bool {
	if r.at.partial == "" {
		return r.trimming && r.calls == nil
	}
	// One character, such as <, is too little to go by.
	return r.at.part.isAnchored() && len(r.at.partial) > 1 && slices.ContainsFunc(r.answer.layout.edges[r.at.part], func(e edge) bool {
		return e.form == nil && strings.HasPrefix(e.marker, r.at.partial)
	})
}

// Flush returns what was held back. Call it when the answer ends.
func (r *Reader) Flush() Delta {
	if r.contest != nil {
		r.endContest(r.contest.calls.Finished())
	}
	switch {
	case r.calls != nil:
		r.delta.Calls = r.calls.take(true)
		return r.takeDelta()
	case r.at.partial != "" && len(r.at.partial) <= len(r.pending) && r.pending[len(r.pending)-len(r.at.partial)].hidden:
		r.pending = r.pending[:len(r.pending)-len(r.at.partial)] // a marker that was cut short
	}
	if r.at.part.isAnchored() {
		r.at.part = inText
	}
	r.release(len(r.pending), r.at.part)
	r.show(r.at.part, r.space...)
	r.space = nil
	return r.takeDelta()
}

// Called reports whether the answer has turned to calls.
func (r *Reader) Called() bool { return r.calls != nil }

func (r *Reader) takeDelta() Delta {
	delta := r.delta
	r.delta = Delta{}
	return delta
}

func (r *Reader) argumentsSoFar() []byte {
	if r.contest != nil {
		r.endContest(true)
	}
	if r.calls == nil || r.calls.arguments == nil {
		return []byte("{")
	}
	return r.calls.arguments.soFar()
}

func (r *Reader) read(symbols []byte, hidden bool) {
	for _, b := range symbols {
		if r.calls != nil {
			r.calls.read(b)
			continue
		}
		r.pending = append(r.pending, symbol{b, hidden})
		if r.contest != nil {
			r.contend(b)
		} else {
			r.step(b)
		}
	}
}

func (r *Reader) step(b byte) {
	before := r.at.part
	var hit *edge
	r.at, hit = r.answer.layout.step(r.at, b)
	switch {
	case hit == nil && r.at.part.isAnchored():
	case hit == nil:
		r.release(len(r.pending)-len(r.at.partial), r.at.part)
	case hit.form != nil && hit.form.looksLikeJSON() && r.answer.Schema != nil && !r.answer.MustCall:
		r.beginContest(hit.form)
	default:
		if !before.isAnchored() {
			r.release(len(r.pending)-len(hit.marker), before)
		}
		r.pending, r.space, r.trimming = r.pending[:0], r.space[:0], true
		if hit.form != nil {
			r.calls = newCallReader(r.answer, hit.form)
		}
	}
}

// release hands on the first n pending symbols, which belong to a part.
func (r *Reader) release(n int, p part) {
	for _, s := range r.pending[:n] {
		switch {
		case s.hidden, p == inHeader, isSpace(s.b) && r.trimming:
		case isSpace(s.b) && r.answer.layout.edges[p] != nil:
			r.space = append(r.space, s.b)
		default:
			if r.trimming && r.begun[p] {
				r.show(p, '\n', '\n') // between two messages of one kind
			}
			r.show(p, r.space...)
			r.show(p, s.b)
			r.space, r.trimming, r.begun[p] = r.space[:0], false, true
		}
	}
	r.pending = r.pending[:copy(r.pending, r.pending[n:])]
}

func (r *Reader) show(p part, text ...byte) {
	if p == inReasoning {
		r.delta.Reasoning = append(r.delta.Reasoning, text...)
	} else {
		r.delta.Text = append(r.delta.Text, text...)
	}
}

// A contest follows JSON that may be a call or an answer under the schema, until it
// can be only one. What is both to its end is a call.
type contest struct {
	form         *form
	afterTrigger int // in the pending symbols
	calls, text  *g.Matcher
}

func (r *Reader) beginContest(f *form) {
	calls, text := r.answer.rivals()
	r.contest = &contest{form: f, afterTrigger: len(r.pending), calls: calls.Start(), text: text.Start()}
	for _, s := range r.pending {
		if r.contest != nil {
			r.contend(s.b)
		}
	}
}

func (r *Reader) contend(b byte) {
	if !r.contest.calls.Read([]byte{b}) {
		r.endContest(false)
	} else if !r.contest.text.Read([]byte{b}) {
		r.endContest(true)
	}
}

func (r *Reader) endContest(isCall bool) {
	c := r.contest
	r.contest = nil
	if !isCall {
		r.at = place{part: inText}
		r.release(len(r.pending), inText)
		return
	}
	r.calls = newCallReader(r.answer, c.form)
	for _, s := range r.pending[c.afterTrigger:] {
		r.calls.read(s.b)
	}
	r.pending = nil
}
