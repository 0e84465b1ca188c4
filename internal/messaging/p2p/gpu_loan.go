package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// Within a host, a GPU may take a message straight from another's memory. The
// receiver asks for that in its Accept. The sender then sets the next piece aside
// and sends a ticket for it in a Lent frame, which the receiver answers with an
// Accept of what is left. Either may turn to Data frames for the rest.

const (
	// wantsLoan is the Call.Digest of such an Accept.
	wantsLoan = 1

	// lendFrom is the length from which a loan is worth its two round trips.
	lendFrom = 256 << 10
)

// mayLend reports whether a request that has a peer is worth a loan.
func (e *Engine) mayLend(r *Request) bool {
	return len(r.buf) >= lendFrom && r.peer.rank != e.opts.Rank && e.opts.Job.Link(r.peer.rank) == "shm"
}

// lend sends a ticket for the next piece of r, and reports whether it could. The
// piece stays until the answer comes, even if the group fails: the receiver may
// not know that yet, and must not read another message's bytes.
func (e *Engine) lend(p *peer, r *Request, id uint64) bool {
	ticket, release := r.gpuSource().Lend(r.moved)
	if ticket == nil {
		return false
	}
	if p.out.lent == nil {
		p.out.lent = make(map[uint64]func())
	}
	p.out.lent[id], p.out.offered[id] = release, r
	e.post(p, outgoing{frame.Header{Kind: frame.Lent, ID: id}, &Request{buf: ticket, peer: p}})
	return true
}

func (s *sender) endLoan(id uint64) {
	if release := s.lent[id]; release != nil {
		delete(s.lent, id)
		release()
	}
}

// onLent takes the piece that a whole Lent frame names.
func (e *Engine) onLent(m *message) {
	p, id := m.peer, m.header.ID
	r := p.in.accepted[id]
	if r != nil && r.gpu != nil && !r.gpu.held() {
		n := r.gpuSink().Take(r.moved, m.data)
		if r.moved += n; r.moved < len(r.buf) {
			p.in.apart = p.in.apart || n == 0
			e.acceptToGPU(p, r, id)
			return
		}
		delete(p.in.accepted, id)
		e.finish(r, nil)
	}
	e.post(p, outgoing{header: frame.Header{Kind: frame.Accept, ID: id}})
}
