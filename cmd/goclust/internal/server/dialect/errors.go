package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/goclust/goclust/engine"
)

// ContextExceeded is the code by which clients know to shorten a conversation.
const ContextExceeded = "context_length_exceeded"

// An Error is a failure as a client is told of it.
type Error struct {
	Status               int
	Code, Param, Message string
}

func (e *Error) Error() string { return e.Message }

// Refusal is an error of the request as a whole.
func Refusal(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unavailable is an error that a later try may not meet.
func Unavailable(code, message string) *Error {
	return &Error{Status: http.StatusServiceUnavailable, Code: code, Message: message}
}

// BadField refuses a request because of one of its fields, which it names.
func BadField(code, param, format string, args ...any) *Error {
	return &Error{http.StatusBadRequest, code, param, param + ": " + fmt.Sprintf(format, args...)}
}

// Explain gives any error a status.
func (d *Dialect) Explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*engine.ChatError](err); ok {
		return BadField("invalid_value", cmp.Or(d.Params[e.Field], "chat_template_kwargs"), "%v", e)
	}
	switch {
	case errors.Is(err, engine.ErrNoRoom):
		return Unavailable("model_does_not_fit", err.Error())
	case errors.Is(err, engine.ErrImage):
		return Refusal(http.StatusBadRequest, "invalid_image", "%v", err)
	case errors.Is(err, engine.ErrPromptTooLong): // the context has shrunk while the request waited
		return Refusal(http.StatusBadRequest, ContextExceeded, "%v", err)
	}
	return Refusal(http.StatusInternalServerError, "internal_error", "%v", err)
}

var errorTypes = map[int]string{
	http.StatusTooManyRequests:     "rate_limit_error",
	http.StatusInternalServerError: "server_error",
	http.StatusServiceUnavailable:  "server_error",
}

// UsualRefusal is OpenAI's form, which most servers have taken up.
func UsualRefusal(e *Error) Object {
	return Object{"error": Object{
		"message": e.Message, "type": cmp.Or(errorTypes[e.Status], "invalid_request_error"), "param": OrNull(e.Param), "code": OrNull(e.Code),
	}}
}
