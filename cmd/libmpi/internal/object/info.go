package object

import (
	"slices"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Info holds hints, in the order in which their keys were first set. A nil one is empty.
type Info struct {
	Handle abi.Handle

	mu     sync.Mutex
	keys   []string
	values map[string]string
}

// Publish gives i a handle, for the program, and returns it.
func (i *Info) Publish() *Info {
	i.Handle = Infos.Add(i)
	return i
}

// Get returns the value of a key.
func (i *Info) Get(key string) (value string, found bool) {
	if i == nil {
		return "", false
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	value, found = i.values[key]
	return value, found
}

// Keys returns the keys.
func (i *Info) Keys() []string {
	if i == nil {
		return nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.keys)
}

// Set sets a key.
func (i *Info) Set(key, value string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.values == nil {
		i.values = map[string]string{}
	}
	if _, found := i.values[key]; !found {
		i.keys = append(i.keys, key)
	}
	i.values[key] = value
}

// Delete removes a key, and reports whether i had it.
func (i *Info) Delete(key string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.Index(i.keys, key)
	if at >= 0 {
		i.keys = slices.Delete(i.keys, at, at+1)
		delete(i.values, key)
	}
	return at >= 0
}

// Clone returns a copy, which has no handle.
func (i *Info) Clone() *Info {
	clone := new(Info)
	for _, key := range i.Keys() {
		if value, found := i.Get(key); found {
			clone.Set(key, value)
		}
	}
	return clone
}
