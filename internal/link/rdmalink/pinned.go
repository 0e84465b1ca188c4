package rdmalink

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Region is memory that stays mapped until its owner says otherwise, so that a
// link may keep it registered with a network card. No other memory may be kept
// so: Go returns freed pages to the system, and the card would go on using the
// old ones. A Region holds its memory, which keeps the collector away.
type Region struct {
	Bytes []byte
	pins  int // under pinned.mu
}

// Like the addresses in it, this belongs to the process and not to a job.
var pinned struct {
	regions atomic.Pointer[[]*Region] // replaced on change, since every send reads it

	mu       sync.Mutex
	watchers map[Watcher]struct{}
}

// Watcher keeps registrations of Regions.
type Watcher interface {
	// Forget drops those of r. It may be called on any goroutine.
	Forget(r *Region)
}

// Pin makes memory a Region, until release is called. That must happen while no
// call uses the memory, and before it is unmapped. Pin itself costs next to
// nothing: a link registers the memory when it first carries it.
//
// Those who pin the very same bytes share a Region, which ends with the last
// release, so that none takes a registration from under another's call.
func Pin(memory []byte) (release func()) {
	pinned.mu.Lock()
	defer pinned.mu.Unlock()
	r := &Region{Bytes: memory}
	if i := slices.IndexFunc(regions(), r.coincides); i >= 0 {
		r = regions()[i]
	} else {
		pinned.regions.Store(new(append(slices.Clone(regions()), r)))
	}
	r.pins++
	return sync.OnceFunc(func() {
		pinned.mu.Lock()
		defer pinned.mu.Unlock()
		r.pins--
		if r.pins > 0 {
			return
		}
		pinned.regions.Store(new(slices.DeleteFunc(slices.Clone(regions()), r.coincides)))
		for w := range pinned.watchers {
			w.Forget(r)
		}
	})
}

func (r *Region) coincides(other *Region) bool {
	return Address(r.Bytes) == Address(other.Bytes) && len(r.Bytes) == len(other.Bytes)
}

func regions() []*Region {
	if all := pinned.regions.Load(); all != nil {
		return *all
	}
	return nil
}

// Find returns a Region that holds all of b, or nil.
func Find(b []byte) *Region {
	for _, r := range regions() {
		if at := Address(b) - Address(r.Bytes); len(b) <= len(r.Bytes) && at <= uint64(len(r.Bytes)-len(b)) {
			return r
		}
	}
	return nil
}

// Address returns where b starts.
func Address(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// Watch tells w of the end of each Region, until stop is called.
func Watch(w Watcher) (stop func()) {
	pinned.mu.Lock()
	defer pinned.mu.Unlock()
	if pinned.watchers == nil {
		pinned.watchers = make(map[Watcher]struct{})
	}
	pinned.watchers[w] = struct{}{}
	return func() {
		pinned.mu.Lock()
		defer pinned.mu.Unlock()
		delete(pinned.watchers, w)
	}
}
