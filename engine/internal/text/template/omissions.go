package template

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// A placeholder stands for a text in a rendering. It is this mark and a number.
// Digits pass through escaping and changes of case, and no user knows them.
var placeholderMark = strconv.FormatUint(1e18+rand.Uint64N(8e18), 10)

func placeholder(number int) string { return placeholderMark + fmt.Sprintf("%08d", number) }

// placeholders yields the offset and the number of each in a text.
func placeholders(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; ; from += placeholderSize {
			i := strings.Index(text[from:], placeholderMark)
			from += i
			if i < 0 || from+placeholderSize > len(text) {
				return
			}
			number, err := strconv.ParseUint(text[from+len(placeholderMark):from+placeholderSize], 10, 31)
			if err == nil && !yield(from, int(number)) {
				return
			}
		}
	}
}

var placeholderSize = len(placeholder(0))

// A verdict says how well a template shows a draft.
type verdict struct {
	omission  *turn // the first whose text, or one of whose calls, is left out
	inOrder   bool
	tolerable bool // if no other shape does better
}

// verify renders a draft with placeholders, since templates may edit a text.
func (t *Template) verify(d *draft) (verdict, error) {
	probe, owners := d.withPlaceholders()
	text, err := t.render(probe)
	if err != nil {
		return verdict{}, err
	}
	shown, next := make([]bool, len(owners)), 0
	skipSystems := func() { // which templates may move
		for next < len(owners) && owners[next].role == "system" {
			next++
		}
	}
	skipSystems()
	for _, number := range placeholders(text.String()) {
		if number < len(shown) {
			shown[number] = true
		}
		if number == next {
			next++
			skipSystems()
		}
	}
	v, forgettable := verdict{inOrder: next >= len(owners), tolerable: true}, t.lastForgettable(d)
	for i, m := range slices.Backward(owners) {
		if !shown[i] {
			v.omission, v.tolerable = m, v.tolerable && !m.instructs && m.number <= forgettable
		}
	}
	return v, nil
}

// lastForgettable returns the number of the last answer, if the template may drop turns up to that.
func (t *Template) lastForgettable(d *draft) int {
	for _, m := range slices.Backward(d.turns[:len(d.turns)-1]) {
		if m.role == "assistant" && t.fromCaller {
			return m.number
		}
	}
	return -1
}

// withPlaceholders also returns the turn that each belongs to.
func (d *draft) withPlaceholders() (_ *draft, owners []*turn) {
	probe := *d
	next := func(owner *turn) string {
		owners = append(owners, owner)
		return placeholder(len(owners) - 1)
	}
	if d.toolValues != nil {
		probe.toolValues = probeTools(next(&turn{role: "system", instructs: true}))
	}
	probe.edit(func(_ int, m *turn) bool {
		if !isBlank(m.content) || m.role == "tool" {
			m.content = jinja.Trusted(next(m))
		}
		m.calls = slices.Clone(m.calls)
		for i := range m.calls {
			value := next(m)
			if _, isObject := m.calls[i].value.(orderedjson.Object); isObject {
				m.calls[i].Arguments, m.calls[i].value = `{"probe": "`+value+`"}`, members("probe", value)
			} else {
				m.calls[i].Arguments, m.calls[i].value = value, value
			}
		}
		return true
	})
	return &probe, owners
}

func omissionError(m *turn) error {
	if m.number == 0 {
		return &ChatError{Field: "Tools", Err: errors.New("the chat template would leave out the tools; use another template")}
	}
	return &ChatError{Field: "Messages", Err: fmt.Errorf(
		"the chat template would leave out message %d, whose role is %.40q; put its text in a message from the user, or use another template", m.number, m.role)}
}
