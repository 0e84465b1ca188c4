package delta

// advanceChunked takes a whole chunk in the WY form. With S the state before
// the chunk, and d(s,t) the decay from just after token s to just after token
// t, the updates and the outputs are
//
//	uₜ = βₜ·(vₜ − d(-1,t)·Sᵀkₜ − Σ d(s,t)·(kₜ·kₛ)·uₛ)   over s < t
//	oₜ = d(-1,t)·Sᵀqₜ + Σ d(s,t)·(qₜ·kₛ)·uₛ            over s ≤ t
//
// and the state becomes d(-1,last)·S + Σ kₛ ⊗ d(s,last)·uₛ. So the state takes
// part in three matrix products, and is decayed and stored once for the chunk.
// What tokens do to each other costs more as a chunk grows, so chunks are short.
func (k *Kernels) advanceChunked(to, from []float32, c *chunk, h *Head, first int) {
	outputs := h.Out.Data != nil
	k.dots(c.factors[recallAt:], c.keys, c.keys, c.keyBlocks)
	if outputs {
		k.dots(c.factors[attendAt:], c.queries, c.keys, c.keyBlocks)
	} else {
		clear(c.factors[attendAt:betaAt])
	}
	decay := c.applyGates()
	for i := range c.valueBlocks {
		// The next chunk's rows are too far apart for the processor to foresee.
		// A few at a time arrive during the products.
		prefetch := func(rows Rows, token int) {
			if at := token*rows.Stride + i*blockSize; at < len(rows.Data) {
				k.prefetch(rows.Data[at:], rows.Stride)
			}
		}
		panel := c.panel(from, i)
		prefetch(h.K, first+chunkSize)
		k.read(c.keySums, panel, c.keys, c.keyBlocks)
		if outputs {
			prefetch(h.Q, first+chunkSize)
			k.read(c.querySums, panel, c.queries, c.keyBlocks)
		}
		prefetch(h.Out, first)
		k.solve(c.valueTile(i), c.keySums, c.querySums, c.factors)
		prefetch(h.V, first+chunkSize)
		k.write(c.panel(to, i), panel, c.keys, c.keySums, c.keyBlocks, decay)
	}
}

// applyGates turns the dot products into solve's factors, and returns the decay
// over the chunk. It only multiplies decays: their quotients would overflow.
func (c *chunk) applyGates() float32 {
	f := (*[factorFloats]float32)(c.factors)
	var since [chunkSize]float32 // d(s,t)
	total := float32(1)
	for t := range chunkSize {
		decay, beta := c.gates[2*t], c.gates[2*t+1]
		for s := range t {
			since[s] = flush(since[s] * decay)
			f[recallAt+t*chunkSize+s] *= -beta * since[s]
			f[attendAt+t*chunkSize+s] *= since[s]
		}
		since[t] = 1
		total = flush(total * decay)
		f[betaAt+t] = beta
		f[keyScaleAt+t] = -beta * total
		f[queryScaleAt+t] = total
	}
	copy(f[carryAt:], since[:])
	return total
}
