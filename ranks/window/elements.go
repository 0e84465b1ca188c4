package window

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// maxAtomic is the longest element of an atomic call. Two fit in a batch.
const maxAtomic = 8 << 10

// elements is what a Window knows of its type.
type elements struct {
	typ   elem.Type
	mixed bool   // typ is that of bytes, and each call has its own
	mask  []byte // nil, or 0 for each byte of padding and 255 for the others
}

func elementsOf[T any]() (elements, error) {
	if reflect.TypeFor[T]() == reflect.TypeFor[Mixed]() {
		return elements{typ: elem.Uint8, mixed: true}, nil
	}
	typ, err := elem.TypeOf[T]()
	if err != nil {
		return elements{}, err
	}
	e := elements{typ: typ}
	if typ.Size() <= maxAtomic {
		mask := make([]byte, typ.Size())
		markValues(mask, reflect.TypeFor[T]())
		if slices.Contains(mask, 0) {
			e.mask = mask
		}
	}
	return e, nil
}

// markValues sets the bytes of a t that Go keeps when it copies one.
func markValues(mask []byte, t reflect.Type) {
	switch {
	case t.Size() == 0:
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			markValues(mask[i*int(t.Elem().Size()):], t.Elem())
		}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				markValues(mask[field.Offset:], field.Type)
			}
		}
	default:
		for i := range t.Size() {
			mask[i] = 255
		}
	}
}

// integers reports whether atomic instructions update the elements, and no lock.
func (e *elements) integers() bool { return !e.mixed && (e.typ < elem.Float16 || e.typ == elem.Bool) }

// takes reports whether a buffer may be of a type.
func (e *elements) takes(typ elem.Type) bool { return typ == e.typ || e.mixed }

// declared returns the type on which ranks must agree.
func (e *elements) declared() elem.Type {
	if e.mixed {
		return mixedType
	}
	return e.typ
}

// fit returns the bytes of as many whole elements as there is room for.
func fit(typ elem.Type, room int) int { return typ.Count(room) * typ.Size() }

func (e *elements) refuse(op elem.Op) error {
	switch {
	case op == elem.Mean:
		return fmt.Errorf("a window cannot take a %v, since it does not know how many values will come; use Sum, and divide after a Fence", op)
	case op.User() != nil:
		return fmt.Errorf("a window cannot run your %v at its target; compute the new value here, and store it with CompareAndSwap, or pass the operation to window.Allow on every rank", op)
	case e.typ.Size() > maxAtomic:
		return e.tooLong()
	}
	return fmt.Errorf("%v does not apply to %v; use %s", op, e.typ, e.ops())
}

// ops names those that Accumulate takes.
func (e *elements) ops() string {
	var names []string
	for op := elem.Sum; op <= elem.MaxLoc; op++ {
		if op != elem.Mean && fold.For(e.typ, op) != nil {
			names = append(names, op.String())
		}
	}
	if names == nil {
		return "CompareAndSwap"
	}
	return "one of " + strings.Join(names, ", ")
}

// checkUpdate returns why addOne or swapOne does not apply, or nil.
func (e *elements) checkUpdate(how action) error {
	switch {
	case e.typ.Number():
		return nil
	case e.typ.Size() > maxAtomic:
		return e.tooLong()
	case how == addOne && fold.For(e.typ, elem.Sum) == nil:
		return fmt.Errorf("values of %v cannot be added; use CompareAndSwap", e.typ)
	}
	return nil
}

func (e *elements) tooLong() error {
	return fmt.Errorf("%v is longer than the %d bytes that can change atomically; make the window of its parts", e.typ, maxAtomic)
}
