package main

// As in ../delta/layout.go.
const blockSize = 32

// prefetchAhead is how many floats ahead recur asks for the state: a panel of
// a head of 128, so that memory is busy while the panel before it is computed.
// The first pass asks for half of each row, and the second for the rest.
const prefetchAhead = 128 * blockSize

var deltaKernels = []kernel{
	{"convolve", "dst, x, history, weights, bias []float32, historyStride, weightStride, taps, activated int", (*function).convolve},
	{"recur", "to, from, keys, queries, values, gates []float32, keyDim, stride, tokens int, factor float32", (*function).recur},
	{"scan", "to, from, keys, values, results, factors []float32, rows, keyStride, stride, tokens int", (*function).scan},
}

// recur makes one pass over the panel for the factor, and one for each token. Each
// also reads the new panel with the next token's key, and in the same order. After
// the last token that is whatever follows in scratch, and the sum is dropped.
func (f *function) recur() {
	keys, queries, values, gates := f.argument("keys"), f.argument("queries"), f.argument("values"), f.argument("gates")
	stride := f.inBytes("stride")
	width := blockSize / f.lanes
	recalled := f.tile(f.recurRows, width)
	f.scope(func() { f.rescale(recalled, keys) })
	wanted := f.argument("from")
	f.advance(prefetchAhead+blockSize/2, wanted)
	f.loop(f.arguments["tokens"], 1, func() {
		update, output := f.row(width), f.tile(f.recurRows, width)
		f.load(values, 0, update...)
		f.scaleRow(subtractScaled, update, f.sumRows(recalled), gates.at(0))
		f.scaleRow(scale, update, update, gates.at(1))
		f.scope(func() {
			nextKeys := f.copyOf(keys)
			f.emit(f.machine.offset(nextKeys, string(stride)))
			f.write(update, output, recalled, f.copyOf(keys), f.copyOf(queries), nextKeys, wanted)
		})
		f.emit(f.machine.move(wanted, f.arguments["to"])) // so later passes ask for what they have
		f.scaleRow(scale, output[0], f.sumRows(output), gates.at(0))
		f.store(values, 0, output[0]...)
		for _, r := range []register{keys, queries, values, gates} {
			f.emit(f.machine.offset(r, string(stride)))
		}
	})
}

// rescale moves the panel to its place, times the factor, and reads it with the first key.
func (f *function) rescale(recalled [][]vector, keys register) {
	to, from, key := f.argument("to"), f.argument("from"), f.copyOf(keys)
	factor, state := f.vector(), f.row(len(recalled[0]))
	f.emit(f.machine.scalar(factor, f.arguments["factor"]))
	f.zero(recalled)
	f.loop(f.arguments["keyDim"], f.recurRows, func() {
		for r, sums := range recalled {
			f.emit(f.machine.prefetch(from.at(prefetchAhead + r*blockSize)))
			f.load(from, r*blockSize, state...)
			for _, v := range state {
				f.do(scale, v, v, factor)
			}
			f.store(to, r*blockSize, state...)
			f.scaleRow(addScaled, sums, state, key.at(r))
		}
		f.advance(f.recurRows*blockSize, to, from)
		f.advance(f.recurRows, key)
	})
}

// write adds the outer product of a key and an update to the panel, and reads the
// result with the query and with the next key.
func (f *function) write(update []vector, output, recalled [][]vector, keys, queries, nextKeys, wanted register) {
	const unroll = 2
	panel := f.argument("to")
	key, query, nextKey := f.vector(), f.vector(), f.vector()
	state := f.row(min(len(update), 4, f.machine.vectors()-f.usedVectors))
	f.zero(output)
	f.zero(recalled)
	f.loop(f.arguments["keyDim"], unroll, func() {
		for r := range unroll {
			f.emit(f.machine.prefetch(wanted.at(r * blockSize)))
			f.emit(f.machine.scalar(key, keys.at(r)))
			f.emit(f.machine.scalar(query, queries.at(r)))
			f.emit(f.machine.scalar(nextKey, nextKeys.at(r)))
			for first := 0; first < len(update); first += len(state) {
				at := r*blockSize + first*f.lanes
				f.load(panel, at, state...)
				for i, v := range state {
					f.do(addScaled, v, update[first+i], key)
				}
				f.store(panel, at, state...)
				for i, v := range state {
					f.do(addScaled, output[r%f.recurRows][first+i], v, query)
					f.do(addScaled, recalled[r%f.recurRows][first+i], v, nextKey)
				}
			}
		}
		f.advance(unroll*blockSize, panel, wanted)
		f.advance(unroll, keys, queries, nextKeys)
	})
}

// sumRows adds a tile's rows into its first.
func (f *function) sumRows(tile [][]vector) []vector {
	for _, row := range tile[1:] {
		for i, v := range row {
			f.do(add, tile[0][i], tile[0][i], v)
		}
	}
	return tile[0]
}
