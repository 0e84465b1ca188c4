package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
)

// A Framing is how a stream sets its documents apart.
type Framing uint8

// The framings.
const (
	Events      Framing = iota // server-sent events
	NamedEvents                // the same, each named for its document's type
	Lines                      // a document on each line
)

// A Stream gathers what is to be sent to a client. It drops everything unless it is on.
type Stream struct {
	On      bool
	Framing Framing
	Pending bytes.Buffer
	Err     error // of the first document that JSON cannot hold
}

// ContentType is for the answer's header.
func (s *Stream) ContentType() string {
	if s.Framing == Lines {
		return "application/x-ndjson"
	}
	return "text/event-stream; charset=utf-8"
}

// Send adds a document.
func (s *Stream) Send(document Object) {
	if !s.On {
		return
	}
	data, err := json.Marshal(document)
	switch {
	case err != nil:
		s.Err = cmp.Or(s.Err, err)
	case s.Framing == Lines:
		fmt.Fprintf(&s.Pending, "%s\n", data)
	case s.Framing == NamedEvents:
		fmt.Fprintf(&s.Pending, "event: %s\ndata: %s\n\n", cmp.Or(document["type"], "error"), data)
	default:
		fmt.Fprintf(&s.Pending, "data: %s\n\n", data)
	}
}

// Done adds the mark with which OpenAI's completions end.
func (s *Stream) Done() { s.Pending.WriteString("data: [DONE]\n\n") }

// KeepAlive adds what clients pass over, but proxies and timeouts count.
func (s *Stream) KeepAlive() {
	switch {
	case !s.On:
	case s.Framing == Lines:
		s.Pending.WriteByte(' ') // some clients would parse an empty line
	default:
		s.Pending.WriteString(": waiting\n\n")
	}
}
