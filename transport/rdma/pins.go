//go:build linux

package rdma

import (
	"sync"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

const (
	// lendFrom is the length from which the card reads a Region in place. Below
	// it, a copy is over long before the other end's acknowledgement.
	lendFrom = 4 << 10

	// mostPins bounds the registrations of one link. Further memory is copied.
	mostPins = 1024

	forLocal  = verbs.LocalWrite
	forExpose = forLocal | verbs.RemoteWrite
	forShare  = forExpose | verbs.RemoteRead
)

// pins are one link's registrations of its callers' memory.
type pins struct {
	queue *verbs.Queue

	mu   sync.Mutex // since a Region may end on any goroutine
	all  map[extent]pin
	made int // registrations so far
}

type extent struct {
	address      uint64
	size, access int
	serial       int // of shared memory, whose address may be in new use before it is unshared
}

type pin struct {
	verbs.Region
	owner *rdmalink.Region // nil for what is shared
	works bool             // a Region that failed is not tried again
}

func (p *pins) find(memory []byte, access int, owner *rdmalink.Region) pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := extent{address: rdmalink.Address(memory), size: len(memory), access: access}
	if owner == nil {
		key.serial = p.made
	}
	found, known := p.all[key]
	if !known && access == forExpose {
		found, known = p.covering(key, owner)
	}
	if known || owner != nil && len(p.all) >= mostPins {
		return found
	}
	found.owner = owner
	if reserve(len(memory)) {
		var err error
		found.Region, err = p.queue.Register(memory, access)
		if found.works = err == nil; found.works {
			p.made++
		} else {
			unreserve(len(memory))
		}
	}
	if found.works || owner != nil {
		p.all[key] = found
	}
	return found
}

// covering finds a registration that already holds all of want. Messages of many
// lengths to one buffer would otherwise each lock it again.
func (p *pins) covering(want extent, owner *rdmalink.Region) (pin, bool) {
	for e, found := range p.all {
		if found.works && found.owner == owner && e.access == want.access &&
			e.address <= want.address && want.address+uint64(want.size) <= e.address+uint64(e.size) {
			return found, true
		}
	}
	return pin{}, false
}

// local returns the key with which the card can use b in place, if it should.
func (p *pins) local(b []byte) (key uint32, ok bool) {
	if len(b) < lendFrom {
		return 0, false
	}
	region := rdmalink.Find(b)
	if region == nil {
		return 0, false
	}
	found := p.find(region.Bytes, forLocal, region)
	return found.LocalKey, found.works
}

// Expose implements rdmalink.Link. The other end gets dst, and no more of its Region.
func (p *pins) Expose(dst []byte) (rdmalink.Place, bool) {
	region := rdmalink.Find(dst)
	if region == nil {
		return rdmalink.Place{}, false
	}
	return p.place(dst, forExpose, region)
}

// Share implements rdmalink.Link.
func (p *pins) Share(memory []byte) (rdmalink.Place, bool) { return p.place(memory, forShare, nil) }

func (p *pins) place(memory []byte, access int, owner *rdmalink.Region) (rdmalink.Place, bool) {
	found := p.find(memory, access, owner)
	return rdmalink.Place{Address: rdmalink.Address(memory), Key: found.RemoteKey}, found.works
}

// Unshare implements rdmalink.Link.
func (p *pins) Unshare(place rdmalink.Place) {
	p.drop(func(_ extent, found pin) bool { return found.owner == nil && found.RemoteKey == place.Key })
}

// Forget implements rdmalink.Watcher.
func (p *pins) Forget(r *rdmalink.Region) {
	p.drop(func(_ extent, found pin) bool { return found.owner == r })
}

func (p *pins) drop(unwanted func(extent, pin) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, found := range p.all {
		if !unwanted(key, found) {
			continue
		}
		delete(p.all, key)
		if found.works {
			found.Close()
			unreserve(key.size)
		}
	}
}
