package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// readVariables takes the template's variables, and adds to them what the request says of reasoning.
func readVariables(f fields) json.RawMessage {
	given, effort := f.document("chat_template_kwargs"), readEffort(f)
	if effort == "" {
		return given
	}
	// Templates know the switch by either name.
	variables := fmt.Appendf(nil, `{"enable_thinking": %t, "thinking": %[1]t`, effort != "none")
	switch effort {
	case "none", "minimal": // for models that always reason, and know no lower level
		variables = append(variables, `, "reasoning_effort": "low"`...)
	case usualEffort:
	default:
		variables = fmt.Appendf(variables, `, "reasoning_effort": %q`, effort)
	}
	// Of two values the later counts, so the client's own come last.
	if members := bytes.TrimSpace(bytes.TrimPrefix(given, []byte("{"))); len(members) > len("}") {
		return slices.Concat(variables, []byte(", "), members)
	}
	return append(variables, '}')
}

// usualEffort turns reasoning on, at the template's own level.
const usualEffort = "usual"

// readEffort returns one of the efforts, or usualEffort, or "" if the request
// does not say. It knows the fields of OpenAI, OpenRouter, Qwen, Ollama and Anthropic.
func readEffort(f fields) string {
	said := []string{readLevel(f, "reasoning_effort"), readLevel(f, "enable_thinking"), readLevel(f, "think")}
	for _, name := range []string{"reasoning", "thinking"} {
		if f.peek(name) != '{' {
			said = append(said, readLevel(f, name))
			continue
		}
		inner := f.object(name)
		said = append(said, readLevel(inner, "effort"), readLevel(inner, "enabled"), readLevel(inner, "type"))
		inner.passOverUnread()
	}
	if slices.Contains(said, "none") {
		return "none"
	}
	level := cmp.Or(slices.DeleteFunc(slices.Clone(said), func(s string) bool { return s == usualEffort })...)
	return cmp.Or(level, cmp.Or(said...))
}

// readLevel takes a field that is a switch or a level. Any other value is left unread, as a hint.
func readLevel(f fields, name string) (effort string) {
	switch value := string(bytes.Trim(f.unread[name], `"`)); {
	case value == "true", value == "enabled", value == "adaptive":
		effort = usualEffort
	case value == "false", value == "disabled":
		effort = "none"
	case slices.Contains(efforts, value):
		effort = value
	default:
		return ""
	}
	f.ignore(name)
	return effort
}
