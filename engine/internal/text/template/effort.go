package template

import (
	"slices"
	"strings"
)

const effortName = "reasoning_effort"

// efforts are the levels that clients ask for, in rising order.
var efforts = []any{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// learnEfforts reports of each level whether the template takes it. Qwen3.8's refuses "high".
func (t *Template) learnEfforts() []bool {
	taken := make([]bool, len(efforts))
	for i, level := range efforts {
		_, err := t.render(&draft{turns: []turn{says("user", "Hello")}, variables: members("enable_thinking", true, effortName, level)})
		taken[i] = err == nil
	}
	return taken
}

// fitEffort replaces a level that the template refuses by the next higher one that it
// takes, or else by its highest. With reasoning off, it is the lowest.
func (t *Template) fitEffort(d *draft) {
	if !strings.Contains(t.source, effortName) {
		return
	}
	for i, m := range d.variables {
		name, _ := m.Value.(string)
		level := slices.Index(efforts, any(name))
		if m.Key != effortName || level < 0 || t.takesEffort()[level] {
			continue
		}
		if d.reasoningIsOff() {
			level = 0
		}
		for other, taken := range t.takesEffort() {
			if taken {
				d.variables[i].Value = efforts[other]
			}
			if taken && other >= level {
				break
			}
		}
	}
}
