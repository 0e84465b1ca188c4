package schedule

// ringAllReduce takes the fewest bytes and connections. Each part, of at most
// chunk elements, goes round once to be combined and once more to be copied.
func (p *Plan) ringAllReduce(t team, dst, src Ref, count, chunk int) {
	right, left := t.next(1), t.next(-1)
	for start := 0; start < count; start += chunk * t.size {
		if t.size == p.size { // and so the ring is all of the plan
			p.cut()
		}
		parts := Even(min(chunk*t.size, count-start), t.size)
		dst, src := dst.plus(start), src.plus(start)
		leaving, n := src.plus(parts.Start(t.own)), parts.Len(t.own)
		for hop := range 2 * (t.size - 1) {
			p.send(right, leaving, n)
			part := t.around(-(hop + 1) % t.size)
			leaving, n = dst.plus(parts.Start(part)), parts.Len(part)
			if hop < t.size-1 {
				p.fold(left, leaving, src.plus(parts.Start(part)), n)
			} else {
				p.recv(left, leaving, n)
			}
			p.wait()
		}
	}
}
