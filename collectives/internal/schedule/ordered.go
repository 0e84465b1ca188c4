package schedule

import "math/bits"

// In these algorithms every partial result covers consecutive ranks, and meets
// only those just before and after it. A fold puts the lower rank's operand
// first, so all are combined in rank order.

// graftInOrder is graft for a tree in which every rank heads consecutive ranks.
func (p *Plan) graftInOrder(t *tree, over team, root int, shape fanOut) {
	first, end := 0, over.size // the range that head heads
	adopt := func(head, child int) {
		if head == over.own {
			t.children = append(t.children, over.rank(child))
		}
		if child == over.own {
			t.parent = over.rank(head)
		}
	}
	for head := root; end-first > 1; {
		if shape == binomial {
			kept, given := split(first, end, head)
			adopt(head, given.first)
			if given.first <= over.own && over.own < given.end {
				kept, head = given, given.first
			}
			first, end = kept.first, kept.end
			continue
		}
		below, above := head-1, head+1
		if shape == binary {
			below, above = (first+head)/2, (head+end)/2
		}
		if head > first {
			adopt(head, below)
		}
		if head+1 < end {
			adopt(head, above)
		}
		switch {
		case over.own < head:
			end, head = head, below
		case over.own > head:
			first, head = head+1, above
		default:
			first, end = head, head+1
		}
	}
	p.children = t.children
}

// cube is a power of two of a team's ranks. Each of its first corners stands for
// a pair: its own rank, and a guest just after it.
type cube struct {
	team
	corners, pairs int
	corner         int // the one that stands for this rank
}

func cubeOf(t team) cube {
	corners := 1 << (bits.Len(uint(t.size)) - 1)
	pairs := t.size - corners
	return cube{t, corners, pairs, max(t.own/2, t.own-pairs)}
}

// index returns that of a corner in the team, or its size for the one after the last.
func (c cube) index(corner int) int { return corner + min(corner, c.pairs) }

// across returns the rank at the other end of an edge.
func (c cube) across(distance int) int { return c.rank(c.index(c.corner ^ distance)) }

func (c cube) isGuest() bool { return c.own != c.index(c.corner) }

func (c cube) hasGuest() bool { return c.corner < c.pairs && !c.isGuest() }

// share returns which of 2*distance equal parts a corner still answers for, once
// it has halved its part with the corner at that distance.
func share(corner, distance int) int {
	return int(bits.Reverse(uint(corner)) >> (bits.UintSize - bits.Len(uint(distance))))
}

// enter leaves each guest's src with its corner, and returns where this rank's
// sum then lies.
func (p *Plan) enter(c cube, dst, src Ref, count int) Ref {
	switch {
	case c.isGuest():
		p.send(c.next(-1), src, count)
	case c.hasGuest():
		p.fold(c.next(1), dst, src, count)
		src = dst
	}
	p.wait()
	return src
}

// allReduceInOrder has the corners of a team's cube run an allreduce for all.
func (p *Plan) allReduceInOrder(t team, dst, src Ref, count int, amongCorners func(p *Plan, c cube, dst, src Ref, count int)) {
	c := cubeOf(t)
	src = p.enter(c, dst, src, count)
	if c.isGuest() {
		p.recv(c.next(-1), dst, count)
	} else {
		amongCorners(p, c, dst, src, count)
	}
	if c.hasGuest() {
		p.send(c.next(1), dst, count)
	}
	p.wait()
}

// swapInOrder takes the fewest rounds: corners swap all that they have.
func (p *Plan) swapInOrder(c cube, dst, src Ref, count int) {
	for distance := 1; distance < c.corners; distance *= 2 {
		p.send(c.across(distance), src, count)
		p.fold(c.across(distance), dst, src, count)
		p.wait()
		src = dst
	}
}

// halveAndDoubleInOrder takes the fewest bytes among the corners.
func (p *Plan) halveAndDoubleInOrder(c cube, dst, src Ref, count int) {
	parts := Even(count, c.corners)
	p.halveInOrder(c, &parts, dst, src)
	for distance := c.corners / 2; distance > 0; distance /= 2 {
		at, n := c.part(&parts, c.corner, distance)
		p.send(c.across(distance), dst.plus(at), n)
		at, n = c.part(&parts, c.corner^distance, distance)
		p.recv(c.across(distance), dst.plus(at), n)
		p.wait()
	}
}

// part returns the elements in a corner's share. There is a block for each corner,
// or for each of the team.
func (c cube) part(blocks *Blocks, corner, distance int) (at, count int) {
	c.pairs = blocks.n - c.corners
	each := c.corners / (2 * distance)
	first := share(corner, distance) * each
	return blocks.Start(c.index(first)), blocks.between(c.index(first), c.index(first+each))
}

// halveInOrder leaves each corner with the sums of its last share, where they
// lie in work. The nearest corners meet first.
func (p *Plan) halveInOrder(c cube, blocks *Blocks, work, src Ref) {
	for distance := 1; distance < c.corners; distance *= 2 {
		at, n := c.part(blocks, c.corner^distance, distance)
		p.send(c.across(distance), src.plus(at), n)
		at, n = c.part(blocks, c.corner, distance)
		p.fold(c.across(distance), work.plus(at), src.plus(at), n)
		p.wait()
		src = work
	}
}

// reduceScatterInOrder halves, and then sends each block to its owner. The last
// share of a corner is the blocks of the one whose number is its own, backwards.
func (p *Plan) reduceScatterInOrder(blocks *Blocks) {
	c := cubeOf(p.everyone())
	var work Ref
	switch {
	case c.hasGuest():
		work = p.reserve(blocks.total)
	case !c.isGuest():
		at, n := c.part(blocks, c.corner, 1)
		work = p.reserve(n).plus(-at)
	}
	sums := p.enter(c, work, in, blocks.total)
	mirror := share(c.corner, c.corners/2)
	if !c.isGuest() {
		p.halveInOrder(c, blocks, work, sums)
		for owner := c.index(mirror); owner < c.index(mirror+1); owner++ {
			if result := work.plus(blocks.Start(owner)); owner == p.rank {
				p.copy(out, result, blocks.Len(owner))
			} else {
				p.send(owner, result, blocks.Len(owner))
			}
		}
	}
	if holder := c.index(mirror); holder != p.rank {
		p.recv(holder, out, blocks.Len(p.rank))
	}
	p.wait()
}
