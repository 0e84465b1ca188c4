package window

import (
	"errors"
	"fmt"
	"hash/fnv"
	"sync"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/ranks"
)

// These operations are for windows only, and apply to every type.
const (
	Replace = ranks.Op(replace) // takes the new value: an atomic write, or with GetAccumulate a swap
	Keep    = ranks.Op(keep)    // leaves the old value: with GetAccumulate, an atomic read
)

// The operations of orders, beside those of package elem.
const (
	replace elem.Op = 128 + iota
	keep
	allowedOp // the order's kind says which
)

// allowed holds the program's operations that targets may run.
var allowed struct {
	ids sync.Map // a uint64, which is alike in all processes, by elem.Op
	ops sync.Map // an *elem.UserOp, by that
}

// sizeMask is where an order's kind has the size of its elements, beside the identity of
// an allowed operation. One on bytes also takes [ranks.Records] of any size.
const sizeMask = 2*maxAtomic - 1

// Allow lets all windows of this process use an operation from [ranks.NewOp], whose a is
// then the old value. A target finds it by its name and type, so every rank must have
// allowed it before any uses it. It runs inside the library, while that or an element is
// locked, and maybe more than once for a value: it must be quick, never block or panic,
// and call nothing of goclust. Allow does nothing with the library's own operations.
func Allow(op ranks.Op) {
	user := elem.Op(op).User()
	if user == nil {
		return
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, uint64(user.Type), " ", user.Name)
	id := hash.Sum64() &^ sizeMask
	allowed.ops.LoadOrStore(id, user)
	allowed.ids.Store(elem.Op(op), id)
}

// merger is how one call combines elements.
type merger struct {
	typ    elem.Type
	kernel fold.Kernel

	// These are as in an order.
	op   elem.Op
	kind uint64
}

// prepare sets m for a buffer of a type, or says why op does not apply.
func (m *merger) prepare(e *elements, typ elem.Type, op elem.Op) error {
	if !e.mixed {
		typ = e.typ // locate refuses any other
	}
	m.typ, m.op, m.kind = typ, op, e.kindOf(typ)
	switch {
	case op <= elem.MaxLoc && op != elem.Mean:
		m.kernel = fold.For(typ, op)
	case op == replace:
		m.kernel = func(dst, _, b []byte) { copy(dst, b) }
	case op == keep:
		m.kernel = func(dst, a, _ []byte) { copy(dst, a) }
	default:
		if id, ok := allowed.ids.Load(op); ok {
			if err := fold.Check(typ, op); err != nil {
				return err
			}
			m.kernel, m.op, m.kind = fold.For(typ, op), allowedOp, id.(uint64)|uint64(typ.Size())
		}
	}
	if m.kernel == nil || typ.Size() > maxAtomic {
		return (&elements{typ: typ}).refuse(op)
	}
	return nil
}

var errNotAllowed = errors.New("it has no such operation; pass it to window.Allow on every rank first")

// decode is prepare at a target.
func (m *merger) decode(e *elements, o *order) error {
	if o.op != allowedOp {
		typ := e.typeIn(o)
		if scalar := typ.Scalar(); !typ.Valid() || scalar != elem.Mixed && !scalar.Divides(typ.Size()) {
			return errGarbled
		}
		return m.prepare(e, typ, o.op)
	}
	found, _ := allowed.ops.Load(o.kind &^ sizeMask)
	user, _ := found.(*elem.UserOp)
	if user == nil {
		return errNotAllowed
	}
	typ := user.Type
	if size := int(o.kind & sizeMask); size != typ.Size() {
		typ = elem.Opaque(size)
	}
	if !typ.Valid() || !user.AppliesTo(typ) || !e.takes(typ) {
		return errGarbled
	}
	*m = merger{typ: typ, kernel: user.Combine, op: allowedOp, kind: o.kind}
	return nil
}
