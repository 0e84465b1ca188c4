package schedule

// AllGather fills every rank's Out, where rank r starts with block r of it.
// Elements have width bytes.
func (p *Plan) AllGather(blocks Blocks, width int) {
	p.reset()
	p.allGather(&blocks, out, width)
}

func (p *Plan) allGather(blocks *Blocks, buf Ref, width int) {
	switch bytes := blocks.total * width; {
	case p.gathersInRing(bytes):
		p.ringAllGather(p.ring(), blocks, buf, fitting(ringChunk, width))
	case p.consecutive && (p.twoLevels() || p.crowded && p.size > 2):
		p.allGatherByLeaders(blocks, buf, width)
	default:
		p.double(p.everyone(), blocks, buf)
	}
}

func (p *Plan) gathersInRing(bytes int) bool { return p.size > 2 && p.ring().suitsRing(bytes) }

// double is Bruck's allgather, and is halve run backwards. It takes the fewest
// rounds and bytes: each round doubles the run of blocks that a rank holds.
// Blocks go straight to their places, so a run that wraps around travels as two
// messages.
func (p *Plan) double(t team, blocks *Blocks, buf Ref) {
	var pieces [2]piece
	for halvings := log2(t.size); halvings > 0; halvings-- {
		held := ceilDiv(t.size, 1<<halvings)
		more := ceilDiv(t.size, 1<<(halvings-1)) - held
		for _, x := range blocks.run(&pieces, t.own, more, t.size) {
			p.send(t.next(-held), buf.plus(x.at), x.count)
		}
		for _, x := range blocks.run(&pieces, t.own+held, more, t.size) {
			p.recv(t.next(held), buf.plus(x.at), x.count)
		}
		p.wait()
	}
}

// ringAllGather passes chunk elements of each block round a ring of all the ranks.
func (p *Plan) ringAllGather(t team, blocks *Blocks, buf Ref, chunk int) {
	for done, longest := 0, blocks.longest(); done < longest; done += chunk {
		p.cut()
		at, n := blocks.slice(p.rank, done, chunk)
		for hop := 1; hop < t.size; hop++ {
			p.send(t.next(1), buf.plus(at), n)
			at, n = blocks.slice(t.next(-hop), done, chunk)
			p.recv(t.next(-1), buf.plus(at), n)
			p.wait()
		}
	}
}

// allGatherByLeaders brings each block into each host once. Hosts must hold
// consecutive ranks.
func (p *Plan) allGatherByLeaders(blocks *Blocks, buf Ref, width int) {
	host := p.positions[p.rank].host
	first := p.firsts[host]
	subtree := p.subtreeIn(first, p.firsts[host+1], first)
	p.gatherUp(subtree, blocks, buf)
	if p.rank == first {
		byHost := *blocks
		byHost.merged = p.firsts
		p.double(p.leaders(), &byHost, buf)
	}
	p.down(p.treeOver(p.neighbours(), binomial), buf, blocks.total, fitting(ringChunk, width))
}
