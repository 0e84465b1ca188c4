package schedule

// AllToAll sends block q of every rank's In to rank q, which puts the one from
// rank r in block r of its Out. A block is count elements of width bytes. In is
// apart from Out unless inPlace is set, on which ranks need not agree.
func (p *Plan) AllToAll(count, width int, inPlace bool) {
	p.reset()
	if p.size > meshRanks && count*width <= bruckLimit {
		p.bruck(count)
		return
	}
	blocks := Even(count*p.size, p.size)
	p.pairwise(&blocks, &blocks, width, inPlace)
}

// AllToAllV is AllToAll where each rank has blocks of its own, which may be Placed.
// Those of In are apart from those of Out.
func (p *Plan) AllToAllV(outBlocks, inBlocks Blocks, width int) {
	p.reset()
	p.pairwise(&outBlocks, &inBlocks, width, false)
}

// pairwise takes the fewest bytes. In turn k, ranks that add up to k swap blocks.
// Short blocks share a round; long ones do not, so that no link has many senders
// at once. Since all take the turns in one order, each may group them its own way.
func (p *Plan) pairwise(outBlocks, inBlocks *Blocks, width int, inPlace bool) {
	keepOwn := func() {
		p.copy(out.plus(outBlocks.At(p.rank)), in.plus(inBlocks.At(p.rank)), inBlocks.Len(p.rank))
	}
	others := p.size - 1
	if others == 0 {
		keepOwn()
	}
	peers, leaving := 0, 0 // in this round
	for turn := range p.size {
		peer := (turn - p.rank + p.size) % p.size
		if peer == p.rank {
			continue
		}
		src, count := in.plus(inBlocks.At(peer)), inBlocks.Len(peer)
		if peers == roundRanks || peers > 0 && (leaving+count)*width > roundBytes {
			p.wait()
			peers, leaving = 0, 0
		}
		if inPlace {
			saved := Ref{Scratch, leaving}
			p.copy(saved, src, count)
			src, p.Scratch = saved, max(p.Scratch, leaving+count)
		}
		p.send(peer, src, count)
		others--
		if others == 0 {
			keepOwn() // while the last block is on its way
		}
		p.recv(peer, out.plus(outBlocks.At(peer)), outBlocks.Len(peer))
		peers, leaving = peers+1, leaving+count
	}
	p.wait()
}

// bruck takes the fewest rounds. Slot i holds a block that travels i ranks in
// all, and it moves on in the round of each bit that is set in i.
func (p *Plan) bruck(count int) {
	t, total := p.everyone(), count*p.size
	slots, leaving, arriving := p.reserve(total), p.reserve(total/2), p.reserve(total/2)
	own := p.rank * count
	p.copy(slots, in.plus(own), total-own)
	p.copy(slots.plus(total-own), in, own)
	for distance := 1; distance < p.size; distance *= 2 {
		// The slots with this bit set come in whole runs, and then part of one.
		run, runs := distance*count, p.size/(2*distance)
		rest, restAt := max(p.size%(2*distance)-distance, 0)*count, (2*runs+1)*run
		p.copyStrided(leaving, run, slots.plus(run), 2*run, run, runs)
		p.copy(leaving.plus(runs*run), slots.plus(restAt), rest)
		p.send(t.next(distance), leaving, runs*run+rest)
		p.recv(t.next(-distance), arriving, runs*run+rest)
		p.wait()
		p.copyStrided(slots.plus(run), 2*run, arriving, run, run, runs)
		p.copy(slots.plus(restAt), arriving.plus(runs*run), rest)
	}
	// Slot i has come from the rank i before this one.
	p.copyStrided(out.plus(own), -count, slots, count, count, p.rank+1)
	p.copyStrided(out.plus(total-count), -count, slots.plus(own+count), count, count, p.size-p.rank-1)
	p.wait()
}
