package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/goclust/goclust/engine"
)

// errClientLeft ends a request that has nobody to answer.
var errClientLeft = errors.New("the client has left")

// statusClientLeft is what the metrics count that under, as nginx does.
const statusClientLeft = 499

// contextExceeded is the code by which clients know to shorten a conversation.
const contextExceeded = "context_length_exceeded"

// An apiError is a failure as the API reports it.
type apiError struct {
	status               int
	code, param, message string
}

func (e *apiError) Error() string { return e.message }

func refusal(status int, code, format string, args ...any) *apiError {
	return &apiError{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func unavailable(code, message string) *apiError {
	return &apiError{status: http.StatusServiceUnavailable, code: code, message: message}
}

// badField refuses a request because of one of its fields, which it names.
func badField(code, param, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, code, param, param + ": " + fmt.Sprintf(format, args...)}
}

// chatParams are the API's names for the fields of engine.Chat.
var chatParams = map[string]string{
	"Messages": "messages", "Tools": "tools", "MustCall": "tool_choice", "Schema": "response_format", "Variables": "chat_template_kwargs",
}

func explain(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*engine.ChatError](err); ok {
		return badField("invalid_value", chatParams[e.Field], "%v", e)
	}
	switch {
	case errors.Is(err, errClientLeft):
		return refusal(statusClientLeft, "", "%v", err)
	case errors.Is(err, engine.ErrNoRoom):
		return unavailable("model_does_not_fit", err.Error())
	}
	return refusal(http.StatusInternalServerError, "internal_error", "%v", err)
}

var errorTypes = map[int]string{
	http.StatusTooManyRequests:     "rate_limit_error",
	http.StatusInternalServerError: "server_error",
	http.StatusServiceUnavailable:  "server_error",
}

func (e *apiError) body() object {
	return object{"error": object{
		"message": e.message, "type": cmp.Or(errorTypes[e.status], "invalid_request_error"), "param": orNull(e.param), "code": orNull(e.code),
	}}
}
