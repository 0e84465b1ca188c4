package dialect

import "github.com/goclust/goclust/engine"

// ReadTool takes a function, whose schema has the given name.
func ReadTool(f Fields, schema string) engine.Tool {
	defer f.PassOverUnread()
	f.Require("name")
	return engine.Tool{Name: f.Text("name"), Description: f.Text("description"), Parameters: f.Document(schema), Strict: f.Flag("strict", false)}
}

// PassOverTool is for a kind that its maker's own service runs or describes. The model
// is not offered it, and answers with the others.
func PassOverTool(f Fields, kind string) { f.Notice("the model is not offered a kind of tool", kind) }

// A ToolChoice says which tools an answer may call.
type ToolChoice struct {
	Mode string   // "none", "required", or anything else for the model's own choice
	Only []string // nil for all
	One  bool     // it makes one call at most
}

// Apply holds a chat, which has its tools, to the choice.
func (c ToolChoice) Apply(f Fields, chat *engine.Chat) {
	chosen := map[string]bool{}
	for _, tool := range chat.Tools {
		chosen[tool.Name] = c.Only == nil && c.Mode != "none"
	}
	for _, name := range c.Only {
		if _, known := chosen[name]; !known {
			f.Invalid("tool_choice", "%.80q is not among the tools", name)
		}
		chosen[name] = true
	}
	chat.MustCall, chat.OneCall = c.Mode == "required", c.One
	for i, tool := range chat.Tools {
		chat.Tools[i].Withheld = !chosen[tool.Name]
	}
}

// ReadToolChoice takes either of OpenAI's forms, which differ in where an object has
// its members: inside returns that place, given the object's type.
func ReadToolChoice(f Fields, inside func(f Fields, kind string) Fields) ToolChoice {
	c := ToolChoice{One: !f.Flag("parallel_tool_calls", true)}
	if f.Peek("tool_choice") != '{' {
		c.Mode = f.Choice("tool_choice", "none", "auto", "required")
		return c
	}
	named := func(tool Fields, kind string) string {
		tool = inside(tool, kind)
		tool.Require("name")
		return Qualify(tool.Text("namespace"), tool.Text("name"))
	}
	choice := f.Object("tool_choice")
	kind := choice.Choice("type", "function", "custom", "allowed_tools")
	if kind != "allowed_tools" {
		return ToolChoice{Mode: "required", Only: []string{named(choice, kind)}, One: true}
	}
	allowed := inside(choice, kind)
	allowed.Require("mode", "tools")
	c.Mode, c.Only = allowed.Choice("mode", "auto", "required"), []string{}
	for _, tool := range allowed.Objects("tools") {
		c.Only = append(c.Only, named(tool, tool.Choice("type", "function", "custom")))
	}
	return c
}

// Qualify returns the one name by which the model knows a tool of a namespace.
func Qualify(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "__" + name
}

// Unseen stands for a picture or a file in a tool's result. A refusal would end an
// agent's work for good, since it sends the result with every later request.
func Unseen(f Fields, kind string) string {
	f.Notice("the model is told that it cannot read a part of a tool's result", kind)
	return "[This part of the result is not text, and cannot be shown.]"
}
