package jinja

import (
	"strconv"
	"strings"
)

// printf is Python's % on a string, for %s, %d and %%.
func (r *run) printf(format Text, args []any) Text {
	var b builder
	for {
		at := r.find(format.s, "%")
		if at < 0 {
			r.write(&b, format)
			return b.text()
		}
		r.write(&b, format.Slice(0, at))
		switch verb := format.s[at:min(at+2, len(format.s))]; {
		case verb == "%%":
			r.write(&b, format.Slice(at, at+1))
		case len(args) == 0 || verb != "%s" && (verb != "%d" || !is[int](args[0])):
			fail("cannot format %q; only %%s and %%d are supported, with a value each", verb)
		default:
			r.write(&b, r.str(args[0]))
			args = args[1:]
		}
		format = format.Slice(at+2, len(format.s))
	}
}

// formatBraces is Python's str.format, for {}, {0} and {name}.
func formatBraces(format Text, c call) any {
	var b builder
	for next := 0; ; {
		at := strings.IndexAny(format.s, "{}")
		if at < 0 {
			c.write(&b, format)
			return b.text()
		}
		c.write(&b, format.Slice(0, at))
		rest := format.s[at+1:]
		if strings.HasPrefix(rest, format.s[at:at+1]) {
			c.write(&b, format.Slice(at, at+1))
			format = format.Slice(at+2, len(format.s))
			continue
		}
		field, _, closed := strings.Cut(rest, "}")
		c.scan(len(field))
		index, err := strconv.Atoi(field)
		if field == "" {
			index, next = next, next+1
		} else if err != nil {
			index = -1
		}
		value, ok := c.given(index, field)
		if !ok || !closed {
			fail("cannot format the field %.40q", field)
		}
		c.write(&b, c.str(value))
		format = format.Slice(at+len(field)+2, len(format.s))
	}
}

var timeLayouts = map[string]string{
	"Y": "2006", "y": "06", "m": "01", "d": "02", "-m": "1", "-d": "2", "e": "_2", "j": "002", "F": "2006-01-02",
	"B": "January", "b": "Jan", "A": "Monday", "a": "Mon", "%": "%",
	"H": "15", "I": "03", "M": "04", "S": "05", "p": "PM", "T": "15:04:05",
}

func strftimeNow(c call) any {
	return c.derive(c.text(0, "format"), func(format string) string {
		var b strings.Builder
		for {
			before, after, found := strings.Cut(format, "%")
			b.WriteString(before)
			if !found {
				return b.String()
			}
			code := after[:min(len(after), 1)]
			if code == "-" {
				code = after[:min(len(after), 2)]
			}
			layout, ok := timeLayouts[code]
			if !ok {
				fail("strftime_now does not support %%%s", code)
			}
			c.spend(10)
			b.WriteString(c.now.Format(layout))
			format = after[len(code):]
		}
	})
}
