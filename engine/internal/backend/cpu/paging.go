package cpu

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/backend/residency"
)

// A pager keeps some experts in slots, packed, and reads the others from a shelf. Between
// two calls of Mix no read is under way.
type pager struct {
	device   *Device
	shelf    backend.Shelf
	matrices []*pagedMatrix // by their numbers on the shelf
	declared map[*Matrix]*pagedMatrix
	mixtures map[*backend.Mixture][]pagedExpert

	// wanted is the experts of this Mix, in order. Those before done have been computed with,
	// and those from there to secured are Busy.
	wanted        []*pagedExpert
	done, secured int
	queue         []backend.Chunk // of which those before started have been
	started       int

	arrivals []arrival
	err      error // the first, after which it does nothing
}

type pagedMatrix struct {
	*Matrix
	expert                            *pagedExpert
	number, rows, chunkRows, rowBytes int // the last as on the shelf
}

func (m *pagedMatrix) slotBytes() int { return (m.panels*m.panelBytes() + 63) &^ 63 }

type pagedExpert struct {
	*slotClass
	number   int // in that
	matrices []*pagedMatrix
	lacking  int // chunks
}

// A slotClass is for the experts of one size, in whatever layers.
type slotClass struct {
	*residency.Cache
	members          []*pagedExpert
	slots, slotBytes int
	memory           []byte
}

type arrival struct {
	expert *pagedExpert
	err    error
}

// PagedMatrix implements [backend.Pager].
func (d *Device) PagedMatrix(w backend.Weights, s backend.Shelf) (backend.Matrix, error) {
	m, err := d.newMatrix(w)
	if err != nil || w.Rows == 0 || w.Cols == 0 {
		return m, err
	}
	number, chunkRows, ok := s.Find(w.Name)
	if !ok {
		return nil, fmt.Errorf("tensor %s is not among those left on disk; this is a bug in goclust, so please report it", w.Name)
	}
	p := &d.pager
	if p.declared == nil {
		p.declared = map[*Matrix]*pagedMatrix{}
	}
	for len(p.matrices) <= number {
		p.matrices = append(p.matrices, nil)
	}
	p.matrices[number] = &pagedMatrix{Matrix: m, number: number, rows: w.Rows, chunkRows: chunkRows, rowBytes: w.Type.RowBytes(w.Cols)}
	p.declared[m] = p.matrices[number]
	return m, nil
}

// Page also fills the slots, from all the layers alike.
func (d *Device) Page(ctx context.Context, mixtures []*backend.Mixture, s backend.Shelf, bytes int64) (taken int64, err error) {
	p := &d.pager
	p.device, p.shelf = d, s
	classes := p.classify(mixtures)
	allotSlots(classes, bytes)
	d.pool.UseReserve(true)
	for _, c := range classes {
		if c.memory, err = d.arena.Alloc(c.slots * c.slotBytes); err != nil {
			return taken, err
		}
		c.Cache, taken = residency.New(len(c.members), c.slots), taken+int64(len(c.memory))
		for slot := range c.slots {
			e := c.members[slot*len(c.members)/c.slots]
			p.admit(e, residency.Idle)
			p.wanted = append(p.wanted, e)
		}
	}
	p.secured = len(p.wanted)
	p.await(ctx, len(p.wanted))
	p.declared, p.wanted, p.queue = nil, nil, nil
	return taken, p.err
}

// classify returns classes with the fewest slots that will do.
func (p *pager) classify(mixtures []*backend.Mixture) (classes []*slotClass) {
	p.mixtures = map[*backend.Mixture][]pagedExpert{}
	for _, m := range mixtures {
		experts := make([]pagedExpert, len(m.Experts))
		p.mixtures[m] = experts
		for i, network := range m.Experts {
			e, bytes := &experts[i], 0
			for _, matrix := range []backend.Matrix{network.Gate, network.Up, network.Down} {
				own, _ := matrix.(*Matrix)
				if paged := p.declared[own]; paged != nil {
					paged.expert, e.matrices, bytes = e, append(e.matrices, paged), bytes+paged.slotBytes()
				}
			}
			at := slices.IndexFunc(classes, func(c *slotClass) bool { return c.slotBytes == bytes })
			if at < 0 {
				at, classes = len(classes), append(classes, &slotClass{slotBytes: bytes})
			}
			c := classes[at]
			e.slotClass, e.number, c.members = c, len(c.members), append(c.members, e)
			c.slots = max(c.slots, min(len(c.members), m.Wave))
		}
	}
	return classes
}

// allotSlots gives each class room for the same part of its experts, as nearly as it can.
func allotSlots(classes []*slotClass, bytes int64) {
	for _, c := range classes {
		bytes -= int64(c.slots * c.slotBytes)
	}
	for growing := slices.Clone(classes); ; {
		growing = slices.DeleteFunc(growing, func(c *slotClass) bool { return c.slots == len(c.members) || int64(c.slotBytes) > bytes })
		if len(growing) == 0 {
			return
		}
		c := slices.MinFunc(growing, func(a, b *slotClass) int { return cmp.Compare(a.slots*len(b.members), b.slots*len(a.members)) })
		c.slots++
		bytes -= int64(c.slotBytes)
	}
}

