package schedule

// Scan combines count elements of width bytes from the In of ranks 0 to r into
// rank r's Out.
func (p *Plan) Scan(count, width int) {
	p.reset()
	p.scanFrom(0, in, count, width)
}

// ExclusiveScan is Scan of ranks 0 to r-1, and does not write rank 0's Out. In is
// apart from Out unless inPlace is set, on which ranks need not agree.
func (p *Plan) ExclusiveScan(count, width int, inPlace bool) {
	p.reset()
	// Each operand moves up by one rank, and then the ranks from 1 on scan them.
	shifted := out
	if p.rank < p.size-1 {
		p.send(p.rank+1, in, count)
		if inPlace && p.rank > 0 {
			shifted = p.reserve(count)
		}
	}
	if p.rank > 0 {
		p.recv(p.rank-1, shifted, count)
		p.wait()
		p.scanFrom(1, shifted, count, width)
	}
	p.wait()
}

// scanFrom scans the src of the ranks from first on.
func (p *Plan) scanFrom(first int, src Ref, count, width int) {
	n, bytes := p.size-first, count*width
	piece := max(segment, width)
	byChain := (n - 2 + ceilDiv(bytes, piece)) * (latency + min(bytes, piece))
	if n > 2 && (p.crowded || byChain < log2(n)*(latency+bytes)) {
		p.chainScan(first, src, count, fitting(segment, width))
	} else {
		p.doublingScan(first, src, count)
	}
}

// doublingScan takes the fewest rounds: each doubles the ranks that a sum covers.
func (p *Plan) doublingScan(first int, sum Ref, count int) {
	for distance := 1; first+distance < p.size; distance *= 2 {
		if p.rank+distance < p.size {
			p.send(p.rank+distance, sum, count)
		}
		if p.rank-distance >= first {
			p.fold(p.rank-distance, out, sum, count)
			sum = out
		}
		if p.rank > first {
			p.wait()
		}
	}
	if p.rank == first {
		p.copy(out, sum, count)
		p.wait()
	}
}

// chainScan takes the fewest bytes. A rank passes one segment on while it
// combines the next.
func (p *Plan) chainScan(first int, src Ref, count, atOnce int) {
	for at := 0; at == 0 || at < count; at += atOnce {
		n := min(atOnce, count-at)
		if p.rank == first {
			p.copy(out.plus(at), src.plus(at), n)
		} else {
			p.fold(p.rank-1, out.plus(at), src.plus(at), n)
		}
		p.wait()
		if p.rank < p.size-1 {
			p.send(p.rank+1, out.plus(at), n)
		}
	}
	p.wait()
}
