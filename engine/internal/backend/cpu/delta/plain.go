package delta

import "math"

var plainKernels = Kernels{
	Name:     "Go",
	lanes:    1,
	convolve: convolveGo,
	recur:    recurGo,
	dots:     dotsGo,
	read:     readGo,
	solve:    solveGo,
	write:    writeGo,
	prefetch: func([]float32, int) {},
}

// convolveGo convolves len(dst) channels of one token, and shifts it into the history.
func convolveGo(dst, x, history, weights []float32, historyStride, weightStride, taps int) {
	for c := range dst {
		input := x[c]
		sum := input * weights[(taps-1)*weightStride+c]
		for tap := taps - 2; tap >= 0; tap-- {
			slot := &history[tap*historyStride+c]
			input, *slot = *slot, input
			sum += input * weights[tap*weightStride+c]
		}
		dst[c] = sum / (1 + float32(math.Exp(float64(-sum))))
	}
}

// recurGo takes a panel through some tokens one by one, and replaces their
// values by their outputs.
func recurGo(to, from, keys, queries, values, gates []float32, blocks, tokens int) {
	for t := range tokens {
		decay, beta := gates[2*t], gates[2*t+1]
		value := rowOf(values, t)
		update := product(from, keys, t, blocks)
		for j, recalled := range update {
			update[j] = beta * (value[j] - decay*recalled)
		}
		for i := range blocks * blockSize {
			row := rowOf(to, i)
			row.setScaled(decay, rowOf(from, i))
			row.addScaled(element(keys, t, i), &update)
		}
		*value = product(to, queries, t, blocks)
		from = to
	}
}

// dotsGo fills the lower triangle of a matrix with the products of two chunks'
// vectors. The rest of the matrix is left undefined.
func dotsGo(products, a, b []float32, blocks int) {
	for t := range chunkSize {
		for s := range t + 1 {
			var sum float32
			for i := range blocks * blockSize {
				sum += element(a, t, i) * element(b, s, i)
			}
			products[t*chunkSize+s] = sum
		}
	}
}

// readGo multiplies a chunk's vectors by a panel.
func readGo(sums, panel, vectors []float32, blocks int) {
	for t := range chunkSize {
		*rowOf(sums, t) = product(panel, vectors, t, blocks)
	}
}

// solveGo finds a chunk's updates by forward substitution. It replaces the
// values by the outputs, and keySums by the updates as the chunk's end sees them.
func solveGo(values, keySums, querySums, factors []float32) {
	var updates [chunkSize]blockRow
	for t := range chunkSize {
		update, value := &updates[t], rowOf(values, t)
		update.setScaled(factors[betaAt+t], value)
		update.addScaled(factors[keyScaleAt+t], rowOf(keySums, t))
		for s := range t {
			update.addScaled(factors[recallAt+t*chunkSize+s], &updates[s])
		}
		value.setScaled(factors[queryScaleAt+t], rowOf(querySums, t))
		for s := range t + 1 {
			value.addScaled(factors[attendAt+t*chunkSize+s], &updates[s])
		}
		rowOf(keySums, t).setScaled(factors[carryAt+t], update)
	}
}

// writeGo decays a panel, and adds the outer products of a chunk's keys and updates.
func writeGo(to, from, keys, updates []float32, blocks int, decay float32) {
	for i := range blocks * blockSize {
		row := rowOf(to, i)
		row.setScaled(decay, rowOf(from, i))
		for t := range chunkSize {
			row.addScaled(element(keys, t, i), rowOf(updates, t))
		}
	}
}

// A blockRow is a row of a panel or of a tile.
type blockRow [blockSize]float32

func rowOf(rows []float32, i int) *blockRow { return (*blockRow)(rows[i*blockSize:]) }

func (r *blockRow) setScaled(scale float32, x *blockRow) {
	for j := range r {
		r[j] = scale * x[j]
	}
}

func (r *blockRow) addScaled(scale float32, x *blockRow) {
	for j := range r {
		r[j] += scale * x[j]
	}
}

// element returns one dimension of a token's vector.
func element(tiles []float32, token, i int) float32 {
	return tiles[i/blockSize*tileFloats+token*blockSize+i%blockSize]
}

// product multiplies a token's vector by a panel.
func product(panel, tiles []float32, token, blocks int) (sum blockRow) {
	for i := range blocks * blockSize {
		sum.addScaled(element(tiles, token, i), rowOf(panel, i))
	}
	return sum
}
