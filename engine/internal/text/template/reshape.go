package template

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// wrapBrokenArguments is for templates that take only an object.
func (d *draft) wrapBrokenArguments() bool {
	return d.edit(func(_ int, m *turn) (changed bool) {
		m.calls = slices.Clone(m.calls)
		for i, c := range m.calls {
			if _, isObject := c.value.(orderedjson.Object); !isObject {
				wrapped := members("arguments", c.Arguments)
				m.calls[i].value, m.calls[i].Arguments, changed = wrapped, string(orderedjson.Append(nil, wrapped)), true
			}
		}
		return changed
	})
}

// splitParallelCalls gives each call a turn, which its result follows.
func (d *draft) splitParallelCalls() bool {
	turns := d.turns
	d.turns = nil
	for i := 0; i < len(turns); i++ {
		m := turns[i]
		if len(m.calls) < 2 {
			d.turns = append(d.turns, m)
			continue
		}
		calls := m.calls
		for j := range calls {
			m.calls = calls[j : j+1]
			d.turns = append(d.turns, m)
			if i+1 < len(turns) && turns[i+1].answers == j+1 {
				i++
				d.turns = append(d.turns, turns[i])
			}
			m = turn{role: m.role, number: m.number}
		}
	}
	return len(d.turns) > len(turns)
}

func (d *draft) dropEmptyAnswers() bool {
	count := len(d.turns)
	kept := slices.DeleteFunc(slices.Clone(d.turns), func(m turn) bool { return m.role == "assistant" && m.calls == nil && isBlank(m.content) })
	if len(kept) > 0 {
		d.turns = kept
	}
	return len(d.turns) < count
}

func (d *draft) joinSystems() bool {
	renamed := d.edit(func(_ int, m *turn) bool {
		if m.role != "developer" {
			return false
		}
		m.role, m.instructs = "system", true
		return true
	})
	return d.joinRuns(func(m, next turn) bool { return m.role == "system" && next.role == "system" }) || renamed
}

// foldLateSystems leaves each where it is, so that the prompt before it stays cached.
func (d *draft) foldLateSystems() bool { return d.foldSystems(func(i int) bool { return i > 0 }) }

func (d *draft) foldFirstSystem() bool { return d.foldSystems(func(i int) bool { return i == 0 }) }

// foldSystems makes system messages the user's, each joined to one that follows it.
func (d *draft) foldSystems(wanted func(i int) bool) bool {
	const folding = "system as user"
	changed := d.edit(func(i int, m *turn) bool {
		if m.role != "system" || !wanted(i) {
			return false
		}
		m.role = folding
		return true
	})
	d.joinRuns(func(m, next turn) bool { return m.role == folding && (next.role == folding || next.role == "user") })
	for i := range d.turns {
		if d.turns[i].role == folding {
			d.turns[i].role = "user"
		}
	}
	return changed
}

func (d *draft) joinRepeats() bool {
	return d.joinRuns(func(m, next turn) bool {
		return m.role == next.role && (m.role == "user" || m.role == "assistant" && m.calls == nil)
	})
}

// fillGaps adds the turns that a strict alternation lacks: a first one from the
// user, and an answer between a result and the user's next message.
func (d *draft) fillGaps() bool {
	turns, asked := d.turns, false
	d.turns = nil
	for i, m := range turns {
		switch {
		case !asked && m.role != "system" && m.role != "user":
			d.turns = append(d.turns, turn{role: "user"})
		case m.role == "user" && i > 0 && (turns[i-1].role == "tool" || turns[i-1].calls != nil):
			filler := says("assistant", "...") // an empty one would be refused too
			filler.number = m.number
			d.turns = append(d.turns, filler)
		}
		d.turns, asked = append(d.turns, m), asked || m.role != "system"
	}
	if !asked {
		d.turns = append(d.turns, turn{role: "user"})
	}
	return len(d.turns) > len(turns)
}
