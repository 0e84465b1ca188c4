package main

// As in ../layout.go.
const (
	blockSize  = 32
	chunkSize  = 8
	tileFloats = chunkSize * blockSize

	recallAt     = 0
	attendAt     = recallAt + chunkSize*chunkSize
	betaAt       = attendAt + chunkSize*chunkSize
	keyScaleAt   = betaAt + chunkSize
	queryScaleAt = keyScaleAt + chunkSize
	carryAt      = queryScaleAt + chunkSize
)

// prefetchAhead is how many floats ahead recur asks for the state: a panel of
// a head of 128, so that memory is busy while the panel before it is computed.
const prefetchAhead = 128 * blockSize

// Each kernel does what its twin in ../plain.go does.
var kernels = []struct {
	name, signature string
	emit            func(*function)
}{
	{"convolve", "dst, x, history, weights []float32, historyStride, weightStride, taps int", (*function).convolve},
	{"recur", "to, from, keys, queries, values, gates []float32, blocks, tokens int", (*function).recur},
	{"dots", "products, a, b []float32, blocks int", (*function).dots},
	{"read", "sums, panel, vectors []float32, blocks int", (*function).read},
	{"solve", "values, keySums, querySums, factors []float32", (*function).solve},
	{"write", "to, from, keys, updates []float32, blocks int, decay float32", (*function).write},
	{"prefetch", "rows []float32, stride int", (*function).prefetch},
}

// overColumns runs body for each register tile's width of a block, and moves pointers along.
func (f *function) overColumns(pointers []register, body func()) {
	f.loop(immediate(blockSize), f.width*f.lanes, func() {
		body()
		f.advance(f.width*f.lanes, pointers...)
	})
}

// overKeyDims runs body for each step dimensions of the keys. It moves pointers
// down panels, and along tiles.
func (f *function) overKeyDims(step int, panels, tiles []register, body func()) {
	f.loop(f.arguments["blocks"], 1, func() {
		f.loop(immediate(blockSize), step, func() {
			body()
			f.advance(step*blockSize, panels...)
			f.advance(step, tiles...)
		})
		f.advance(tileFloats-blockSize, tiles...)
	})
}

