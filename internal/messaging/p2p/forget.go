package p2p

// Forget frees all that is kept for a rank that was lost: its connection, its
// buffers and its fault. It reports false, and does nothing, if Lose has not been
// called for it or hardware is still at one of its requests.
func (e *Engine) Forget(rank int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.makeRoomFor(rank)
	p := e.peers[rank]
	if e.closed || e.gone[rank] == nil || p != nil && len(p.held) > 0 {
		return false
	}
	if p != nil {
		p.dismantle()
	}
	if e.forgotten == nil {
		e.forgotten = newPeer(e, Any)
		e.forgotten.dismantle()
	}
	e.peers[rank] = e.forgotten
	delete(e.gone, rank)
	return true
}

// dismantle leaves a peer that never connects, for whatever still points to it.
func (p *peer) dismantle() {
	p.stopUsing() // which also ends any poll of its descriptor
	p.connecting = true
	if p.conn != nil {
		p.conn.Close()
	}
	p.offloads.gpu().endLoans() // only now; see onLent
	p.conn, p.memory, p.ring = nil, nil, nil
	p.out.waiting, p.out.pieces, p.out.unwritten = queue[outgoing]{}, [3][]byte{}, 0
	p.out.packing, p.in.early = packing{}, nil
}

// faultOf returns why a rank is out of the job, or nil.
func (e *Engine) faultOf(rank int) *Fault {
	if e.forgotten != nil && rank < len(e.peers) && e.peers[rank] == e.forgotten {
		return faultf(ErrRankLost, []int{rank}, "the job has gone on without %s", e.opts.Job.Name(rank))
	}
	return e.gone[rank]
}
