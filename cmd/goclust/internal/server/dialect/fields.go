package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/textfile"
)

// Fields are the members of an object in a request that have not been read yet.
// A null is the same as none. After a mistake, reading goes on with zero values,
// and the first mistake is the one that the client is told.
type Fields struct {
	path   string
	unread map[string]json.RawMessage
	*outcome
}

// An outcome is shared by all the objects of a request.
type outcome struct {
	mistake error
	notices []Notice
	viewer  *engine.Tokenizer
}

// A Notice tells the operator of something in a request that has no effect.
type Notice struct {
	Words      string
	ClientText string // which the log must quote
}

// MaxNotices bounds those of one request, and of a server's life.
const MaxNotices = 1024

// Notice notes something for the log.
func (f Fields) Notice(words, clientText string) {
	if len(f.notices) < MaxNotices {
		f.notices = append(f.notices, Notice{words, fmt.Sprintf("%.400s", clientText)})
	}
}

// Notices returns those of the whole request.
func (f Fields) Notices() []Notice { return f.notices }

// Parse reads a request's body.
func Parse(body []byte) (Fields, error) {
	f := Fields{outcome: new(outcome)}
	text, err := textfile.Text(body) // package json would read a code page's letters as U+FFFD
	if err != nil {
		return f, Refusal(http.StatusBadRequest, "invalid_json", "the body is not text: %v", err)
	}
	err = json.Unmarshal(text, &f.unread)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f, Refusal(http.StatusBadRequest, "invalid_json", "the body is not valid JSON at byte %d: %v", syntax.Offset, err)
	} else if err != nil || f.unread == nil {
		return f, Refusal(http.StatusBadRequest, "invalid_json", "the body must be a JSON object")
	}
	return f, nil
}

// Fail notes a mistake in a field.
func (f Fields) Fail(code, name, format string, args ...any) {
	if f.mistake == nil {
		f.mistake = BadField(code, f.path+name, format, args...)
	}
}

// Refuse is Fail for an error that no field is the cause of.
func (f Fields) Refuse(err error) { f.mistake = cmp.Or(f.mistake, err) }

// Invalid is Fail for a wrong value.
func (f Fields) Invalid(name, format string, args ...any) {
	f.Fail("invalid_value", name, format, args...)
}

// Peek returns the first character of a field, which shows its type, or 0.
func (f Fields) Peek(name string) byte {
	if raw := f.unread[name]; len(raw) > 0 && raw[0] != 'n' {
		return raw[0]
	}
	return 0
}

// Has reports whether a field is there, unread.
func (f Fields) Has(name string) bool { return f.Peek(name) != 0 }

// Raw returns a field as it was written, without taking it.
func (f Fields) Raw(name string) json.RawMessage { return f.unread[name] }

// Require fails on fields that are absent.
func (f Fields) Require(names ...string) {
	for _, name := range names {
		if !f.Has(name) {
			f.Fail("missing_required_parameter", name, "this is required")
		}
	}
}

// Read takes a field. What says what it must be.
func Read[T any](f Fields, name, what string) (value T, ok bool) {
	defer delete(f.unread, name)
	if !f.Has(name) || f.mistake != nil {
		return value, false
	}
	if err := json.Unmarshal(f.unread[name], &value); err != nil {
		f.Fail("invalid_type", name, "expected %s, not %.40s", what, f.unread[name])
		return *new(T), false
	}
	return value, true
}

// ReadTokens is Read for tokens, among which package json would take a null for token 0.
func ReadTokens[T []int32 | [][]int32](f Fields, name, what string) T {
	raw := f.Raw(name)
	tokens, ok := Read[T](f, name, what)
	if ok && bytes.Contains(raw, []byte("null")) {
		f.Fail("invalid_type", name, "expected a token, not null")
		return nil
	}
	return tokens
}

// Text takes a string, or "".
func (f Fields) Text(name string) string {
	s, _ := Read[string](f, name, "a string")
	return s
}

// Flag takes true or false.
func (f Fields) Flag(name string, byDefault bool) bool {
	if b, ok := Read[bool](f, name, "true or false"); ok {
		return b
	}
	return byDefault
}

// Number takes a number within bounds.
func (f Fields) Number(name string, byDefault, least, most float64) float64 {
	n, ok := Read[float64](f, name, "a number")
	if ok && (n < least || n > most) {
		f.Invalid(name, "%v is not between %v and %v", n, least, most)
	} else if ok {
		return n
	}
	return byDefault
}

