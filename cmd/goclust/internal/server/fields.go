package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/sys/textfile"
)

// fields are the members of an object in a request that have not been read yet.
// A null is the same as none. After a mistake, reading goes on with zero values,
// and the first mistake is the one that the client is told.
type fields struct {
	path   string
	unread map[string]json.RawMessage
	*outcome
}

// An outcome is shared by all the objects of a request.
type outcome struct {
	mistake error
	ignored []string // the fields that were passed over
}

func parseFields(body []byte) (fields, error) {
	f := fields{outcome: new(outcome)}
	text, err := textfile.Text(body) // package json would read a code page's letters as U+FFFD
	if err != nil {
		return f, refusal(http.StatusBadRequest, "invalid_json", "the body is not text: %v", err)
	}
	err = json.Unmarshal(text, &f.unread)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f, refusal(http.StatusBadRequest, "invalid_json", "the body is not valid JSON at byte %d: %v", syntax.Offset, err)
	} else if err != nil || f.unread == nil {
		return f, refusal(http.StatusBadRequest, "invalid_json", "the body must be a JSON object")
	}
	return f, nil
}

func (f fields) fail(code, name, format string, args ...any) {
	if f.mistake == nil {
		f.mistake = badField(code, f.path+name, format, args...)
	}
}

func (f fields) invalid(name, format string, args ...any) {
	f.fail("invalid_value", name, format, args...)
}

// peek returns the first character of a field, which shows its type, or 0.
func (f fields) peek(name string) byte {
	if raw := f.unread[name]; len(raw) > 0 && raw[0] != 'n' {
		return raw[0]
	}
	return 0
}

func (f fields) has(name string) bool { return f.peek(name) != 0 }

func (f fields) require(names ...string) {
	for _, name := range names {
		if !f.has(name) {
			f.fail("missing_required_parameter", name, "this is required")
		}
	}
}

// read takes a field. What says what it must be.
func read[T any](f fields, name, what string) (value T, ok bool) {
	defer delete(f.unread, name)
	if !f.has(name) || f.mistake != nil {
		return value, false
	}
	if err := json.Unmarshal(f.unread[name], &value); err != nil {
		f.fail("invalid_type", name, "expected %s, not %.40s", what, f.unread[name])
		return *new(T), false
	}
	return value, true
}

func (f fields) text(name string) string {
	s, _ := read[string](f, name, "a string")
	return s
}

func (f fields) flag(name string, byDefault bool) bool {
	if b, ok := read[bool](f, name, "true or false"); ok {
		return b
	}
	return byDefault
}

func (f fields) number(name string, byDefault, least, most float64) float64 {
	n, ok := read[float64](f, name, "a number")
	if ok && (n < least || n > most) {
		f.invalid(name, "%v is not between %v and %v", n, least, most)
	} else if ok {
		return n
	}
	return byDefault
}

func (f fields) integer(name string, byDefault, least, most int) int {
	n, ok := read[float64](f, name, "an integer")
	if ok && (n < float64(least) || n > float64(most) || n != math.Trunc(n)) {
		f.invalid(name, "%v is not a whole number between %d and %d", n, least, most)
	} else if ok {
		return int(n)
	}
	return byDefault
}

// choice takes a string that is one of those supported, or "" if it is absent.
func (f fields) choice(name string, supported ...string) string {
	s, ok := read[string](f, name, "a string")
	if ok && !slices.Contains(supported, s) {
		f.fail("unsupported_value", name, "%.40q is not supported; use %s", s, strings.Join(supported, ", "))
	}
	return s
}

// document takes an object as it was written, or nil.
func (f fields) document(name string) json.RawMessage {
	if f.has(name) && f.peek(name) != '{' {
		f.fail("invalid_type", name, "expected an object, not %.40s", f.unread[name])
	}
	raw, _ := read[json.RawMessage](f, name, "an object")
	return raw
}

func (f fields) object(name string) fields {
	members, _ := read[map[string]json.RawMessage](f, name, "an object")
	return fields{f.path + name + ".", members, f.outcome}
}

// maxItems bounds a list of objects, each of which costs far more memory than its text.
const maxItems = 8192

func (f fields) objects(name string) (list []fields) {
	items, _ := read[[]json.RawMessage](f, name, "an array")
	if len(items) > maxItems {
		f.invalid(name, "its %d items are over the limit of %d", len(items), maxItems)
		return nil
	}
	for i, item := range items {
		name := fmt.Sprintf("%s[%d]", name, i)
		list = append(list, fields{f.path, map[string]json.RawMessage{name: item}, f.outcome}.object(name))
	}
	return list
}

// ignore takes fields that ask for nothing, and so need no notice.
func (f fields) ignore(names ...string) {
	for _, name := range names {
		delete(f.unread, name)
	}
}

// unsupported refuses a field, unless it has a value that asks for nothing.
func (f fields) unsupported(name, why string, harmless ...string) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, f.unread[name]) // it has been parsed already
	if f.has(name) && !slices.Contains(harmless, compact.String()) {
		f.fail("unsupported_parameter", name, "this is not supported: %s", why)
	}
	f.ignore(name)
}

// finish passes over any field that has not been read, and returns the first mistake.
func (f fields) finish() error {
	f.passOverUnread()
	return f.mistake
}

var index = regexp.MustCompile(`\[\d+\]`)

func (f fields) passOverUnread() {
	for _, name := range slices.Sorted(maps.Keys(f.unread)) {
		if f.has(name) && len(f.ignored) < maxNotices {
			f.ignored = append(f.ignored, fmt.Sprintf("%s%.80s", index.ReplaceAllString(f.path, "[]"), name))
		}
	}
}