// begin notes the visits of a Mix, and reports whether its experts are paged.
func (p *pager) begin(m *backend.Mixture, routed [][]backend.Visit, tokens int) bool {
	experts, paged := p.mixtures[m]
	if !paged {
		return false
	}
	p.wanted, p.done, p.secured, p.queue, p.started = p.wanted[:0], 0, 0, p.queue[:0], 0
	for i, visits := range routed {
		e := &experts[i]
		e.Record(e.number, len(visits), tokens)
		if len(visits) > 0 {
			e.SetHold(e.number, residency.Wanted)
			p.wanted = append(p.wanted, e)
		}
	}
	return true
}

// secure gives the next n experts slots, and starts to read those that had none.
func (p *pager) secure(n int) {
	unsecured := p.wanted[p.secured:max(p.secured, p.done+n)]
	for _, e := range unsecured {
		e.SetHold(e.number, residency.Busy)
	}
	for _, e := range unsecured {
		p.admit(e, residency.Wanted) // the other Busy ones are among the n, so there is a slot
	}
	p.secured += len(unsecured)
	p.readOn()
}

// readOn keeps the disk busy, with the experts of later waves once it has those of this one.
func (p *pager) readOn() {
	for {
		p.started += p.shelf.Start(p.queue[p.started:])
		if p.started < len(p.queue) || p.secured == len(p.wanted) {
			return
		}
		e := p.wanted[p.secured]
		if !p.admit(e, residency.Idle) {
			return
		}
		e.SetHold(e.number, residency.Busy)
		p.secured++
	}
}

// admit queues the chunks of an expert that has no slot, unless it would take one with a firmer hold.
func (p *pager) admit(e *pagedExpert, breaks residency.Hold) bool {
	if e.Slot(e.number) != residency.None {
		return true
	}
	slot := e.Admit(e.number, breaks)
	if slot == residency.None {
		return false
	}
	room := e.memory[slot*e.slotBytes:][:e.slotBytes]
	for _, m := range e.matrices {
		m.data, room = room[:m.panels*m.panelBytes()], room[m.slotBytes():]
		for row := 0; row < m.rows; row += m.chunkRows {
			p.queue = append(p.queue, backend.Chunk{Matrix: m.number, FirstRow: row})
			e.lacking++
		}
	}
	return true
}

// has reports whether the expert at an index of the wave has arrived.
func (p *pager) has(i int) bool { return p.wanted[p.done+i].lacking == 0 }

// await packs whatever arrives until the next n experts have, and reports whether they have.
func (p *pager) await(ctx context.Context, n int) bool {
	for i := 0; i < n && p.err == nil; {
		if p.has(i) {
			i++
			continue
		}
		p.readOn()
		var arrived int
		arrived, p.err = p.shelf.Wait(ctx)
		p.arrivals = resize(p.arrivals, arrived)
		p.device.pool.Run(arrived, 1, (*packJob)(p))
		for _, a := range p.arrivals {
			a.expert.lacking--
			p.err = cmp.Or(p.err, a.err)
		}
	}
	if p.err == nil {
		p.readOn()
	}
	return p.err == nil
}

// release ends the next n experts' hold.
func (p *pager) release(n int) {
	for _, e := range p.wanted[p.done:][:n] {
		e.SetHold(e.number, residency.Idle)
	}
	p.done += n
}

// A packJob has an iteration for each chunk that has arrived.
type packJob pager

func (j *packJob) Do(worker, lo, hi int) {
	for i := lo; i < hi; i++ {
		chunk, data, err := j.shelf.Take(i)
		m := j.matrices[chunk.Matrix]
		j.arrivals[i] = arrival{m.expert, err}
		for p := chunk.FirstRow / panel.Rows; err == nil && len(data) > 0; p++ {
			some := data[:min(len(data), panel.Rows*m.rowBytes)]
			m.Pack(m.panel(p), j.asWholePanel(worker, m, some), m.blocks)
			data = data[len(some):]
		}
	}
}

// asWholePanel pads rows that are too few, or end within a block.
func (j *packJob) asWholePanel(worker int, m *pagedMatrix, rows []byte) []byte {
	stride := m.RowBytes(m.blocks)
	if len(rows) == panel.Rows*stride {
		return rows
	}
	whole := offheap.As[byte](j.device.workspace(worker, panel.Rows*stride/4))
	clear(whole)
	for r := range len(rows) / m.rowBytes {
		copy(whole[r*stride:], rows[r*m.rowBytes:][:m.rowBytes])
	}
	return whole
}