// Integer takes a whole number within bounds.
func (f Fields) Integer(name string, byDefault, least, most int) int {
	n, ok := Read[float64](f, name, "an integer")
	if ok && (n < float64(least) || n > float64(most) || n != math.Trunc(n)) {
		f.Invalid(name, "%v is not a whole number between %d and %d", n, least, most)
	} else if ok {
		return int(n)
	}
	return byDefault
}

// Choice takes a string that is one of those supported, or "" if it is absent.
func (f Fields) Choice(name string, supported ...string) string {
	s, ok := Read[string](f, name, "a string")
	if ok && !slices.Contains(supported, s) {
		f.Fail("unsupported_value", name, "%.40q is not supported; use %s", s, strings.Join(supported, ", "))
	}
	return s
}

// Document takes an object as it was written, or nil.
func (f Fields) Document(name string) json.RawMessage {
	if f.Has(name) && f.Peek(name) != '{' {
		f.Fail("invalid_type", name, "expected an object, not %.40s", f.unread[name])
	}
	raw, _ := Read[json.RawMessage](f, name, "an object")
	return raw
}

// Object takes an object, which is empty if the field is absent.
func (f Fields) Object(name string) Fields {
	members, _ := Read[map[string]json.RawMessage](f, name, "an object")
	return Fields{f.path + name + ".", members, f.outcome}
}

// MaxItems bounds a list of objects, each of which costs far more memory than its text.
const MaxItems = 8192

// Objects takes an array of objects.
func (f Fields) Objects(name string) (list []Fields) {
	items, _ := Read[[]json.RawMessage](f, name, "an array")
	if len(items) > MaxItems {
		f.Invalid(name, "its %d items are over the limit of %d", len(items), MaxItems)
		return nil
	}
	for i, item := range items {
		list = append(list, f.Inline(fmt.Sprintf("%s[%d]", name, i), item))
	}
	return list
}

// Inline reads an object as if it were a field of that name.
func (f Fields) Inline(name string, object json.RawMessage) Fields {
	return Fields{f.path, map[string]json.RawMessage{name: object}, f.outcome}.Object(name)
}

// Content takes a string, or an array of parts, of which text returns each one's.
func (f Fields) Content(name string, text func(part Fields) string) string {
	var m engine.Message
	f.Fill(&m, name, text)
	return m.Content
}

// Fill sets a message's content in that way. A line break goes between two texts,
// unless text has given the message an image there.
func (f Fields) Fill(m *engine.Message, name string, text func(part Fields) string) {
	if f.Peek(name) != '[' {
		m.Content = f.Text(name)
		return
	}
	var content strings.Builder
	separator := ""
	for _, part := range f.Objects(name) {
		had := len(m.Images)
		if s := text(part); len(m.Images) > had {
			m.Images[had].At, separator = content.Len(), ""
		} else if s != "" {
			content.WriteString(separator + s)
			separator = "\n"
		}
	}
	m.Content = content.String()
}

// Kind returns an object's type, without taking it.
func (f Fields) Kind() string { return strings.Trim(string(f.unread["type"]), `"`) }

// Ignore takes fields that ask for nothing, and so need no notice.
func (f Fields) Ignore(names ...string) {
	for _, name := range names {
		delete(f.unread, name)
	}
}

// Unsupported refuses a field, unless it has a value that asks for nothing.
func (f Fields) Unsupported(name, why string, harmless ...string) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, f.unread[name]) // it has been parsed already
	if f.Has(name) && !slices.Contains(harmless, compact.String()) {
		f.Fail("unsupported_parameter", name, "this is not supported: %s", why)
	}
	f.Ignore(name)
}

// Mistake returns the first so far, or nil.
func (f Fields) Mistake() error { return f.mistake }

// Finish passes over any field that has not been read, and returns the first mistake.
func (f Fields) Finish() error {
	f.PassOverUnread()
	return f.mistake
}

var index = regexp.MustCompile(`\[\d+\]`)

// PassOverUnread notes the fields that have not been read.
func (f Fields) PassOverUnread() {
	for _, name := range slices.Sorted(maps.Keys(f.unread)) {
		if f.Has(name) {
			f.Notice("a field of requests is ignored", fmt.Sprintf("%s%.80s", index.ReplaceAllString(f.path, "[]"), name))
		}
	}
}
