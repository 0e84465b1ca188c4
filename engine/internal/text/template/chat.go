package template

import "github.com/goclust/goclust/engine/internal/text/reply"

// A Chat is what a template is shown of a conversation.
type Chat struct {
	Messages  []Message
	Tools     []Tool
	Variables []byte     // a JSON object of more variables
	Marks     ImageMarks // if the model sees
}

// A Message is one turn of a chat.
type Message struct {
	Role, Content string
	Name          string // of the speaker
	Reasoning     string // that came before the assistant's answer
	Calls         []Call // that the assistant made
	CallID        string // of the call that a tool answers
	Images        []Image
}

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	Parameters        []byte // a JSON Schema
}

// A Call is a call of a tool, with a JSON object of arguments.
type Call = reply.Call

// A ChatError says which field of a [Chat] cannot be used, and why.
type ChatError struct {
	Field string
	Err   error
}

func (e *ChatError) Error() string { return e.Err.Error() }
func (e *ChatError) Unwrap() error { return e.Err }
