package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/reply"
)

// placeholder surrounds a message's number in the place of its text. Digits pass
// through escaping and changes of case.
const placeholder = "8273645091"

// omitted returns the indexes of the messages whose text the template leaves
// out. Templates may edit a text, so it renders the chat with placeholders.
func (t *Template) omitted(chat *Chat, calls *reply.CallFormat) (indexes []int) {
	probe := *chat
	probe.Messages = slices.Clone(chat.Messages)
	missing, answered := make([]bool, len(chat.Messages)), -1
	for i, m := range chat.Messages {
		if m.Role == "assistant" && t.fromCaller && i+1 < len(chat.Messages) {
			answered = i
		}
		// Many formats have no place for text beside a call.
		if strings.TrimSpace(m.Content) != "" && len(m.Calls) == 0 {
			probe.Messages[i].Content = placeholder + strconv.Itoa(i) + placeholder
			missing[i] = true
		}
	}
	text, err := t.render(&probe, calls)
	if err != nil {
		return nil // the chat's own rendering reports it
	}
	for part := range strings.SplitSeq(text.String(), placeholder) {
		if i, err := strconv.Atoi(part); err == nil && i >= 0 && i < len(missing) {
			missing[i] = false
		}
	}
	for i, m := range chat.Messages {
		if missing[i] && (i > answered || m.Role == "system") {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// withoutOmissions returns a chat all of whose text reaches the model. A system
// message that the template has no place for joins the next one from the user.
func (t *Template) withoutOmissions(chat *Chat, calls *reply.CallFormat) (*Chat, error) {
	omitted := t.omitted(chat, calls)
	if omitted == nil {
		return chat, nil
	}
	joined := *chat
	joined.Messages = nil
	var waiting []string
	for i, m := range chat.Messages {
		_, isOmitted := slices.BinarySearch(omitted, i)
		switch {
		case isOmitted && m.Role == "system":
			waiting = append(waiting, m.Content)
			continue
		case isOmitted:
			return nil, omissionError(chat, i)
		case m.Role == "user":
			m.Content, waiting = strings.Join(append(waiting, m.Content), "\n\n"), nil
		}
		joined.Messages = append(joined.Messages, m)
	}
	// The system's words must not be forgotten with an earlier turn.
	strict := *t
	strict.fromCaller = false
	if waiting != nil || strict.omitted(&joined, calls) != nil {
		return nil, omissionError(chat, omitted[len(omitted)-1])
	}
	return &joined, nil
}

func omissionError(chat *Chat, i int) error {
	return &ChatError{Field: "Messages", Err: fmt.Errorf(
		"the chat template would leave out message %d, whose role is %.40q; put its text in a message from the user, or use another template", i+1, chat.Messages[i].Role)}
}