// recur makes one pass for each token, which also reads the new state with the
// next token's key. For the last token that is whatever follows in scratch, and
// the sum is dropped.
func (f *function) recur() {
	to, from, values := f.argument("to"), f.argument("from"), f.argument("values")
	f.overColumns([]register{to, from, values}, func() {
		recalled := f.tile(f.recurRows, f.width)
		f.zero(recalled)
		f.scope(func() {
			panel, keys, state := f.copyOf(from), f.argument("keys"), f.row(f.width)
			f.overKeyDims(f.recurRows, []register{panel}, []register{keys}, func() {
				for r := range recalled {
					f.load(panel, r*blockSize, state...)
					f.scaleRow(addScaled, recalled[r], state, keys.at(r))
				}
			})
		})
		source, gates, token := f.copyOf(from), f.argument("gates"), f.register("$0")
		f.loop(f.arguments["tokens"], 1, func() {
			ofToken := func(r register) register {
				f.emit(f.machine.offset(r, string(token)))
				return r
			}
			decay, update, output := f.vector(), f.row(f.width), f.tile(f.recurRows, f.width)
			f.emit(f.machine.scalar(decay, gates.at(0)))
			f.scope(func() { f.load(ofToken(f.copyOf(values)), 0, update...) })
			for i, sum := range f.sumRows(recalled) {
				f.do(subtractScaled, update[i], sum, decay)
			}
			f.scaleRow(scale, update, update, gates.at(1))
			f.zero(recalled)
			f.zero(output)
			f.scope(func() {
				panel, keys, queries := f.copyOf(to), ofToken(f.argument("keys")), ofToken(f.argument("queries"))
				state := f.row(f.width)
				f.overKeyDims(f.recurRows, []register{source, panel}, []register{keys, queries}, func() {
					for r := range recalled {
						f.prefetchFloats(source, prefetchAhead+r*blockSize, f.width*f.lanes)
						f.load(source, r*blockSize, state...)
						for _, v := range state {
							f.do(scale, v, v, decay)
						}
						f.scaleRow(addScaled, state, update, keys.at(r))
						f.store(panel, r*blockSize, state...)
						f.scaleRow(addScaled, output[r], state, queries.at(r))
						f.scaleRow(addScaled, recalled[r], state, keys.at(blockSize+r))
					}
				})
			})
			f.store(ofToken(f.copyOf(values)), 0, f.sumRows(output)...)
			f.emit(f.machine.move(source, string(to)))
			f.advance(2, gates)
			f.advance(blockSize, token)
		})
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

// dots takes two of a's vectors by four of b's at a time, from the diagonal down.
func (f *function) dots() {
	sums, left, right := f.tile(2, 4), f.row(2), f.vector()
	for first := 0; first < chunkSize; first += 4 {
		f.scope(func() {
			products, pair := f.argument("products"), f.argument("a")
			f.loop(immediate(chunkSize-first), 2, func() {
				a, b := f.copyOf(pair), f.argument("b")
				f.zero(sums)
				f.loop(f.arguments["blocks"], 1, func() {
					f.loop(immediate(blockSize), f.lanes, func() {
						for t, v := range left {
							f.load(a, (first+t)*blockSize, v)
						}
						for s := range 4 {
							f.load(b, (first+s)*blockSize, right)
							for t, v := range left {
								f.do(addProduct, sums[t][s], v, right)
							}
						}
						f.advance(f.lanes, a, b)
					})
					f.advance(tileFloats-blockSize, a, b)
				})
				for t, row := range sums {
					f.emit(f.machine.storeSums([4]vector(row), right, products.at((first+t)*chunkSize+first)))
				}
				f.advance(2*blockSize, pair)
				f.advance(2*chunkSize, products)
			})
		})
	}
}

func (f *function) read() {
	columnSums, columns := f.argument("sums"), f.argument("panel")
	f.overColumns([]register{columnSums, columns}, func() {
		sums, tokens := f.copyOf(columnSums), f.argument("vectors")
		f.loop(immediate(chunkSize), f.rows, func() {
			panel, vectors := f.copyOf(columns), f.copyOf(tokens)
			tile, state := f.tile(f.rows, f.width), f.row(f.width)
			f.zero(tile)
			const unroll = 2
			f.overKeyDims(unroll, []register{panel}, []register{vectors}, func() {
				for i := range unroll {
					f.load(panel, i*blockSize, state...)
					for t, row := range tile {
						f.scaleRow(addScaled, row, state, vectors.at(t*blockSize+i))
					}
				}
			})
			for t, row := range tile {
				f.store(sums, t*blockSize, row...)
			}
			f.advance(f.rows*blockSize, sums, tokens)
		})
	})
}

// solve keeps a chunk's updates in registers, for as many columns as fit.
func (f *function) solve() {
	values, keySums, querySums, factors := f.argument("values"), f.argument("keySums"), f.argument("querySums"), f.argument("factors")
	width := f.machine.vectors() / 16
	updates, x := f.tile(chunkSize, width), f.row(width)
	f.loop(immediate(blockSize), width*f.lanes, func() {
		for t, update := range updates {
			f.load(values, t*blockSize, x...)
			f.scaleRow(scale, update, x, factors.at(betaAt+t))
			f.load(keySums, t*blockSize, x...)
			f.scaleRow(addScaled, update, x, factors.at(keyScaleAt+t))
		}
		for s := range chunkSize {
			for t := s + 1; t < chunkSize; t++ {
				f.scaleRow(addScaled, updates[t], updates[s], factors.at(recallAt+t*chunkSize+s))
			}
		}
		for t, update := range updates {
			f.load(querySums, t*blockSize, x...)
			f.scaleRow(scale, x, x, factors.at(queryScaleAt+t))
			for s := range t + 1 {
				f.scaleRow(addScaled, x, updates[s], factors.at(attendAt+t*chunkSize+s))
			}
			f.store(values, t*blockSize, x...)
			f.scaleRow(scale, x, update, factors.at(carryAt+t))
			f.store(keySums, t*blockSize, x...)
		}
		f.advance(width*f.lanes, values, keySums, querySums)
	})
}

func (f *function) write() {
	toColumns, fromColumns, updates := f.argument("to"), f.argument("from"), f.argument("updates")
	decay := f.vector()
	f.emit(f.machine.scalar(decay, f.arguments["decay"]))
	f.overColumns([]register{toColumns, fromColumns, updates}, func() {
		to, from, keys := f.copyOf(toColumns), f.copyOf(fromColumns), f.argument("keys")
		tile, update := f.tile(f.rows, f.width), f.row(f.width)
		f.overKeyDims(f.rows, []register{to, from}, []register{keys}, func() {
			for i, row := range tile {
				f.load(from, i*blockSize, row...)
				for _, v := range row {
					f.do(scale, v, v, decay)
				}
			}
			for t := range chunkSize {
				f.load(updates, t*blockSize, update...)
				for i, row := range tile {
					f.scaleRow(addScaled, row, update, keys.at(t*blockSize+i))
				}
			}
			for i, row := range tile {
				f.store(to, i*blockSize, row...)
			}
		})
	})
}

func (f *function) prefetch() {
	row, stride := f.argument("rows"), f.argument("stride")
	f.emit(f.machine.multiplyBy(stride, f.register("$4")))
	f.loop(immediate(chunkSize), 1, func() {
		f.prefetchFloats(row, 0, blockSize)
		f.emit(f.machine.offset(row, string(stride)))
	})
}

func (f *function) prefetchFloats(from register, offset, n int) {
	const cacheLine = 16
	for i := 0; i < n; i += cacheLine {
		f.emit(f.machine.prefetch(from.at(offset + i)))
	}
}
