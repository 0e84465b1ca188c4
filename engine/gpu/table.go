package gpu

import (
	"context"
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A table takes to the GPU, in one copy, what is new in each step: the tokens'
// vectors, their angles, and the pages of their sequences.
type table struct {
	scratch
	data []byte
	sent int

	angles map[*backend.Rotation]address
	spans  map[spanKey]address
}

// reset starts a step. The GPU must have finished the last one.
func (t *table) reset() {
	t.data, t.sent = t.data[:0], 0
	clear(t.angles)
	clear(t.spans)
}

// post returns room for n values in the table, to be filled before the next call,
// and where kernels will find them.
func post[T any](p *processor, n int) ([]T, address) {
	const grain, leastTable = 16, 1 << 20
	t := &p.table
	size := (int(unsafe.Sizeof(*new(T)))*n + grain) &^ (grain - 1)
	if len(t.data)+size > t.size {
		p.sendTable(context.Background()) // it waits for no kernel
		p.room(&t.scratch, max(len(t.data)+size, leastTable))
		t.data, t.sent = make([]byte, 0, t.size), 0
	}
	at := len(t.data)
	t.data = t.data[:at+size]
	return unsafe.Slice((*T)(unsafe.Pointer(&t.data[at])), n), t.at + address(at)
}

func (p *processor) sendTable(ctx context.Context) {
	t := &p.table
	p.send(ctx, t.at+address(t.sent), t.data[t.sent:])
	t.sent = len(t.data)
}

// remembered posts something once in a step.
func remembered[K comparable](known *map[K]address, key K, post func() address) address {
	at, ok := (*known)[key]
	if !ok {
		at = post()
		if *known == nil {
			*known = make(map[K]address)
		}
		(*known)[key] = at
	}
	return at
}
