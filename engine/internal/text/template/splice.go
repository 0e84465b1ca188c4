package template

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// Many templates drop the text beside calls, or put it after their results. It
// goes where the model wrote it, before the calls' trigger. A placeholder in the
// first call's name shows where that is.

func hasTextAndCalls(m turn) bool { return m.calls != nil && !isBlank(m.content) }

func (d *draft) spliceText() bool {
	d.splicesText = slices.ContainsFunc(d.turns, hasTextAndCalls)
	return d.splicesText
}

// firstAside keeps these placeholders apart from those of verify.
const firstAside = 50_000_000

func (d draft) withTextAside() (_ *draft, aside []jinja.Text) {
	d.edit(func(_ int, m *turn) bool {
		if hasTextAndCalls(*m) {
			m.calls = slices.Clone(m.calls)
			m.calls[0].Name = placeholder(firstAside+len(aside)) + m.calls[0].Name
			aside, m.content = append(aside, m.content), jinja.Text{}
		}
		return true
	})
	return &d, aside
}

// splice leaves out a text whose trigger it does not find, which verify then sees.
func (t *Template) splice(text jinja.Text, aside []jinja.Text) jinja.Text {
	var parts []jinja.Text
	whole, done, trigger := text.String(), 0, t.CallFormat().Trigger()
	for at, number := range placeholders(whole) {
		i := number - firstAside
		if i < 0 || i >= len(aside) {
			continue
		}
		if start := strings.LastIndex(whole[done:at], trigger); start >= 0 && !isBlank(aside[i]) {
			before, after := t.reasoning.Preamble()
			lead := strings.TrimRight(whole[done:done+start], " ")
			if after == "" {
				lead = whole[done : done+start]
			}
			if strings.HasSuffix(lead, "\n") {
				after += "\n"
			}
			parts = append(parts, text.Slice(done, done+len(lead)), jinja.Trusted(before), aside[i], jinja.Trusted(after))
			done += len(lead)
		}
		parts, aside[i] = append(parts, text.Slice(done, at)), jinja.Text{} // the name may come again, with the result
		done = at + placeholderSize
	}
	return jinja.Concat(append(parts, text.Slice(done, len(whole)))...)
}
