// Package orderedjson reads JSON and keeps the order of each object's members,
// which matters both in a prompt and in the answer that a schema asks for.
package orderedjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	// MaxDepth is the deepest nesting that Parse reads.
	MaxDepth = 64
	// maxValues bounds memory: a value may take fifty times that of its text.
	maxValues = 1 << 17
)

// An Object is a list of members with distinct keys.
type Object []Member

// A Member is a key and its value.
type Member struct {
	Key   string
	Value any
}

// Get returns the value of key.
func (o Object) Get(key string) (value any, ok bool) {
	if i := slices.IndexFunc(o, func(m Member) bool { return m.Key == key }); i >= 0 {
		return o[i].Value, true
	}
	return nil, false
}

// Parse returns nil, a bool, a json.Number, a string, a []any or an Object. Of
// members with one key, the last value counts.
func Parse(data []byte) (any, error) { return new(Parser).Parse(data) }

// A Parser reads texts that share the limit on values.
type Parser struct{ values int }

// ErrTooLong is the error for passing that limit.
var ErrTooLong = fmt.Errorf("the JSON has more than %d keys and values in all; shorten it", maxValues)

// Parse is like the function [Parse].
func (p *Parser) Parse(data []byte) (any, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	d := decoder{json.NewDecoder(bytes.NewReader(data)), p}
	d.UseNumber()
	return d.parse(0)
}

type decoder struct {
	*json.Decoder
	*Parser
}

func (d *decoder) parse(depth int) (any, error) {
	d.values++
	if d.values > maxValues {
		return nil, ErrTooLong
	}
	token, err := d.Token()
	opener, ok := token.(json.Delim)
	if !ok {
		return token, err
	}
	if depth == MaxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep; flatten it", MaxDepth)
	}
	items := []any{}
	for d.More() {
		item, err := d.parse(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil || opener == '[' {
		return items, err
	}
	object, places := Object{}, map[any]int{}
	for pair := range slices.Chunk(items, 2) {
		if i, seen := places[pair[0]]; seen {
			object[i].Value = pair[1]
			continue
		}
		places[pair[0]] = len(object)
		object = append(object, Member{pair[0].(string), pair[1]})
	}
	return object, nil
}

// Append writes a value that Parse returned, with a space after each comma and
// colon, as models mostly do.
func Append(dst []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return AppendString(dst, v)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = Append(append(dst, ", "[:2*min(i, 1)]...), item)
		}
		return append(dst, ']')
	case Object:
		dst = append(dst, '{')
		for i, m := range v {
			dst = AppendString(append(dst, ", "[:2*min(i, 1)]...), m.Key)
			dst = Append(append(dst, ": "...), m.Value)
		}
		return append(dst, '}')
	case nil:
		return append(dst, "null"...)
	}
	return fmt.Append(dst, value)
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString quotes s, and escapes only what JSON requires.
func AppendString(dst []byte, s string) []byte {
	return append(AppendEscaped(append(dst, '"'), []byte(s)...), '"')
}

// AppendEscaped writes part of a string, without quotes.
func AppendEscaped(dst []byte, text ...byte) []byte {
	for _, b := range text {
		switch {
		case int(b) < len(shortEscapes) && shortEscapes[b] != 0:
			dst = append(dst, '\\', shortEscapes[b])
		case b < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}
