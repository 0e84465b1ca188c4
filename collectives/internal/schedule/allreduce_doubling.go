package schedule

import "math/bits"

// recursiveDoubling takes the fewest rounds: pairs swap all that they have, at distances
// 1, 2, 4 and so on. Each rank beyond the largest power of two first leaves its
// part with one below it.
func (p *Plan) recursiveDoubling(t team, dst, src Ref, count int) {
	core := 1 << (bits.Len(uint(t.size)) - 1)
	if t.own >= core {
		p.send(t.next(-core), src, count)
		p.wait()
		p.recv(t.next(-core), dst, count)
		p.wait()
		return
	}
	hasGuest := t.own+core < t.size
	if hasGuest {
		p.fold(t.next(core), dst, src, count)
		p.wait()
		src = dst
	}
	for distance := 1; distance < core; distance *= 2 {
		peer := t.rank(t.own ^ distance)
		p.send(peer, src, count)
		p.fold(peer, dst, src, count)
		p.wait()
		src = dst
	}
	if hasGuest {
		p.send(t.next(core), dst, count)
		p.wait()
	}
}
