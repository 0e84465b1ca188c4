package jinja

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// whole counts a boolean as an integer, as Python does.
func whole(value any) (n int, ok bool) {
	if value == true {
		return 1, true
	}
	n, ok = value.(int)
	return n, ok || value == false
}

func number(value any) (float64, bool) {
	if f, ok := value.(float64); ok {
		return f, true
	}
	n, ok := whole(value)
	return float64(n), ok
}

func (r *run) operate(op string, a, b any) any {
	x, aIsNumber := number(a)
	y, bIsNumber := number(b)
	switch {
	case op == "~", op == "+" && is[Text](a) && is[Text](b):
		return r.extend(r.str(a), r.str(b))
	case aIsNumber && bIsNumber:
		return arithmetic(op, x, y, !is[float64](a) && !is[float64](b))
	case op == "+" && is[list](a) && is[list](b):
		first, second := a.(list), b.(list)
		return list{append(append(r.newList(len(first.items)+len(second.items)), first.items...), second.items...), first.tuple}
	case op == "*" && is[int](a):
		return r.repeat(b, a.(int))
	case op == "*" && is[int](b):
		return r.repeat(a, b.(int))
	case op == "%" && is[Text](a):
		if l, ok := b.(list); ok && l.tuple {
			return r.printf(a.(Text), l.items)
		}
		return r.printf(a.(Text), []any{b})
	}
	fail("cannot apply %s to %s and %s", op, typeName(a), typeName(b))
	return nil
}

// arithmetic computes in floats, which hold integers of up to 53 bits exactly.
func arithmetic(op string, x, y float64, integers bool) any {
	if y == 0 && (op == "/" || op == "//" || op == "%") {
		fail("division by zero")
	}
	var z float64
	switch op {
	case "+":
		z = x + y
	case "-":
		z = x - y
	case "*":
		z = x * y
	case "/":
		return x / y
	case "//":
		z = math.Floor(x / y)
	case "%":
		z = math.Mod(x, y)
		if z != 0 && z < 0 != (y < 0) {
			z += y
		}
	case "**":
		z, integers = math.Pow(x, y), integers && y >= 0
	}
	if !integers {
		return z
	}
	if max(math.Abs(x), math.Abs(y), math.Abs(z)) >= 1<<53 {
		fail("an integer is over 53 bits")
	}
	return int(z)
}

func (r *run) repeat(value any, times int) any {
	times = max(times, 0)
	if t, ok := value.(Text); ok {
		r.allocate(times, 2*len(t.s))
		return Text{strings.Repeat(t.s, times), strings.Repeat(t.marks, times)}
	}
	l := as[list](value)
	r.allocate(times, slotSize*len(l.items))
	return list{slices.Repeat(l.items, times), l.tuple}
}

func (r *run) holds(op string, a, b any) bool {
	switch op {
	case "==", "!=":
		return r.equal(a, b) == (op == "==")
	case "in", "not in":
		return r.contains(b, a) == (op == "in")
	}
	order := r.compare(a, b)
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2
}

func (r *run) equal(a, b any) bool {
	r.enter()
	defer r.leave()
	switch x := a.(type) {
	case nil:
		return b == nil
	case undefined:
		return is[undefined](b)
	case namespace:
		return is[namespace](b) && x == b.(namespace)
	case Text:
		y, ok := b.(Text)
		r.scan(min(len(x.s), len(y.s)) / 8)
		return ok && x.s == y.s
	case list:
		y, ok := b.(list)
		return ok && x.tuple == y.tuple && slices.EqualFunc(x.items, y.items, r.equal)
	case *dict:
		y, ok := b.(*dict)
		ok = ok && len(x.keys) == len(y.keys)
		for i := 0; ok && i < len(x.keys); i++ {
			other, found := r.get(y, x.keys[i])
			ok = found && r.equal(x.values[i], other)
		}
		return ok
	}
	x, aIsNumber := number(a)
	y, bIsNumber := number(b)
	return aIsNumber && bIsNumber && x == y
}

func (r *run) compare(a, b any) int {
	r.enter()
	defer r.leave()
	x, aIsNumber := number(a)
	y, bIsNumber := number(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y)
	case is[Text](a) && is[Text](b):
		r.scan(len(a.(Text).s) / 8)
		return strings.Compare(a.(Text).s, b.(Text).s)
	case !is[list](a) || !is[list](b):
		fail("cannot order %s and %s", typeName(a), typeName(b))
	}
	return slices.CompareFunc(a.(list).items, b.(list).items, r.compare)
}

func (r *run) contains(container, item any) bool {
	switch c := container.(type) {
	case Text:
		return r.find(c.s, as[Text](item).s) >= 0
	case *dict:
		_, ok := r.get(c, item)
		return ok
	}
	return slices.ContainsFunc(r.items(container), func(other any) bool { return r.equal(item, other) })
}

// find is strings.Index, and pays for what it reads.
func (r *run) find(s, part string) int {
	at := strings.Index(s, part)
	if at < 0 {
		r.scan(len(s))
	} else {
		r.scan(at + len(part))
	}
	return at
}
