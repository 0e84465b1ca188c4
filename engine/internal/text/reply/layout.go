package reply

import "strings"

// A part is what an answer is in the midst of, outside its calls.
type part uint8

const (
	// In these two, a marker counts only before anything but white space.
	atStart part = iota
	afterReasoning

	inReasoning
	inText
	inHeader // that is none of the known ones
	inCalls
)

func (p part) isAnchored() bool { return p <= afterReasoning }

// An edge is a marker, in symbols, and the part that it begins.
type edge struct {
	marker string
	to     part
	form   *form // of the calls that it triggers
}

// A layout is the markers that count in each part of an answer. The grammar and
// the reader both follow it, so they agree on where calls begin.
type layout struct {
	edges      [inCalls][]edge
	headerOpen string
}

// A place is a part, and how much of a marker the text ends with.
type place struct {
	part    part
	partial string
}

func (l *layout) add(e edge, from ...part) {
	for _, p := range from {
		if e.marker != "" {
			l.edges[p] = append(l.edges[p], e)
		}
	}
}

// step returns the place after b, and the edge whose marker b completes, if any.
func (l *layout) step(at place, b byte) (place, *edge) {
	text := at.partial + string([]byte{b})
	if at.part.isAnchored() {
		if isSpace(b) && l.skipsSpace(at) {
			return at, nil
		}
		if next, hit, ok := l.match(at.part, text); ok {
			return next, hit
		}
		at.part = inText
		if l.headerOpen != "" && strings.HasPrefix(text, l.headerOpen) {
			at.part = inHeader
		}
	}
	for ; text != ""; text = text[1:] {
		if next, hit, ok := l.match(at.part, text); ok {
			return next, hit
		}
	}
	return place{part: at.part}, nil
}

// match is ok if text begins a marker.
func (l *layout) match(p part, text string) (next place, hit *edge, ok bool) {
	for i, e := range l.edges[p] {
		if e.marker == text {
			return place{part: e.to}, &l.edges[p][i], true
		}
		if strings.HasPrefix(e.marker, text) {
			next, ok = place{p, e.marker[:len(text)]}, true
		}
	}
	return next, nil, ok
}

// skipsSpace is true before a marker, and outside the strings of one that is JSON.
func (l *layout) skipsSpace(at place) bool {
	for _, e := range l.edges[at.part] {
		rest, begun := strings.CutPrefix(e.marker, at.partial)
		if begun && e.form != nil && e.form.anySpacing && strings.Contains(at.partial+rest[:1], "{") {
			return strings.Count(at.partial, `"`)%2 == 0
		}
	}
	return at.partial == ""
}

// A search is a machine that reads an answer from a part on.
type search struct {
	*layout
	from part
	// It ends with the trigger of this form. With none, it reads text that has no trigger.
	wanted *form
	// With this set, it ends at the first marker of any kind, which must be the wanted one.
	oneMarker bool
}

const found = "found"

func (s search) place(state string) place {
	if state == "" {
		return place{part: s.from}
	}
	return place{part(state[0]), state[1:]}
}

func (s search) Read(state string, b byte) (string, bool) {
	if state == found {
		return "", false
	}
	at := s.place(state)
	next, hit := s.step(at, b)
	switch {
	case hit != nil && (hit.form != nil || s.oneMarker):
		return found, hit.form == s.wanted
	case hit == nil && s.headerOpen != "" && at.part.isAnchored() && !next.part.isAnchored():
		return "", false // a header that may name a tool that there is not
	}
	return string([]byte{byte(next.part)}) + next.partial, true
}

func (s search) Finished(state string) bool {
	if s.wanted != nil || s.oneMarker {
		return state == found
	}
	at := s.place(state)
	return s.headerOpen == "" || !at.part.isAnchored() || at.partial == ""
}
