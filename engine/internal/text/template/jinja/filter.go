package jinja

import (
	"math"
	"slices"
	"strings"
)

var htmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;")

func applyFilter(name string, value any, c call) any {
	c.enter()
	defer c.leave()
	switch name {
	case "safe":
		return value
	case "default", "d":
		if is[undefined](value) || c.flag(1, "boolean") && !truth(value) {
			return c.arg(0, "default_value", Text{})
		}
		return value
	case "length", "count":
		return c.length(value)
	case "tojson":
		return toJSON(value, c)
	case "string":
		return c.str(value)
	case "trim":
		return textMethods["strip"](c.str(value), c)
	case "upper", "lower", "capitalize", "replace":
		return textMethods[name](c.str(value), c)
	case "title":
		separates := func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) }
		return c.derive(c.str(value), func(s string) string { return titleCase(s, separates) })
	case "escape", "e":
		return c.derive(c.str(value), htmlEscapes.Replace)
	case "format":
		return c.printf(c.str(value), c.args)
	case "indent":
		return indent(c.str(value), c)
	case "int", "float":
		return convertNumber(value, name == "int", c)
	case "abs":
		if c.holds("<", value, 0) {
			return c.operate("-", 0, value)
		}
		return value
	case "items":
		if is[undefined](value) {
			return list{}
		}
		return c.pairs(as[*dict](value))
	case "dictsort":
		by := 0
		if c.equal(c.arg(1, "by", nil), Trusted("value")) {
			by = 1
		}
		return list{items: c.sort(c.pairs(as[*dict](value)).items, c.flag(2, "reverse"), c.sortKey(by, 0))}
	case "reverse":
		if !is[Text](value) {
			value = list{items: c.items(value)}
		}
		return c.slice(value, []any{nil, nil, -1})
	}
	return filterItems(name, value, c)
}

// filterItems holds the filters that work on any sequence.
func filterItems(name string, value any, c call) any {
	switch name {
	case "list":
		return list{items: c.items(value)}
	case "first":
		return c.item(list{items: c.items(value)}, 0)
	case "last":
		return c.item(list{items: c.items(value)}, -1)
	case "join":
		return c.join(c.str(c.arg(0, "d", Text{})), c.each(c.items(value), c.picker(c.arg(1, "attribute", nil))).items...)
	case "map":
		return mapItems(value, c)
	case "select", "reject", "selectattr", "rejectattr":
		return selectItems(value, name, c)
	case "sort":
		return list{items: c.sort(c.items(value), c.flag(0, "reverse"), c.sortKey(c.arg(2, "attribute", nil), 1))}
	case "min", "max":
		return c.item(list{items: c.sort(c.items(value), name == "max", c.sortKey(c.arg(1, "attribute", nil), 0))}, 0)
	case "unique":
		key, seen := c.sortKey(c.arg(1, "attribute", nil), 0), c.newDict()
		return list{items: c.keep(c.items(value), func(item any) bool {
			before := len(seen.keys)
			c.put(seen, key(item), nil)
			return len(seen.keys) > before
		})}
	case "sum":
		total := c.arg(1, "start", 0)
		for _, item := range c.each(c.items(value), c.picker(c.arg(0, "attribute", nil))).items {
			total = c.operate("+", total, item)
		}
		return total
	}
	fail("the filter %.40q is not supported", name)
	return nil
}

func convertNumber(value any, integer bool, c call) any {
	if t, ok := value.(Text); ok {
		c.spend(len(t.s))
		value = parseNumber(strings.TrimSpace(t.s))
	}
	f, ok := number(value)
	switch {
	case !integer && ok:
		return f
	case !integer:
		return c.arg(0, "default", 0.0)
	case ok && math.Abs(f) < 1<<53:
		return int(f)
	}
	return c.arg(0, "default", 0)
}

func indent(t Text, c call) Text {
	margin, first, blank := c.indentation(c.arg(0, "width", 4)), c.flag(1, "first"), c.flag(2, "blank")
	lines := c.cut(t, "\n", -1)
	for i, line := range lines {
		if i == 0 && first || i > 0 && (blank || truth(line)) {
			lines[i] = c.join(Text{}, margin, line)
		}
	}
	return c.join(Trusted("\n"), lines...)
}

// picker follows a path such as "function.name", an index, or nil for no path.
func (r *run) picker(path any) func(any) any {
	var steps []any
	if t, ok := path.(Text); ok {
		steps = r.cut(t, ".", -1)
		for i, step := range steps {
			if index, ok := parseNumber(step.(Text).s).(int); ok {
				steps[i] = index
			}
		}
	} else if path != nil {
		steps = []any{path}
	}
	return func(value any) any {
		for _, step := range steps {
			r.spend(1)
			value = r.item(value, step)
		}
		return value
	}
}

// sortKey ignores case, unless the argument at a position says not to.
func (c call) sortKey(path any, caseSensitive int) func(any) any {
	pick, fold := c.picker(path), !c.flag(caseSensitive, "case_sensitive")
	return func(item any) any {
		key := pick(item)
		if t, ok := key.(Text); ok && fold {
			return c.derive(t, strings.ToLower)
		}
		return key
	}
}

func (r *run) sort(items []any, reverse bool, key func(any) any) []any {
	keyed := r.each(items, func(item any) any { return [2]any{key(item), item} }).items
	slices.SortStableFunc(keyed, func(a, b any) int {
		if reverse {
			a, b = b, a
		}
		return r.compare(a.([2]any)[0], b.([2]any)[0])
	})
	return r.each(keyed, func(pair any) any { return pair.([2]any)[1] }).items
}

func mapItems(value any, c call) list {
	if !truth(value) {
		return list{}
	}
	if len(c.args) > 0 {
		return c.each(c.items(value), func(item any) any { return applyFilter(c.text(0, "").s, item, c.shifted(1)) })
	}
	pick := c.picker(c.arg(-1, "attribute", nil))
	return c.each(c.items(value), func(item any) any {
		item = pick(item)
		if is[undefined](item) {
			return c.arg(-1, "default", item)
		}
		return item
	})
}

func selectItems(value any, filter string, c call) list {
	if !truth(value) {
		return list{}
	}
	pick, wanted := c.picker(nil), strings.HasPrefix(filter, "select")
	if strings.HasSuffix(filter, "attr") {
		pick, c = c.picker(c.arg(0, "", nil)), c.shifted(1)
	}
	return list{items: c.keep(c.items(value), func(item any) bool {
		if len(c.args) == 0 {
			return truth(pick(item)) == wanted
		}
		return applyTest(c.text(0, "").s, pick(item), c.shifted(1)) == wanted
	})}
}
