package engine

import "encoding/json"

// A Chat is a conversation that awaits the assistant's answer, or the rest of it
// if the last message is the assistant's and has no calls.
type Chat struct {
	Messages []Message
	Tools    []Tool
	// Variables is a JSON object of more variables for the template, such as
	// {"enable_thinking": false}.
	Variables json.RawMessage

	// These shape the answer, through [Template.Grammar].
	MustCall bool            // it calls a tool
	OneCall  bool            // it makes at most one call
	Schema   json.RawMessage // unless it calls tools, it is JSON that satisfies this JSON Schema

	_ [0]func()
}

// A Message is one turn of a chat. The spellings of special tokens in it stay text.
type Message struct {
	Role    string // "system", "user", "assistant" or "tool"
	Content string
	Name    string // of the speaker or the tool, for templates that show it
	Calls   []Call // that the assistant made
	CallID  string // of the call that a tool answers; without it, Name or else the order says which
	// Reasoning is what the assistant thought first. The template decides which turns show it.
	Reasoning string
	Images    []Image // in any message but the assistant's, in order

	_ [0]func()
}

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of its arguments. A keyword that cannot be
	// enforced is an error if Strict is set; otherwise see [Grammar.Relaxed].
	Parameters json.RawMessage
	Strict     bool
	Withheld   bool // the model is shown it, but may not call it in this answer

	_ [0]func()
}

// A Call is a call of a tool, with a JSON object of arguments.
type Call struct {
	ID, Name, Arguments string

	_ [0]func()
}

// A CallPart is the next part of the call at an index in the answer. The first
// part of each has the name, and the others have the arguments.
type CallPart struct {
	Index           int
	Name, Arguments string

	_ [0]func()
}

// A ChatError says which field of a [Chat] cannot be used, and why.
type ChatError struct {
	Field string
	Err   error

	_ [0]func()
}

func (e *ChatError) Error() string { return e.Err.Error() }
func (e *ChatError) Unwrap() error { return e.Err }

// EncodeChat returns the prompt for a chat, by the model's own template. It is
// for rank 0. [Tokenizer.Template] offers other templates, and tools' grammar.
func (m *Model) EncodeChat(chat *Chat) ([]int32, error) {
	if m.vocab == nil {
		return nil, errNotFirst
	}
	t, err := m.Tokenizer().Template("")
	if err != nil {
		return nil, err
	}
	return t.Encode(chat)
}
