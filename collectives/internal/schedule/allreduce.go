package schedule

// AllReduce combines count elements of width bytes from every rank's In into
// every rank's Out, with the same bits on all.
func (p *Plan) AllReduce(count, width int) {
	if p.repeats(allReducing, 0, count, width) {
		return
	}
	switch bytes := count * width; {
	case p.Ordered && p.consecutive && (p.twoLevels() || p.suitsStar(bytes)):
		p.allReduceByLeaders(count, width)
	case p.Ordered:
		p.allReduceAmong(p.everyone(), in, 0, count, width)
	case p.suitsStar(bytes):
		p.allReduceByStar(count)
	case !p.twoLevels():
		p.allReduceAmong(p.everyone(), in, 0, count, width)
	case p.ring().suitsRing(bytes):
		p.ringAllReduce(p.ring(), out, in, count, fitting(ringChunk, width))
	case p.lanes != nil && bytes > leadersLimit:
		p.allReduceInLanes(count, width)
	default:
		p.allReduceByLeaders(count, width)
	}
}

// allReduceAmong combines count elements of a team's src, from element at on,
// into the same part of Out. All its pairs have links alike.
func (p *Plan) allReduceAmong(t team, src Ref, at, count, width int) {
	dst, src := out.plus(at), src.plus(at)
	switch bytes := count * width; {
	case t.size == 1:
		p.copy(dst, src, count)
		p.wait()
	case p.Ordered && bytes <= doublingLimit:
		p.allReduceInOrder(t, dst, src, count, (*Plan).swapInOrder)
	case bytes <= doublingLimit || t.size == 2 && bytes <= pairLimit:
		p.recursiveDoubling(t, dst, src, count)
	case t.size <= meshRanks && bytes <= directLimit:
		p.direct(t, dst, src, count)
	case p.Ordered:
		p.allReduceInOrder(t, dst, src, count, (*Plan).halveAndDoubleInOrder)
	case t.suitsRing(bytes):
		p.ringAllReduce(t, dst, src, count, fitting(ringChunk, width))
	default:
		p.halveAndDouble(t, dst, src, count)
	}
}

// allReduceByStar goes through rank 0. It has the fewest messages, and most ranks
// need a core only twice.
func (p *Plan) allReduceByStar(count int) {
	t := p.treeOver(p.everyone(), star)
	p.up(t, out, count, count, count)
	p.down(t, out, count, count)
}

// allReduceByLeaders has one rank on each host act for all of them.
func (p *Plan) allReduceByLeaders(count, width int) {
	local, atOnce := p.treeOver(p.neighbours(), binomial), fitting(segment, width)
	p.up(local, out, count, count, atOnce)
	if local.parent == noParent {
		sum := out
		if len(local.children) == 0 {
			sum = in
		}
		p.allReduceAmong(p.leaders(), sum, 0, count, width)
	}
	p.down(local, out, count, atOnce)
}

// allReduceInLanes has each rank on a host act for all of them in one part of
// the buffer.
func (p *Plan) allReduceInLanes(count, width int) {
	local := p.neighbours()
	parts := Even(count, local.size)
	own := parts.Start(local.own)
	p.halve(local, &parts, out.plus(own), in, out, false)
	p.allReduceAmong(p.lane(), out, own, parts.Len(local.own), width)
	p.double(local, &parts, out)
}

// direct takes the fewest bytes and two rounds, at the price of a message for
// every pair. Each rank combines one part, and then hands it out.
func (p *Plan) direct(t team, dst, src Ref, count int) {
	parts := Even(count, t.size)
	own := dst.plus(parts.Start(t.own))
	p.directReduceScatter(t, &parts, own, src)
	for distance := 1; distance < t.size; distance++ {
		p.send(t.next(distance), own, parts.Len(t.own))
	}
	for distance := 1; distance < t.size; distance++ {
		from := t.around(-distance)
		p.recv(t.rank(from), dst.plus(parts.Start(from)), parts.Len(from))
	}
	p.wait()
}

// halveAndDouble is a reduce-scatter and then an allgather. It takes the fewest
// bytes, in twice the fewest rounds.
func (p *Plan) halveAndDouble(t team, dst, src Ref, count int) {
	parts := Even(count, t.size)
	p.halve(t, &parts, dst.plus(parts.Start(t.own)), src, dst, false)
	p.double(t, &parts, dst)
}
