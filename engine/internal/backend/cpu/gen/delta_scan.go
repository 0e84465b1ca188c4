package main

// As in ../delta/scan.go.
const scanRows = 8

// scan keeps a tile of the panel in registers while all the tokens pass. A result
// adds its rows in their order, whatever the tile's shape.
func (f *function) scan() {
	keyStride, stride := f.inBytes("keyStride"), f.inBytes("stride")
	f.scope(func() { f.startTokens(stride) })
	rows, width := scanRows, 2
	if f.lanes < 16 {
		rows, width = scanRows/2, blockSize/2/f.lanes
	}
	to, from, keys, queries := f.argument("to"), f.argument("from"), f.argument("keys"), f.inBytes("rows")
	f.emit(f.machine.offset(queries, string(keys)))
	f.loop(f.arguments["rows"], rows, func() {
		for at := 0; at < rows*blockSize; at += 16 {
			f.emit(f.machine.prefetch(from.at(prefetchAhead + at)))
		}
		tile := f.tile(rows, width)
		for column := 0; column < blockSize; column += width * f.lanes {
			for r, row := range tile {
				f.load(from, r*blockSize+column, row...)
			}
			f.scope(func() { f.passTokens(tile, column, f.copyOf(keys), f.copyOf(queries), keyStride, stride) })
			for r, row := range tile {
				f.store(to, r*blockSize+column, row...)
			}
		}
		f.advance(rows*blockSize, to, from)
		f.advance(rows, keys, queries)
	})
}

// inBytes returns an argument that counts floats.
func (f *function) inBytes(name string) register {
	bytes := f.argument(name)
	f.scope(func() { f.emit(f.machine.multiplyBy(bytes, f.register("$4"))) })
	return bytes
}

// startTokens sets the results to the values times their skip, and multiplies the values by their step.
func (f *function) startTokens(stride register) {
	values, results, factors := f.argument("values"), f.argument("results"), f.argument("factors")
	f.loop(f.arguments["tokens"], 1, func() {
		value, result := f.row(blockSize/f.lanes), f.row(blockSize/f.lanes)
		f.load(values, 0, value...)
		f.scaleRow(scale, result, value, factors.at(2))
		f.scaleRow(scale, value, value, factors.at(1))
		f.store(results, 0, result...)
		f.store(values, 0, value...)
		for _, r := range []register{values, results, factors} {
			f.emit(f.machine.offset(r, string(stride)))
		}
	})
}

func (f *function) passTokens(tile [][]vector, column int, keys, queries, keyStride, stride register) {
	values, results, factors := f.argument("values"), f.argument("results"), f.argument("factors")
	f.loop(f.arguments["tokens"], 1, func() {
		value, result, decay := f.row(len(tile[0])), f.row(len(tile[0])), f.vector()
		f.load(values, column, value...)
		f.load(results, column, result...)
		f.emit(f.machine.scalar(decay, factors.at(0)))
		for r, row := range tile {
			for _, v := range row {
				f.do(scale, v, v, decay)
			}
			f.scaleRow(addScaled, row, value, keys.at(r))
			f.scaleRow(addScaled, result, row, queries.at(r))
		}
		f.store(results, column, result...)
		for _, r := range []register{values, results, factors} {
			f.emit(f.machine.offset(r, string(stride)))
		}
		f.emit(f.machine.offset(keys, string(keyStride)))
		f.emit(f.machine.offset(queries, string(keyStride)))
	})
}
