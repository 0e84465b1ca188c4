package attributes

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// The kinds of object that have attributes.
const (
	forComm     = "communicator"
	forDatatype = "datatype"
	forWin      = "window"
)

// holder is an object with attributes.
type holder struct {
	kind   string
	handle abi.Handle
	*object.Attributes
}

func ofComm(c *object.Comm) holder { return holder{forComm, c.Handle, &c.Attributes} }

func ofDatatype(t *object.Datatype) holder { return holder{forDatatype, t.Handle, &t.Attributes} }

func ofWin(w *object.Win) holder { return holder{forWin, w.Handle, &w.Attributes} }

func createKey(kind string, copier, deleter abi.Callback, state abi.Address) int {
	key := &object.Key{For: kind, Copy: copier, Delete: deleter, State: state}
	key.Publish()
	return int(int32(key.Handle))
}

func findKey(kind string, keyval int) (*object.Key, error) {
	key := object.Keys.Find(abi.Handle(keyval))
	switch {
	case key == nil && predefined(keyval):
		return nil, object.Errorf(abi.ErrKeyval, "the key %#x is predefined, and no program may change it or use it on this kind of object", keyval)
	case key == nil:
		return nil, object.Keys.Invalid("keyval", abi.Handle(keyval))
	case key.For != kind:
		return nil, object.Errorf(abi.ErrKeyval, "the key is for a %s; make another for a %s", key.For, kind)
	}
	return key, nil
}

func freeKey(kind string, keyval int) (int, error) {
	key, err := findKey(kind, keyval)
	if err == nil {
		key.Free()
	}
	return abi.KeyvalInvalid, err
}

func (h holder) set(call *object.Call, keyval int, value abi.Address) error {
	key, err := findKey(h.kind, keyval)
	if err != nil {
		return err
	}
	return h.Set(h.handle, object.Attribute{Key: key, Value: int(value), Integer: call.Fortran()})
}

func (h holder) get(call *object.Call, keyval int, to abi.Address) (found bool, err error) {
	key, err := findKey(h.kind, keyval)
	if err != nil {
		return false, err
	}
	attribute, found := h.Get(key)
	if found {
		store(call, attribute, to)
	}
	return found, nil
}

// store gives Fortran any attribute's value, and C a pointer to one that is an integer.
func store(call *object.Call, attribute object.Attribute, to abi.Address) {
	if attribute.Integer && !call.Fortran() {
		*abi.At[abi.Address](to) = attribute.Cell
	} else {
		*abi.At[int](to) = attribute.Value
	}
}

func (h holder) remove(keyval int) error {
	key, err := findKey(h.kind, keyval)
	if err != nil {
		return err
	}
	return h.Delete(h.handle, key)
}
