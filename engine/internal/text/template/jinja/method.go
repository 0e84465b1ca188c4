package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// method returns nil if value has none of that name.
func method(value any, name string) function {
	switch v := value.(type) {
	case Text:
		if m, ok := textMethods[name]; ok {
			return func(c call) any { return m(v, c) }
		}
	case *dict:
		if m, ok := dictMethods[name]; ok {
			return func(c call) any { return m(v, c) }
		}
	}
	return nil
}

var dictMethods = map[string]func(*dict, call) any{
	"items":  func(d *dict, c call) any { return c.pairs(d) },
	"keys":   func(d *dict, _ call) any { return list{items: d.keys} },
	"values": func(d *dict, _ call) any { return list{items: d.values} },
	"get": func(d *dict, c call) any {
		if value, ok := c.get(d, c.arg(0, "", nil)); ok {
			return value
		}
		return c.arg(1, "", nil)
	},
}

type textMethod func(Text, call) any

var textMethods = map[string]textMethod{
	"strip":      stripping(true, true),
	"lstrip":     stripping(true, false),
	"rstrip":     stripping(false, true),
	"startswith": affixed(strings.HasPrefix),
	"endswith":   affixed(strings.HasSuffix),
	"upper":      deriving(strings.ToUpper),
	"lower":      deriving(strings.ToLower),
	"capitalize": deriving(func(s string) string { return titleCase(s, func(rune) bool { return false }) }),
	"title":      deriving(func(s string) string { return titleCase(s, func(r rune) bool { return !unicode.IsLetter(r) }) }),
	"format":     formatBraces,
	"split":      split,
	"rsplit":     splitFromRight,
	"splitlines": func(t Text, c call) any { return list{items: c.lines(t)} },
	"join":       func(t Text, c call) any { return c.join(t, c.items(c.arg(0, "", nil))...) },
	"count":      func(t Text, c call) any { return len(c.cut(t, c.text(0, "sub").s, -1)) - 1 },
	"replace": func(t Text, c call) any {
		return c.join(c.text(1, "new"), c.cut(t, c.text(0, "old").s, as[int](c.arg(2, "count", -1)))...)
	},
	"find": func(t Text, c call) any {
		at := c.find(t.s, c.text(0, "sub").s)
		return min(at, utf8.RuneCountInString(t.s[:max(at, 0)]))
	},
}

func deriving(change func(string) string) textMethod {
	return func(t Text, c call) any { return c.derive(t, change) }
}

func titleCase(s string, separates func(rune) bool) string {
	change := unicode.ToTitle
	return strings.Map(func(r rune) rune {
		changed := change(r)
		change = unicode.ToLower
		if separates(r) {
			change = unicode.ToTitle
		}
		return changed
	}, s)
}

func stripping(left, right bool) textMethod {
	return func(t Text, c call) any {
		chars := c.arg(0, "chars", nil)
		strips := func(r rune) bool {
			c.spend(1)
			if chars == nil {
				return isSpace(r)
			}
			return c.find(as[Text](chars).s, string(r)) >= 0
		}
		if left {
			t = t.Slice(len(t.s)-len(strings.TrimLeftFunc(t.s, strips)), len(t.s))
		}
		if right {
			t = t.Slice(0, len(strings.TrimRightFunc(t.s, strips)))
		}
		return t
	}
}

func affixed(has func(s, affix string) bool) textMethod {
	return func(t Text, c call) any {
		affixes := []any{c.arg(0, "", nil)}
		if l, ok := affixes[0].(list); ok {
			affixes = l.items
		}
		return slices.ContainsFunc(affixes, func(affix any) bool {
			c.scan(len(as[Text](affix).s))
			return has(t.s, affix.(Text).s)
		})
	}
}

// cut splits t at a separator, at most limit times unless that is negative.
func (r *run) cut(t Text, separator string, limit int) (parts []any) {
	if separator == "" {
		fail("the separator is empty")
	}
	for ; limit != 0; limit-- {
		at := r.find(t.s, separator)
		if at < 0 {
			break
		}
		r.allocate(1, slotSize)
		parts, t = append(parts, t.Slice(0, at)), t.Slice(at+len(separator), len(t.s))
	}
	return append(parts, t)
}

func (r *run) lines(t Text) []any {
	lines := r.cut(t, "\n", -1)
	if last := len(lines) - 1; !truth(lines[last]) {
		lines = lines[:last]
	}
	for i, line := range lines {
		lines[i] = line.(Text).Slice(0, len(strings.TrimSuffix(line.(Text).s, "\r")))
	}
	return lines
}

func split(t Text, c call) any {
	limit := as[int](c.arg(1, "maxsplit", -1))
	if c.arg(0, "sep", nil) != nil {
		return list{items: c.cut(t, c.text(0, "sep").s, limit)}
	}
	c.spend(len(t.s) / 2)
	var words []any
	for ; ; limit-- {
		t = t.Slice(len(t.s)-len(strings.TrimLeftFunc(t.s, isSpace)), len(t.s))
		if t.s == "" {
			return list{items: words}
		}
		end := strings.IndexFunc(t.s, isSpace)
		if end < 0 || limit == 0 {
			end = len(t.s)
		}
		c.allocate(1, slotSize)
		words, t = append(words, t.Slice(0, end)), t.Slice(end, len(t.s))
	}
}

func splitFromRight(t Text, c call) any {
	separator := c.text(0, "sep")
	parts := c.cut(t, separator.s, -1)
	if limit := as[int](c.arg(1, "maxsplit", -1)); limit >= 0 && limit < len(parts) {
		head := len(parts) - limit
		parts = append([]any{c.join(separator, parts[:head]...)}, parts[head:]...)
	}
	return list{items: parts}
}
