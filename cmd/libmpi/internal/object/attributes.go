package object

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Key names an attribute, and has the program's functions for copying and deleting it.
type Key struct {
	Handle       abi.Handle
	For          string // the kind of object
	Copy, Delete abi.Callback
	State        abi.Address

	// holders counts its attributes, and the program until that frees it. The functions
	// are given its handle, so that stays its own until the last has gone.
	holders atomic.Int32
	freed   atomic.Bool
}

// Keys finds a Key by its handle.
var Keys = Registry[Key]{noun: "key", null: abi.KeyvalInvalid, class: abi.ErrKeyval}

// Publish gives k a handle, for the program.
func (k *Key) Publish() {
	k.holders.Store(1)
	k.Handle = Keys.Add(k)
}

// Free ends the program's hold on k.
func (k *Key) Free() {
	if !k.freed.Swap(true) {
		k.release()
	}
}

func (k *Key) release() {
	if k.holders.Add(-1) == 0 {
		Keys.Remove(k.Handle)
	}
}

// Attribute is a value that the program keeps with an object.
type Attribute struct {
	Key   *Key
	Value int

	// An Integer is from Fortran, or predefined. C is given Cell, which points to it.
	Integer bool
	Cell    abi.Address
}

// Attributes are those of one object. No lock is held while the program's functions run,
// since they may call MPI.
type Attributes struct {
	mu  sync.Mutex
	all []Attribute // in the order they were set
}

func (a *Attributes) index(k *Key) int {
	return slices.IndexFunc(a.all, func(other Attribute) bool { return other.Key == k })
}

// Get returns the attribute of a key.
func (a *Attributes) Get(k *Key) (Attribute, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := a.index(k); i >= 0 {
		return a.all[i], true
	}
	return Attribute{}, false
}

// Set deletes any attribute with the same key from the object, and adds this one.
func (a *Attributes) Set(object abi.Handle, attribute Attribute) error {
	attribute.Key.holders.Add(1)
	for !a.add(attribute) { // another thread may set the key meanwhile
		if err := a.Delete(object, attribute.Key); err != nil {
			attribute.Key.release()
			return err
		}
	}
	return nil
}

// add reports whether the key had no attribute, and so now has this one.
func (a *Attributes) add(attribute Attribute) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index(attribute.Key) >= 0 {
		return false
	}
	if attribute.Integer {
		attribute.Cell = NewCell(attribute.Value)
	}
	a.all = append(a.all, attribute)
	return true
}

// Delete removes the object's attribute of a key, if it has one and the key's function agrees.
func (a *Attributes) Delete(object abi.Handle, k *Key) error {
	attribute, found := a.Get(k)
	if !found {
		return nil
	}
	if k.Delete.Function != 0 {
		words := abi.Words{int(object), int(int32(k.Handle)), attribute.Value, int(k.State)}
		if code := k.Delete.Call(&words); code != abi.Success {
			return Errorf(code, "the function that deletes an attribute returned %d", code)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := a.index(k); i >= 0 {
		freeCell(a.all[i].Cell)
		a.all = slices.Delete(a.all, i, i+1)
		k.release()
	}
	return nil
}

func (a *Attributes) snapshot() []Attribute {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.all)
}

// DeleteAll deletes the object's attributes, the latest first, while its handle is still good.
func (a *Attributes) DeleteAll(object abi.Handle) error {
	for _, attribute := range slices.Backward(a.snapshot()) {
		if err := a.Delete(object, attribute.Key); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo gives the duplicate of an object the attributes that their keys' functions copy.
func (a *Attributes) CopyTo(object abi.Handle, to *Attributes, duplicate abi.Handle) error {
	for _, attribute := range a.snapshot() {
		k := attribute.Key
		if k.Copy.Function == 0 {
			continue
		}
		words := abi.Words{int(object), int(int32(k.Handle)), int(k.State), attribute.Value}
		if code := k.Copy.Call(&words); code != abi.Success {
			return Errorf(code, "the function that copies an attribute returned %d", code)
		}
		if words[5] == 0 {
			continue
		}
		attribute.Value = words[4]
		if err := to.Set(duplicate, attribute); err != nil {
			return err
		}
	}
	return nil
}
