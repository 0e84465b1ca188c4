package responses

import (
	"encoding/json"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// toolKinds has each tool as the client knows it, by the name that the model is shown.
type toolKinds map[string]toolKind

type toolKind struct {
	namespace, name string
	custom          bool // it takes free text
}

// customInput is the arguments through which the model gives a custom tool its text.
type customInput struct {
	Input string `json:"input"`
}

const customSchema = `{"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"], "additionalProperties": false}`

// readTools returns those that the model is offered, as a response lists them.
func (c *conversation) readTools(f dialect.Fields, namespace string) []object {
	offered := []object{}
	for _, item := range f.Objects("tools") {
		item.Require("type")
		kind := item.Text("type")
		switch {
		case kind == "function":
			tool := dialect.ReadTool(item, "parameters")
			c.addTool(tool, toolKind{namespace: namespace, name: tool.Name})
			offered = append(offered, object{"type": kind, "name": tool.Name, "description": tool.Description, "parameters": tool.Parameters, "strict": tool.Strict})
		case kind == "custom":
			tool := readCustom(item)
			c.addTool(tool, toolKind{namespace: namespace, name: tool.Name, custom: true})
			offered = append(offered, object{"type": kind, "name": tool.Name, "description": tool.Description})
		case kind == "namespace" && namespace == "":
			name := item.Text("name")
			if name == "" {
				item.Invalid("name", "a namespace needs one")
				break
			}
			offered = append(offered, object{"type": kind, "name": name, "description": item.Text("description"), "tools": c.readTools(item, name)})
		default:
			dialect.PassOverTool(f, kind)
		}
	}
	return offered
}

func (c *conversation) addTool(tool engine.Tool, kind toolKind) {
	tool.Name = dialect.Qualify(kind.namespace, kind.name)
	c.tools[tool.Name] = kind
	c.chat.Tools = append(c.chat.Tools, tool)
}

func readCustom(item dialect.Fields) engine.Tool {
	item.Require("name")
	tool := engine.Tool{Name: item.Text("name"), Description: item.Text("description"), Parameters: []byte(customSchema)}
	format := item.Object("format")
	switch syntax, definition := format.Text("syntax"), format.Text("definition"); {
	case definition == "":
	case syntax == "regex":
		pattern := encode("^(?:" + definition + ")$")
		tool.Parameters = []byte(strings.Replace(customSchema, `"string"`, `"string", "pattern": `+string(pattern), 1))
	default:
		tool.Description += "\n\nThe input must follow this grammar:\n" + definition
		item.Notice("a tool's grammar is shown to the model, but not enforced", tool.Name)
	}
	return tool
}

// encode is for values that JSON can hold.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
