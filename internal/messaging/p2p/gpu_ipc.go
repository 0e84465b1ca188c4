package p2p

import (
	"io"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// Within a host, a GPU may take a message straight from another's memory. The
// receiver asks for that in its Accept. The sender then sets the next piece aside
// and sends a ticket for it in a Lent frame, which the receiver answers with an
// Accept of what is left. Either may turn to Data frames for the rest.

const (
	// wantsLoan is the Call.Digest of such an Accept.
	wantsLoan = 1

	// ipcFrom is the length from which a loan is worth its two round trips.
	ipcFrom = 256 << 10
)

func (p *peer) worthIPC(size int) bool {
	opts := &p.engine.opts
	return size >= ipcFrom && p.rank != opts.Rank && opts.Job.Link(p.rank) == "shm"
}

// lend sends a ticket for the next piece of r, and reports whether it could. The
// piece stays until the answer comes, even if the group fails: the receiver may
// not know that yet, and must not read another message's bytes.
func (o *gpuOffload) lend(r *Request, id uint64) bool {
	ticket, release := gpuBufferOf(r).from().Lend(r.moved)
	if ticket == nil {
		return false
	}
	if o.lent == nil {
		o.lent = make(map[uint64]func())
	}
	o.lent[id] = release
	o.peer.post(outgoing{frame.Header{Kind: frame.Lent, ID: id}, &Request{buf: ticket, peer: o.peer}})
	return true
}

func (o *gpuOffload) endLoan(id uint64) {
	if release := o.lent[id]; release != nil {
		delete(o.lent, id)
		release()
	}
}

// endLoans follows the loss of the peer, which will never answer.
func (o *gpuOffload) endLoans() {
	for id := range o.lent {
		o.endLoan(id)
	}
}

// onLent takes the piece that a ticket names.
func (o *gpuOffload) onLent(id uint64, ticket []byte) {
	p := o.peer
	if r := p.in.accepted[id]; r != nil && gpuBufferOf(r) != nil && !gpuBufferOf(r).streamBusy() {
		n := gpuBufferOf(r).to().Take(r.moved, ticket)
		// A lender that has gone on without this rank hangs up before it takes its memory back.
		if fd, _, _ := p.conn.Watch(false); hungUp(fd) {
			p.disconnect(io.EOF)
			return
		}
		r.moved += n
		if r.moved < r.size() {
			o.noIPC = o.noIPC || n == 0
			o.accept(r, id)
			return
		}
		delete(p.in.accepted, id)
		r.finish(nil)
	}
	p.post(outgoing{header: frame.Header{Kind: frame.Accept, ID: id}})
}
