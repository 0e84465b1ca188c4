package template

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/reply"
)

// pairResults gives each result the name and id of its call, and the same order,
// since templates tell them apart by any one of the three.
func (d *draft) pairResults() {
	d.joinRuns(func(m, next turn) bool { return m.calls != nil && next.calls != nil })
	count := 0
	for start := 0; start < len(d.turns); {
		end := start + 1
		for end < len(d.turns) && d.turns[end].calls == nil {
			end++
		}
		calls, following := d.turns[start].calls, d.turns[start:end]
		pair(calls, following)
		d.nameCalls(calls, count)
		for i := range following {
			if m := &following[i]; m.answers > 0 {
				m.name, m.callID = cmp.Or(m.name, calls[m.answers-1].Name), calls[m.answers-1].ID
			} else if m.role == "tool" && d.support.format.IDs == reply.ShortIDs {
				m.callID = shortID(m.callID)
			}
		}
		results := following[1:]
		if n := slices.IndexFunc(results, func(m turn) bool { return m.answers == 0 }); n >= 0 {
			results = results[:n]
		}
		slices.SortStableFunc(results, func(a, b turn) int { return a.answers - b.answers })
		start, count = end, count+len(calls)
	}
}

// pair finds each result's call: by its id, or else by its name, or else in order.
func pair(calls []call, turns []turn) {
	answered := make([]bool, len(calls))
	by := func(ofCall func(call) (string, bool), ofResult func(turn) (string, bool)) {
		waiting := map[string][]int{}
		for i, c := range calls {
			if key, ok := ofCall(c); ok && !answered[i] {
				waiting[key] = append(waiting[key], i)
			}
		}
		for i, m := range turns {
			if key, ok := ofResult(m); ok && m.role == "tool" && m.answers == 0 && len(waiting[key]) > 0 {
				first := waiting[key][0]
				waiting[key], answered[first], turns[i].answers = waiting[key][1:], true, first+1
			}
		}
	}
	by(func(c call) (string, bool) { return c.ID, c.ID != "" }, func(m turn) (string, bool) { return m.callID, true })
	by(func(c call) (string, bool) { return c.Name, true }, func(m turn) (string, bool) { return m.name, true })
	by(func(call) (string, bool) { return "", true }, func(m turn) (string, bool) { return "", m.callID == "" })
	by(func(c call) (string, bool) { return "", c.ID == "" }, func(turn) (string, bool) { return "", true })
}

// nameCalls gives one turn's calls distinct ids of the form that the template needs.
func (d *draft) nameCalls(calls []call, earlier int) {
	taken := map[string]bool{"": true}
	for i := range calls {
		c := &calls[i]
		if taken[c.ID] {
			c.ID = fmt.Sprint("call_", earlier+i)
		}
		taken[c.ID] = true
		switch style := d.support.format.IDs; {
		case style == reply.ShortIDs:
			c.ID = shortID(c.ID)
		case style == reply.NumberedIDs && d.support.writesIDs:
			c.ID = fmt.Sprintf("functions.%s:%d", c.Name, earlier+i)
		case style == reply.NumberedIDs: // the template numbers them, within each turn
			c.ID = fmt.Sprintf("functions.%s:%d", c.Name, i)
		}
	}
}

func shortID(id string) string {
	if len(id) == len(reply.ProbeID) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:len(reply.ProbeID)]
}
