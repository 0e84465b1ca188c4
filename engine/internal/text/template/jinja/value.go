package jinja

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A value is nil, a bool, an int, a float64, a Text, or one of these.
type (
	undefined string // the name that was missing
	list      struct {
		items []any
		tuple bool
	}
	dict struct {
		keys, values []any
		places       map[any]int
	}
	namespace struct{ *dict }
	function  func(call) any
	loopState struct {
		items []any
		index int
	}
)

// slotSize is what a list pays for an item: its place, and the box around a Text.
const slotSize = 64

func typeName(value any) string {
	switch v := value.(type) {
	case nil:
		return "none"
	case undefined:
		return "the undefined " + string(v[:min(len(v), 40)])
	case bool:
		return "a boolean"
	case int:
		return "an integer"
	case float64:
		return "a float"
	case Text:
		return "a string"
	case list:
		return "a list"
	case *dict:
		return "a dict"
	case function:
		return "a function"
	}
	return "an object"
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func as[T any](value any) T {
	v, ok := value.(T)
	if !ok {
		fail("expected %s, not %s", typeName(v), typeName(value))
	}
	return v
}

func (r *run) adopt(value any) any {
	switch v := value.(type) {
	case string:
		return r.untrusted(v)
	case json.Number:
		return parseNumber(string(v))
	case []any:
		return r.each(v, r.adopt)
	case orderedjson.Object:
		d := r.newDict()
		for _, m := range v {
			r.put(d, r.untrusted(m.Key), r.adopt(m.Value))
		}
		return d
	}
	return value
}

func (r *run) newList(n int) []any {
	r.allocate(max(n, 1), slotSize)
	r.spend(n)
	return make([]any, 0, n)
}

func (r *run) each(items []any, change func(any) any) list {
	changed := r.newList(len(items))
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return list{items: changed}
}

func (r *run) keep(items []any, wanted func(any) bool) []any {
	return slices.DeleteFunc(append(r.newList(len(items)), items...), func(item any) bool { return !wanted(item) })
}

func (r *run) newDict() *dict {
	r.allocate(6, slotSize)
	return &dict{places: map[any]int{}}
}

// hashable returns what stands for a key in a Go map.
func (r *run) hashable(key any) any {
	switch k := key.(type) {
	case Text:
		r.scan(len(k.s))
		return k.s
	case undefined:
		r.scan(len(k))
	case list, function, loopState:
		fail("%s cannot be a key", typeName(key))
	}
	return key
}

func (r *run) put(d *dict, key, value any) {
	if i, ok := d.places[r.hashable(key)]; ok {
		d.values[i] = value
		return
	}
	r.allocate(3, slotSize)
	d.places[r.hashable(key)] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, value)
}

func (r *run) get(d *dict, key any) (any, bool) {
	if i, ok := d.places[r.hashable(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func (r *run) pairs(d *dict) list {
	r.allocate(len(d.keys), slotSize)
	return r.each(d.keys, func(key any) any {
		value, _ := r.get(d, key)
		return list{[]any{key, value}, true}
	})
}

func truth(value any) bool {
	switch v := value.(type) {
	case nil, undefined:
		return false
	case Text:
		return v.s != ""
	case list:
		return len(v.items) > 0
	case *dict:
		return len(v.keys) > 0
	}
	n, isNumber := number(value)
	return !isNumber || n != 0
}

// items returns what a loop over value sees. The caller must not change it.
func (r *run) items(value any) []any {
	switch v := value.(type) {
	case undefined:
		return nil
	case *dict:
		return v.keys
	case Text:
		characters := r.newList(len(v.s))
		for at, size := 0, 0; at < len(v.s); at += size {
			_, size = utf8.DecodeRuneInString(v.s[at:])
			characters = append(characters, v.Slice(at, at+size))
		}
		return characters
	}
	return as[list](value).items
}

func (r *run) length(value any) int {
	if t, ok := value.(Text); ok {
		r.scan(len(t.s))
		return utf8.RuneCountInString(t.s)
	}
	return len(r.items(value))
}

// attribute is value.name, for which a method comes before an item.
func (r *run) attribute(value any, name string) any {
	r.scan(len(name))
	if m := method(value, name); m != nil {
		return m
	}
	return r.item(value, Trusted(name))
}

// item is value[key], for which an item comes before a method.
func (r *run) item(value, key any) any {
	switch v := value.(type) {
	case undefined:
		fail("%.40q is undefined", string(v))
	case namespace:
		return r.item(v.dict, key)
	case *dict:
		if found, ok := r.get(v, key); ok {
			return found
		}
	case loopState:
		return v.attribute(as[Text](key).s)
	case Text, list:
		if i, ok := key.(int); ok {
			if n := r.length(v); i < -n || i >= n {
				return undefined("item")
			} else if i < 0 {
				i += n
			}
			if l, ok := v.(list); ok {
				return l.items[i]
			}
			return r.slice(v, []any{i, i + 1, nil})
		}
	}
	name, _ := key.(Text)
	r.scan(len(name.s))
	if m := method(value, name.s); m != nil {
		return m
	}
	return undefined(name.s)
}

func (l loopState) attribute(name string) any {
	switch i, n := l.index, len(l.items); {
	case name == "index":
		return i + 1
	case name == "index0":
		return i
	case name == "revindex":
		return n - i
	case name == "revindex0":
		return n - i - 1
	case name == "first":
		return i == 0
	case name == "last":
		return i == n-1
	case name == "length":
		return n
	case name == "previtem" && i > 0:
		return l.items[i-1]
	case name == "nextitem" && i < n-1:
		return l.items[i+1]
	case name == "cycle":
		return function(func(c call) any { return c.arg(i%max(1, len(c.args)), "", undefined(name)) })
	}
	return undefined(name)
}

// slice is value[start:stop:step].
func (r *run) slice(value any, bounds []any) any {
	if _, isText := value.(Text); !isText {
		as[list](value)
	}
	n, step := r.length(value), 1
	if bounds[2] != nil {
		step = max(-n-1, min(as[int](bounds[2]), n+1))
		if step == 0 {
			fail("a slice's step is zero")
		}
	}
	ends, lowest, highest := [2]int{0, n}, 0, n
	if step < 0 {
		ends, lowest, highest = [2]int{n - 1, -1}, -1, n-1
	}
	for i, bound := range bounds[:2] {
		if bound != nil {
			ends[i] = as[int](bound)
			if ends[i] < 0 {
				ends[i] += n
			}
			ends[i] = max(lowest, min(ends[i], highest))
		}
	}
	if t, ok := value.(Text); ok && step == 1 {
		return t.Slice(byteOffset(t.s, ends[0]), byteOffset(t.s, max(ends[0], ends[1])))
	}
	l, isList := value.(list)
	if isList && step == 1 {
		return list{l.items[ends[0]:max(ends[0], ends[1])], l.tuple}
	}
	items, chosen := r.items(value), r.newList(n)
	for i := ends[0]; (ends[1]-i)*step > 0; i += step {
		chosen = append(chosen, items[i])
	}
	if isList {
		return list{chosen, l.tuple}
	}
	return r.join(Text{}, chosen...)
}

func byteOffset(s string, characters int) int {
	for at := range s {
		characters--
		if characters < 0 {
			return at
		}
	}
	return len(s)
}
