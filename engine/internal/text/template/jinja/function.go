package jinja

import (
	"slices"
	"strings"
)

// A call holds the arguments of a function, a filter or a test.
type call struct {
	*run
	args  []any
	names []string
	named []any
}

// given returns the argument at a position, or else the one with a name.
func (c call) given(position int, name string) (any, bool) {
	if position >= 0 && position < len(c.args) {
		return c.args[position], true
	}
	c.spend(len(c.names))
	if i := slices.Index(c.names, name); i >= 0 {
		return c.named[i], true
	}
	return nil, false
}

func (c call) arg(position int, name string, byDefault any) any {
	if value, ok := c.given(position, name); ok {
		return value
	}
	return byDefault
}

func (c call) flag(position int, name string) bool { return truth(c.arg(position, name, false)) }

func (c call) text(position int, name string) Text {
	return as[Text](c.arg(position, name, undefined(name)))
}

// shifted is the call without its first n positional arguments.
func (c call) shifted(n int) call {
	c.args = c.args[min(n, len(c.args)):]
	return c
}

var globals = map[string]function{
	"range":        makeRange,
	"dict":         func(c call) any { return c.dict() },
	"namespace":    func(c call) any { return namespace{c.dict()} },
	"strftime_now": strftimeNow,
	"raise_exception": func(c call) any {
		message := c.str(c.arg(0, "message", nil)).s
		panic(failure{&Raised{strings.ToValidUTF8(message[:min(len(message), 1000)], "")}})
	},
}

func (c call) dict() *dict {
	d := c.newDict()
	for _, arg := range c.args {
		for i, key := range as[*dict](arg).keys {
			c.put(d, key, arg.(*dict).values[i])
		}
	}
	for i, name := range c.names {
		c.put(d, Trusted(name), c.named[i])
	}
	return d
}

func makeRange(c call) any {
	start, stop, step := any(0), c.arg(0, "", nil), as[int](c.arg(2, "", 1))
	if len(c.args) > 1 {
		start, stop = stop, c.args[1]
	}
	first := as[int](start)
	count := -as[int](c.operate("//", c.operate("-", first, as[int](stop)), step))
	items := c.newList(max(count, 0))
	for i := range count {
		items = append(items, first+i*step)
	}
	return list{items: items}
}
