package schedule

// subtree is a rank's place in a binomial tree in which every rank heads a range
// of consecutive ranks, so that their blocks travel as one message.
type subtree struct {
	parent     int // or noParent
	first, end int // the range that it heads
}

// split halves a range. It returns the half that holds its head, and the other,
// whose first rank is a child of that head.
func split(first, end, head int) (kept, given subtree) {
	middle := (first + end + 1) / 2
	kept, given = subtree{first: first, end: middle}, subtree{head, middle, end}
	if head >= middle {
		kept, given = subtree{first: middle, end: end}, subtree{head, first, middle}
	}
	return kept, given
}

// subtreeIn returns this rank's subtree in the tree from root over a range.
func (p *Plan) subtreeIn(first, end, root int) subtree {
	f := subtree{noParent, first, end}
	for head := root; head != p.rank; {
		kept, given := split(f.first, f.end, head)
		f = kept
		if given.first <= p.rank && p.rank < given.end {
			f, head = given, given.first
		}
	}
	return f
}

// eachChild adds a step for the range of each child, the largest first. The
// first block of all would lie at origin.
func (p *Plan) eachChild(f subtree, blocks *Blocks, origin Ref, step func(peer int, at Ref, count int)) {
	for f.end-f.first > 1 {
		var child subtree
		f, child = split(f.first, f.end, p.rank)
		step(child.first, origin.plus(blocks.Start(child.first)), blocks.between(child.first, child.end))
	}
}

// gatherUp collects a subtree's blocks around this rank's own, and passes them on.
func (p *Plan) gatherUp(f subtree, blocks *Blocks, origin Ref) {
	p.eachChild(f, blocks, origin, p.recv)
	p.wait()
	if f.parent != noParent {
		p.send(f.parent, origin.plus(blocks.Start(f.first)), blocks.between(f.first, f.end))
		p.wait()
	}
}

// suitsTree reports whether blocks are so many and so short that it pays to
// forward them, to save the root's messages.
func (p *Plan) suitsTree(blocks *Blocks, width int) bool {
	return p.size > meshRanks && !p.crowded && blocks.total*width < p.size*latency
}

// eachOther adds a step for the block of every other rank, a few in each round.
func (p *Plan) eachOther(blocks *Blocks, origin Ref, step func(peer int, at Ref, count int)) {
	for distance := 1; distance < p.size; distance++ {
		if distance > 1 && distance%roundRanks == 1 {
			p.wait()
		}
		peer := p.everyone().next(distance)
		step(peer, origin.plus(blocks.At(peer)), blocks.Len(peer))
	}
}

// place returns this rank's subtree in a gather or scatter. Without a tree, only
// the root heads more than itself.
func (p *Plan) place(tree bool, root int) subtree {
	if tree || p.rank == root {
		return p.subtreeIn(0, p.size, root)
	}
	return subtree{root, p.rank, p.rank + 1}
}

// Gather puts rank r's In into block r of root's Out. Elements have width bytes.
// Root's In is apart from its Out, or else is its own block of it.
func (p *Plan) Gather(root int, blocks Blocks, width int) {
	p.reset()
	tree, start, count := p.suitsTree(&blocks, width), blocks.Start(p.rank), blocks.Len(p.rank)
	switch f := p.place(tree, root); {
	case p.rank == root:
		if tree {
			p.eachChild(f, &blocks, out, p.recv)
		} else {
			p.eachOther(&blocks, out, p.recv)
		}
		p.copy(out.plus(start), in, count)
	case f.end-f.first == 1:
		p.send(f.parent, in, count)
	default:
		held := p.reserve(blocks.between(f.first, f.end))
		p.copy(held, in, count)
		p.gatherUp(f, &blocks, held.plus(-start))
	}
	p.wait()
}

// Scatter puts block r of root's In into rank r's Out. Elements have width
// bytes. Root's Out is apart from its In, or else is its own block of it.
func (p *Plan) Scatter(root int, blocks Blocks, width int) {
	p.reset()
	tree, start, count := p.suitsTree(&blocks, width), blocks.Start(p.rank), blocks.Len(p.rank)
	switch f := p.place(tree, root); {
	case p.rank == root:
		if tree {
			p.eachChild(f, &blocks, in, p.send)
		} else {
			p.eachOther(&blocks, in, p.send)
		}
		p.copy(out, in.plus(start), count)
	case f.end-f.first == 1:
		p.recv(f.parent, out, count)
	default:
		total := blocks.between(f.first, f.end)
		held := p.reserve(total)
		p.recv(f.parent, held, total)
		p.wait()
		p.eachChild(f, &blocks, held.plus(-start), p.send)
		p.copy(out, held, count)
	}
	p.wait()
}
