package jinja

import (
	"slices"
	"strings"
)

// A Text is a string that knows which of its bytes are untrusted: those that came
// from the variables, and were not written in the template.
type Text struct {
	s     string
	marks string // a mark for each byte, or empty if none is untrusted
}

const ownMark, foreignMark = "\x00", "\x01"

// Trusted returns a text that counts as the template's own.
func Trusted(s string) Text { return Text{s: s} }

// Foreign returns a text that is all untrusted.
func Foreign(s string) Text { return Text{s, strings.Repeat(foreignMark, len(s))} }

// Concat joins texts, whose bytes keep their marks.
func Concat(texts ...Text) Text {
	var b builder
	for _, t := range texts {
		b.add(t)
	}
	return b.text()
}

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
	return Foreign(s)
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
	b.add(t)
}

func (b *builder) add(t Text) {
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

// extend appends to a long text in place, if it can. Templates gather hundreds of
// tools by text = text + tool, which would otherwise take quadratic time and memory.
func (r *run) extend(t, more Text) Text {
	const long = 1 << 10
	if len(t.s) < long {
		return r.join(Text{}, t, more)
	}
	// Comparing takes no time where the two share their bytes.
	i := slices.IndexFunc(r.growing[:], func(b *builder) bool { return b != nil && b.text() == t })
	if i < 0 {
		i = len(r.growing) - 1
		r.growing[i] = new(builder)
		r.write(r.growing[i], t)
	}
	b := r.growing[i]
	copy(r.growing[1:i+1], r.growing[:i])
	r.growing[0] = b
	r.write(b, more)
	return b.text()
}
