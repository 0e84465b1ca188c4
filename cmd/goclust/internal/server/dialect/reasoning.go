package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// ReadVariables takes the template's variables, and adds to them those for an effort
// and the given members.
func ReadVariables(f Fields, effort string, members ...string) json.RawMessage {
	if effort != "" {
		// Templates know the switch by either name.
		members = append(members, fmt.Sprintf(`"enable_thinking": %t, "thinking": %[1]t`, effort != NoEffort))
	}
	switch effort {
	case NoEffort, "minimal": // for models that always reason, and know no lower level
		members = append(members, `"reasoning_effort": "low"`)
	case "", usualEffort:
	default:
		members = append(members, fmt.Sprintf(`"reasoning_effort": %q`, effort))
	}
	given := f.Document("chat_template_kwargs")
	if members == nil {
		return given
	}
	// Of two values the later counts, so the client's own come last.
	if own := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(string(given), "{"), "}")); own != "" {
		members = append(members, own)
	}
	return []byte("{" + strings.Join(members, ", ") + "}")
}

// NewTurn is the variable that asks for a new answer after one of the assistant's own.
const NewTurn = `"add_generation_prompt": true`

// NoEffort turns reasoning off.
const NoEffort = "none"

// usualEffort turns reasoning on, at the template's own level.
const usualEffort = "usual"

// ReadEffort returns a level, or "" if neither the request nor what is said already
// gives one. It knows the fields of OpenAI, OpenRouter, Qwen, Ollama and Anthropic.
func ReadEffort(f Fields, said ...string) string {
	said = append(said, ReadLevel(f, "reasoning_effort"), ReadLevel(f, "enable_thinking"), ReadLevel(f, "think"))
	for _, name := range []string{"reasoning", "thinking"} {
		if f.Peek(name) != '{' {
			said = append(said, ReadLevel(f, name))
			continue
		}
		inner := f.Object(name)
		said = append(said, ReadLevel(inner, "effort"), ReadLevel(inner, "enabled"), ReadLevel(inner, "type"))
		inner.PassOverUnread()
	}
	if slices.Contains(said, NoEffort) {
		return NoEffort
	}
	level := cmp.Or(slices.DeleteFunc(slices.Clone(said), func(s string) bool { return s == usualEffort })...)
	return cmp.Or(level, cmp.Or(said...))
}

// ReadLevel takes a field that is a switch or a level. Any other value is left unread, as a hint.
func ReadLevel(f Fields, name string) (effort string) {
	switch value := string(bytes.Trim(f.unread[name], `"`)); {
	case value == "true", value == "enabled", value == "adaptive", value == "between_tools":
		effort = usualEffort
	case value == "false", value == "disabled":
		effort = NoEffort
	case slices.Contains(efforts, value):
		effort = value
	default:
		return ""
	}
	f.Ignore(name)
	return effort
}
