package reply

import (
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A Call is a call of a tool, with a JSON object of arguments.
type Call struct{ ID, Name, Arguments string }

// example is the call that teaches a format.
var example = Call{ID: "a1b2c3d4e", Name: "tool_name", Arguments: `{"parameter": "value"}`}

func withExample(f CallFormat) *CallFormat {
	add := func(text string) { f.Example += text }
	f.Write([]Call{example}, add, add)
	return &f
}

// Write spells calls for a template that does not. It hands the format's own
// text to marker, and what comes from the calls to data.
func (f *CallFormat) Write(calls []Call, marker, data func(string)) {
	if f.syntax.IsTagged() || f.syntax.Quote != "" || f.frames[0].between == nil && len(calls) > 1 {
		f = &CallFormat{frames: genericFrames}
	}
	frame := f.frames[0]
	for i, call := range calls {
		fill := strings.NewReplacer(idMark, "0", numberMark, strconv.Itoa(i)).Replace
		if i == 0 {
			marker(fill(frame.trigger[0] + frame.open))
		} else {
			marker(fill(frame.between[0]))
		}
		data(call.Name)
		marker(fill(frame.middle[0]))
		data(f.spellArguments(call.Arguments))
		if i == len(calls)-1 {
			marker(fill(frame.close))
		}
	}
}

func (f *CallFormat) spellArguments(arguments string) string {
	value, _ := orderedjson.Parse([]byte(arguments))
	members, isObject := value.(orderedjson.Object)
	switch {
	case !f.syntax.Keywords:
		return arguments
	case !isObject:
		return "(" + arguments + ")"
	}
	var spelled []string
	for _, m := range members {
		spelled = append(spelled, m.Key+"="+inPython(m.Value))
	}
	return "(" + strings.Join(spelled, ", ") + ")"
}

func inPython(value any) string {
	text := string(orderedjson.Append(nil, value))
	for python, json := range pythonWords {
		if text == json {
			return python
		}
	}
	return text
}
