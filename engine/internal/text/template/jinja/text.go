package jinja

import "strings"

// A Text is a string that knows which of its bytes are untrusted: those that came
// from the variables, and were not written in the template.
type Text struct {
	s     string
	marks string // a mark for each byte, or empty if none is untrusted
}

const ownMark, foreignMark = "\x00", "\x01"

// Trusted returns a text that counts as the template's own.
func Trusted(s string) Text { return Text{s: s} }

func (t Text) String() string { return t.s }

// Untrusted reports whether any byte from start up to end is untrusted.
func (t Text) Untrusted(start, end int) bool {
	return strings.Contains(t.Slice(start, end).marks, foreignMark)
}

// Slice returns the bytes from start up to end.
func (t Text) Slice(start, end int) Text {
	if t.marks == "" {
		return Text{s: t.s[start:end]}
	}
	return Text{t.s[start:end], t.marks[start:end]}
}

func (r *run) untrusted(s string) Text {
	r.allocate(len(s), 2)
	return Text{s, strings.Repeat(foreignMark, len(s))}
}

// derive returns change(t), which is all untrusted if any of t is.
func (r *run) derive(t Text, change func(string) string) Text {
	r.spend(len(t.s) / 2)
	changed := r.untrusted(change(t.s))
	if !t.Untrusted(0, len(t.s)) {
		changed.marks = ""
	}
	return changed
}

type builder struct{ s, marks strings.Builder }

func (b *builder) text() Text { return Text{b.s.String(), b.marks.String()} }

func (r *run) write(b *builder, t Text) {
	r.spend(1)
	r.allocate(len(t.s), 2)
	b.s.WriteString(t.s)
	if t.marks != "" || b.marks.Len() > 0 {
		b.marks.WriteString(strings.Repeat(ownMark, b.s.Len()-b.marks.Len()-len(t.marks)))
		b.marks.WriteString(t.marks)
	}
}

func (r *run) join(separator Text, items ...any) Text {
	var b builder
	for i, item := range items {
		if i > 0 {
			r.write(&b, separator)
		}
		r.write(&b, r.str(item))
	}
	return b.text()
}
