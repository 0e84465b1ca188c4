package schedule

// ReduceScatter combines block r of every rank's In into rank r's Out. Elements
// have width bytes. Out is apart from In, or else is the rank's own block of it.
func (p *Plan) ReduceScatter(blocks Blocks, width int) {
	p.reset()
	switch t, bytes := p.everyone(), blocks.total*width; {
	case t.size == 1:
		p.copy(out, in, blocks.total)
		p.wait()
	case t.size <= meshRanks && bytes <= directLimit:
		p.directReduceScatter(t, &blocks, out, in)
	case p.Ordered:
		p.reduceScatterInOrder(&blocks)
	case t.suitsRing(bytes):
		p.ringReduceScatter(p.ring(), &blocks, fitting(ringChunk, width))
	default:
		var pieces [2]piece
		room := 0
		for _, kept := range blocks.run(&pieces, t.own, ceilDiv(t.size, 2), t.size) {
			room += kept.count
		}
		p.halve(t, &blocks, out, in, p.reserve(room), true)
	}
}

// directReduceScatter takes one round, and a message for every pair.
func (p *Plan) directReduceScatter(t team, blocks *Blocks, result, src Ref) {
	for distance := 1; distance < t.size; distance++ {
		to := t.around(distance)
		p.send(t.rank(to), src.plus(blocks.Start(to)), blocks.Len(to))
	}
	sum := src.plus(blocks.Start(t.own))
	for distance := 1; distance < t.size; distance++ {
		from := t.next(-distance)
		if p.Ordered && distance > t.own {
			from = t.rank(distance) // after all those below, nearest first, come those above
		}
		p.fold(from, result, sum, blocks.Len(t.own))
		sum = result
	}
	p.wait()
}

// halve is a reduce-scatter in the fewest rounds and bytes, for any team of two
// or more. A rank answers for a run of blocks that starts with its own, and in
// each round hands the far half of the run to the rank at which that half starts.
//
// The sums so far lie in work: where they lie in src or, if packed, from this
// rank's block on.
func (p *Plan) halve(t team, blocks *Blocks, result, src, work Ref, packed bool) {
	inWork := func(x piece) Ref {
		if packed {
			return work.plus(x.at + x.laps*blocks.total - blocks.Start(t.own))
		}
		return work.plus(x.at)
	}
	var pieces [2]piece
	for held := t.size; held > 1; held = ceilDiv(held, 2) {
		kept := ceilDiv(held, 2)
		sum := func(x piece) Ref {
			if held == t.size {
				return src.plus(x.at)
			}
			return inWork(x)
		}
		for _, x := range blocks.run(&pieces, t.own+kept, held-kept, t.size) {
			p.send(t.next(kept), sum(x), x.count)
		}
		for _, x := range blocks.run(&pieces, t.own, held-kept, t.size) {
			dst := inWork(x)
			if kept == 1 {
				dst = result
			}
			p.fold(t.next(-kept), dst, sum(x), x.count)
		}
		if held == t.size && held%2 == 1 { // nothing came for the middle block
			x := blocks.run(&pieces, t.own+kept-1, 1, t.size)[0]
			p.copy(inWork(x), sum(x), x.count)
		}
		p.wait()
	}
}

// ringReduceScatter passes chunk elements of each block round a ring of all the
// ranks, to end at the block's owner. It needs room for only two chunks.
func (p *Plan) ringReduceScatter(t team, blocks *Blocks, chunk int) {
	longest := blocks.longest()
	chunk = min(chunk, longest)
	sums := p.reserve(min(2, t.size-2) * chunk)
	for done := 0; done < longest; done += chunk {
		p.cut()
		at, n := blocks.slice(t.next(-1), done, chunk)
		leaving := in.plus(at)
		for hop := 1; hop < t.size; hop++ {
			p.send(t.next(1), leaving, n)
			at, n = blocks.slice(t.next(-hop-1), done, chunk)
			leaving = sums.plus((hop - 1) % 2 * chunk)
			if hop == t.size-1 {
				leaving = out.plus(at - blocks.Start(p.rank))
			}
			p.fold(t.next(-1), leaving, in.plus(at), n)
			p.wait()
		}
	}
}
