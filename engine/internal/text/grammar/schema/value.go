package schema

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

func kindOf(value any) kindSet {
	switch value.(type) {
	case object:
		return objectKind
	case []any:
		return arrayKind
	case string:
		return stringKind
	case json.Number:
		return numberKind
	case bool:
		return booleanKind
	}
	return nullKind
}

// rational reads a number exactly, unless it is too large or too small for that.
func rational(n json.Number) (*big.Rat, bool) {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if e, _ := strconv.ParseFloat(exponent, 64); len(n) > 400 || math.Abs(e) > 400 {
		return nil, false
	}
	return new(big.Rat).SetString(string(n))
}

// identity is the same for values that JSON Schema calls equal.
func identity(value any) string {
	var parts []string
	switch v := value.(type) {
	case json.Number:
		if r, ok := rational(v); ok {
			return r.String()
		}
	case []any:
		for _, item := range v {
			parts = append(parts, identity(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case object:
		for _, m := range v {
			parts = append(parts, identity(m.Key)+identity(m.Value))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	return string(orderedjson.Append(nil, value))
}

// A valueSet holds values that differ. A nil one is empty.
type valueSet struct {
	values     []any
	identities map[string]bool
	size       int // of those, in bytes
}

func setOf(values ...any) *valueSet {
	s := &valueSet{identities: map[string]bool{}}
	for _, v := range values {
		id := identity(v)
		s.size += len(id)
		if !s.identities[id] {
			s.identities[id], s.values = true, append(s.values, v)
		}
	}
	return s
}

func (c *compiler) isIn(s *valueSet, value any) bool {
	if s == nil {
		return false
	}
	id := identity(value)
	c.spend(len(id) / 8)
	return s.identities[id]
}

// unfinished reads the array or object that is still open at the end of a text,
// which ends after one of its values or after its opener.
func unfinished[T []any | object](text []byte) (T, error) {
	start := len(text) - 1
	for depth, quoted := 0, false; ; start-- {
		switch b := text[start]; {
		case b == '"':
			escapes := start - len(bytes.TrimRight(text[:start], `\`))
			quoted = quoted != (escapes%2 == 0)
		case quoted:
		case b == ']', b == '}':
			depth++
		case (b == '[' || b == '{') && depth > 0:
			depth--
		case b == '[', b == '{':
			const openerToCloser = ']' - '['
			value, err := orderedjson.Parse(append(slices.Clone(text[start:]), b+openerToCloser))
			container, _ := value.(T)
			return container, err
		}
	}
}
