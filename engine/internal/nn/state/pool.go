package state

import "github.com/goclust/goclust/engine/internal/backend"

// A Pool owns the units of all sequences.
type Pool struct {
	layout Layout
	bytes  [Kinds]int
	memory backend.Memory
	used   Amount
	spare  [Kinds][]*unit
}

type unit struct {
	backend.Buffer
	users int
}

// NewPool returns a pool that holds no memory yet. Units of no bytes are only
// counted, and if all are, memory may be nil.
func NewPool(l Layout, bytes [Kinds]int, memory backend.Memory) *Pool {
	return &Pool{layout: l, bytes: bytes, memory: memory}
}

// Used returns the units that some sequence holds.
func (p *Pool) Used() Amount { return p.used }

// Bytes returns the memory of all units, used or spare.
func (p *Pool) Bytes() (n int64) {
	for kind, size := range p.bytes {
		n += int64(size) * int64(p.used[kind]+len(p.spare[kind]))
	}
	return n
}

// Trim frees the spare units.
func (p *Pool) Trim() {
	for kind, spare := range p.spare {
		for _, u := range spare {
			if u.Bytes > 0 {
				p.memory.Free(u.Buffer)
			}
		}
		p.spare[kind] = nil
	}
}

// take returns a copy of a unit, or an empty one for nil.
func (p *Pool) take(kind Kind, original *unit) (u *unit, err error) {
	n := len(p.spare[kind])
	if n > 0 {
		u, p.spare[kind] = p.spare[kind][n-1], p.spare[kind][:n-1]
	} else if u, err = p.allocate(kind); err != nil {
		return nil, err
	}
	switch {
	case u.Bytes == 0:
	case original != nil:
		p.memory.CopyBuffer(u.Buffer, original.Buffer)
	case n > 0:
		p.memory.Clear(u.Buffer)
	}
	u.users = 1
	p.used[kind]++
	return u, nil
}

// allocate first frees as much of the other kinds' spare units, so that the pool
// never holds more than has been in use at once.
func (p *Pool) allocate(kind Kind) (*unit, error) {
	if p.bytes[kind] == 0 {
		return &unit{}, nil
	}
	freed := 0
	for other, spare := range p.spare {
		for len(spare) > 0 && p.bytes[other] > 0 && freed < p.bytes[kind] {
			p.memory.Free(spare[len(spare)-1].Buffer)
			spare = spare[:len(spare)-1]
			freed += p.bytes[other]
		}
		p.spare[other] = spare
	}
	b, err := p.memory.NewBuffer(p.bytes[kind])
	return &unit{Buffer: b}, err
}

func (p *Pool) drop(kind Kind, u *unit) {
	if u == nil {
		return
	}
	u.users--
	if u.users == 0 {
		p.spare[kind] = append(p.spare[kind], u)
		p.used[kind]--
	}
}
