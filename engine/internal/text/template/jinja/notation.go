package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// str is Python's str.
func (r *run) str(value any) Text {
	switch v := value.(type) {
	case Text:
		return v
	case undefined:
		return Text{}
	case int: // trusted, for templates that number their special tokens
		return Trusted(strconv.Itoa(v))
	}
	return (&notation{run: r, python: true, comma: ", ", colon: ": "}).text(value)
}

// A notation writes values as Python's repr or json.dumps does.
type notation struct {
	*run
	python, ascii, sorted, lines bool
	indent, comma, colon         string
	out                          strings.Builder
}

func (n *notation) text(value any) Text {
	n.value(value, 0)
	return n.untrusted(n.out.String())
}

func (n *notation) add(s string) {
	n.spend(1)
	n.allocate(len(s), 2)
	n.out.WriteString(s)
}

var (
	pythonWords = map[any]string{nil: "None", true: "True", false: "False"}
	jsonWords   = map[any]string{nil: "null", true: "true", false: "false"}
)

func (n *notation) value(value any, level int) {
	n.enter()
	defer n.leave()
	switch v := value.(type) {
	case nil, bool:
		if n.python {
			n.add(pythonWords[v])
		} else {
			n.add(jsonWords[v])
		}
	case int:
		n.add(strconv.Itoa(v))
	case float64:
		n.add(formatFloat(v))
	case Text:
		n.quote(v.s)
	case list:
		opener, closer := "[", "]"
		if v.tuple && n.python {
			opener, closer = "(", ")"
			if len(v.items) == 1 {
				closer = ",)"
			}
		}
		n.bracket(opener, closer, v.items, level, func(item any) { n.value(item, level+1) })
	case *dict:
		keys := v.keys
		if n.sorted {
			keys = n.sort(keys, false, func(key any) any { return key })
		}
		n.bracket("{", "}", keys, level, func(key any) {
			member, _ := n.get(v, key)
			if !n.python {
				key = n.str(key)
			}
			n.value(key, level+1)
			n.add(n.colon)
			n.value(member, level+1)
		})
	default:
		if !n.python {
			fail("cannot write %s as JSON", typeName(value))
		}
		n.add("<" + typeName(value) + ">")
	}
}

func (n *notation) bracket(opener, closer string, items []any, level int, write func(any)) {
	newline := func(level int) {
		if n.lines && len(items) > 0 {
			n.add("\n")
			for range level {
				n.add(n.indent)
			}
		}
	}
	n.add(opener)
	for i, item := range items {
		if i > 0 {
			n.add(n.comma)
		}
		newline(level + 1)
		write(item)
	}
	newline(level)
	n.add(closer)
}

func (n *notation) quote(s string) {
	n.allocate(len(s), 6) // the longest escape of a byte
	switch {
	case n.python:
		n.add(pythonQuote(s))
	case n.ascii:
		var escaped []byte
		for _, unit := range utf16.Encode([]rune(string(orderedjson.AppendString(nil, s)))) {
			if unit < 0x7f {
				escaped = append(escaped, byte(unit))
			} else {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		}
		n.add(string(escaped))
	default:
		n.add(string(orderedjson.AppendString(nil, s)))
	}
}

func pythonQuote(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	for _, c := range s {
		switch {
		case c == quote || c == '\\':
			b.WriteString(`\` + string(c))
		case unicode.IsPrint(c):
			b.WriteRune(c)
		case c <= 0xff && c != '\n' && c != '\r' && c != '\t':
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return string(quote) + b.String() + string(quote)
}

func formatFloat(f float64) string {
	if size := math.Abs(f); size != 0 && !(size >= 1e-4 && size < 1e16) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'e', -1, 64), "+"))
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}

func toJSON(value any, c call) any {
	n := notation{run: c.run, comma: ", ", colon: ": ", ascii: c.flag(0, "ensure_ascii"), sorted: c.flag(3, "sort_keys")}
	if indent := c.arg(1, "indent", nil); indent != nil {
		n.lines, n.comma, n.indent = true, ",", c.indentation(indent).s
	}
	if separators := c.arg(2, "separators", nil); separators != nil {
		n.comma, n.colon = as[Text](c.item(separators, 0)).s, as[Text](c.item(separators, 1)).s
	}
	return n.text(value)
}

// indentation takes a string, or a number of spaces.
func (r *run) indentation(width any) Text {
	if n, ok := width.(int); ok {
		width = r.repeat(Trusted(" "), n)
	}
	return as[Text](width)
}
