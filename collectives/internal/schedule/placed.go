package schedule

// GatherAt is Gather into Placed blocks, which only root knows. So every block
// goes straight to root. Another rank gives count elements.
func (p *Plan) GatherAt(root int, blocks Blocks, count int) {
	p.reset()
	if p.rank == root {
		p.eachOther(&blocks, out, p.recv)
		p.copy(out.plus(blocks.At(root)), in, count)
	} else {
		p.send(root, in, count)
	}
	p.wait()
}

// ScatterAt is Scatter from Placed blocks, which only root knows. Another rank
// gets count elements.
func (p *Plan) ScatterAt(root int, blocks Blocks, count int) {
	p.reset()
	if p.rank == root {
		p.eachOther(&blocks, in, p.send)
		p.copy(out, in.plus(blocks.At(root)), count)
	} else {
		p.recv(root, out, count)
	}
	p.wait()
}

// AllGatherAt is AllGather into Placed blocks. It writes nothing between them.
func (p *Plan) AllGatherAt(blocks Blocks, width int) {
	p.reset()
	switch bytes := blocks.total * width; {
	case p.gathersInRing(bytes):
		p.allGather(&blocks, out, width)
	case p.size <= 3 || bytes >= p.size*latency:
		p.doubleBlockByBlock(&blocks)
	default:
		p.allGatherPacked(&blocks, width)
	}
}

// doubleBlockByBlock is double with a message for each block, which so goes
// straight to its place.
func (p *Plan) doubleBlockByBlock(blocks *Blocks) {
	t := p.everyone()
	for held := 1; held < t.size; held *= 2 {
		more := min(held, t.size-held)
		for i := range more {
			p.send(t.next(-held), out.plus(blocks.At(t.next(i))), blocks.Len(t.next(i)))
		}
		for i := held; i < held+more; i++ {
			p.recv(t.next(held), out.plus(blocks.At(t.next(i))), blocks.Len(t.next(i)))
		}
		p.wait()
	}
}

// allGatherPacked lets short blocks share messages, which saves more than it
// costs to copy them to their places.
func (p *Plan) allGatherPacked(blocks *Blocks, width int) {
	packed, all := Uneven(blocks.starts), p.reserve(blocks.total)
	p.copy(all.plus(packed.Start(p.rank)), out.plus(blocks.At(p.rank)), packed.Len(p.rank))
	p.allGather(&packed, all, width)
	for rank := range p.size {
		if rank != p.rank {
			p.copy(out.plus(blocks.At(rank)), all.plus(packed.Start(rank)), packed.Len(rank))
		}
	}
	p.wait()
}
