//go:build linux

package rdma

import (
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

// maxFlying bounds the one-sided bytes under way, and so how long they hold up
// a message or a cancellation.
const maxFlying = 4 << 20

// accesses are the WRITEs and READs of memory that the other end has opened.
// Memory outside a Region passes through the bounce area, piece by piece.
type accesses struct {
	maxPiece int // that the ports allow
	flying   int
	flights  [depth]flight // by the number of the request

	bounce          area
	taken, returned uint64 // bytes of it since it was last empty
}

type flight struct {
	size    int
	bounced []byte
	dst     []byte // for bounced, after a READ
}

// Put implements rdmalink.Link.
func (l *link) Put(to rdmalink.Place, src []byte) (n int, ticket uint64, err error) {
	return l.access(verbs.Write, to, src)
}

// Get implements rdmalink.Link.
func (l *link) Get(from rdmalink.Place, dst []byte) (n int, ticket uint64, err error) {
	return l.access(verbs.Read, from, dst)
}

func (l *link) access(opcode uint32, remote rdmalink.Place, buf []byte) (n int, ticket uint64, err error) {
	a := &l.accesses
	key, inPlace := l.local(buf)
	for n < len(buf) {
		if l.accessRoom(inPlace) == 0 {
			l.poll()
		}
		piece := buf[n:min(n+l.accessRoom(inPlace), len(buf))]
		if len(piece) == 0 {
			break
		}
		f, local := flight{size: len(piece)}, segment(piece, key)
		w := verbs.Work{Opcode: opcode, Flags: verbs.Signaled, Address: remote.Plus(n).Address, Key: remote.Key}
		if !inPlace {
			f.bounced = a.bounce.span(a.taken, len(piece))
			a.taken += uint64(frame.Padded(len(piece)))
			local = segment(f.bounced, a.bounce.LocalKey)
			if opcode == verbs.Read {
				f.dst = piece
			} else {
				l.copiedOut += uint64(copy(f.bounced, piece))
				if len(piece) <= l.queue.MaxInline {
					w.Flags |= verbs.Inline
				}
			}
		}
		a.flights[(l.posted+1)%depth] = f
		a.flying += f.size
		n += f.size
		l.post(&w, []verbs.Segment{local})
		if inPlace || opcode == verbs.Read {
			ticket = l.posted
		}
	}
	return n, ticket, l.err
}

// accessRoom returns how much the next request may hold.
func (l *link) accessRoom(inPlace bool) int {
	a := &l.accesses
	switch {
	case !l.mayPost() || a.flying >= maxFlying:
		return 0
	case inPlace:
		return a.maxPiece
	default:
		size := len(a.bounce.bytes)
		return len(a.bounce.span(a.taken, min(size-int(a.taken-a.returned), size/4, a.maxPiece)))
	}
}

// completeUpTo ends a request, and with it all earlier ones.
func (l *link) completeUpTo(id uint64) {
	a := &l.accesses
	for l.done < id {
		l.done++
		if f := &a.flights[l.done%depth]; f.size > 0 {
			l.copiedIn += uint64(copy(f.dst, f.bounced))
			a.flying, a.returned = a.flying-f.size, a.returned+uint64(frame.Padded(len(f.bounced)))
			*f = flight{}
		}
	}
	if a.taken == a.returned {
		a.taken, a.returned = 0, 0 // so that the area's end does not cut pieces short
	}
}
