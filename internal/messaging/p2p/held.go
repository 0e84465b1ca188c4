package p2p

import (
	"slices"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
)

// hold keeps r, which is over, from its caller until the offloads release it.
func (p *peer) hold(r *Request) {
	r.held = true
	p.held = append(p.held, r)
}

// settle completes the held requests that are released, and reports whether any was.
func (p *peer) settle() bool {
	before := len(p.held)
	p.held = slices.DeleteFunc(p.held, func(r *Request) bool {
		if p.offloads.release(r) {
			r.complete()
		}
		return r.done
	})
	return len(p.held) < before
}

// reclaimFor covers sending the longest eager message, and its acknowledgement.
const reclaimFor = time.Millisecond

// reclaim waits briefly for a send that is held, and reports whether it has
// ended. That takes nothing of the peer but its hardware. What the peer sends stays
// in the link meanwhile, from where it can then be folded into the same buffer.
func (r *Request) reclaim() bool {
	if !r.held || !r.sending {
		return false
	}
	for p, start := r.peer, now(); !r.done && p.usable(); {
		p.memory.Ready(false)
		p.flush()
		if r.done || now()-start > reclaimFor {
			break
		}
		p.engine.mu.Unlock()
		machine.YieldCore()
		p.engine.mu.Lock()
	}
	return r.done
}
