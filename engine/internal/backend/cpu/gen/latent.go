package main

import "math"

// As in ../latent.
const (
	chunkRows    = 128
	groupQueries = 32
	scoredRows   = 8
	mixedQueries = 4
	stripDims    = 64
	scoreUnroll  = 4
	mixUnroll    = 2
	largestInt   = 32000
	largestSum   = 65000
)

const (
	scoreSignature = "scores, keys, queries, keyScales, queryScales, fetch []float32, keyStride, sharedWords, keyOnlyWords, fetchStep int"
	weighSignature = "scores, valueScales, running []float32, rows int"
	mixSignature   = "sums, weights, values, running, fetch []float32, sumStride, valueStride, steps, queries, fetchStep int"
)

var latentKernels = []kernel{
	{"scoreFloats", scoreSignature, func(f *function) { words{f, false}.score(groupQueries) }},
	{"scoreFewFloats", scoreSignature, func(f *function) { words{f, false}.score(groupQueries / 2) }},
	{"scorePairs", scoreSignature, func(f *function) { words{f, true}.score(groupQueries) }},
	{"scoreFewPairs", scoreSignature, func(f *function) { words{f, true}.score(groupQueries / 2) }},
	{"weighFloats", weighSignature, func(f *function) { words{f, false}.weigh() }},
	{"weighPairs", weighSignature, func(f *function) { words{f, true}.weigh() }},
	{"mixFloats", mixSignature, func(f *function) { words{f, false}.mix() }},
	{"mixPairs", mixSignature, func(f *function) { words{f, true}.mix() }},
	{"pairRows", "dst, rows []float32, stride, pairs int", (*function).pairRows},
	{"widen", "dst, quants, multipliers []float32, blocks int", (*function).widen},
}

// words writes a kernel whose operands are floats, or pairs of 16-bit integers.
type words struct {
	*function
	pairs bool
}

// A product is a tile of sums, by row and then column. Each may take several vectors.
type product [][][]vector

func (w words) newProduct(rows, width int) product {
	each := 1
	if w.pairs {
		each = w.machine.sumVectors()
	}
	p := make(product, rows)
	for i := range p {
		p[i] = w.tile(width, each)
		w.zero(p[i])
	}
	return p
}

// multiply adds to each row of a product a word of its own, times a row of vectors.
func (w words) multiply(p product, wordOf func(row int) string, from register, offset int) {
	w.scope(func() {
		operands, word, spare := w.row(len(p[0])), w.vector(), w.vector()
		w.load(from, offset, operands...)
		for r, sums := range p {
			if w.pairs {
				w.emit(w.machine.everyPair(word, wordOf(r)))
			} else {
				w.emit(w.machine.scalar(word, wordOf(r)))
			}
			for i, sum := range sums {
				if w.pairs {
					w.emit(w.machine.addPairs(sum, operands[i], word, spare))
				} else {
					w.do(addScaled, sum[0], operands[i], word)
				}
			}
		}
	})
}

// floats returns a row of a finished product.
func (w words) floats(sums [][]vector) (row []vector) {
	for _, sum := range sums {
		if w.pairs {
			w.emit(w.machine.fold(sum))
			w.do(toFloat, sum[0], sum[0])
		}
		row = append(row, sum[0])
	}
	return row
}

// fetcher returns what prefetches a line, and steps on.
func (f *function) fetcher() func() {
	fetch, step := f.argument("fetch"), f.argument("fetchStep")
	return func() {
		f.emit(f.machine.prefetch(fetch.at(0)))
		f.emit(f.machine.offset(fetch, string(step)))
	}
}

// score takes as many passes as the registers call for. Only the first prefetches.
func (w words) score(queries int) {
	rows, width := scoredRows/2, min(2, queries/w.lanes)
	if w.lanes == 16 {
		rows = scoredRows
	}
	for first := 0; first < scoredRows; first += rows {
		for query := 0; query < queries; query += width * w.lanes {
			w.scope(func() { w.scorePass(first, rows, query, width) })
		}
	}
}

func (w words) scorePass(first, rows, query, width int) {
	fetch := func() {}
	if first+query == 0 {
		fetch = w.fetcher()
	}
	keys, queries := []register{w.argument("keys")}, w.argument("queries")
	for range rows - 1 {
		keys = append(keys, w.copyOf(keys[0]))
	}
	w.scope(func() {
		stride := w.argument("keyStride")
		for r, key := range keys {
			for range first + r {
				w.emit(w.machine.offset(key, string(stride)))
			}
		}
	})
	done := w.label()
	for part, count := range []string{"sharedWords", "keyOnlyWords"} {
		w.scope(func() { w.emit(w.machine.jumpIfZero(w.argument(count), done)) })
		w.scope(func() {
			p := w.newProduct(rows, width)
			w.loop(w.arguments[count], scoreUnroll, func() {
				fetch()
				for k := range scoreUnroll {
					w.multiply(p, func(r int) string { return keys[r].at(k) }, queries, k*groupQueries+query)
				}
				w.advance(scoreUnroll, keys...)
				w.advance(scoreUnroll*groupQueries, queries)
			})
			w.addScores(p, part, first, query)
		})
	}
	w.emit(done + ":\n")
}

// addScores scales the product of one part of the vectors. That of the first part sets the scores.
func (w words) addScores(p product, part, first, query int) {
	factors, before := w.row(len(p[0])), w.vector()
	w.scope(func() { w.load(w.argument("queryScales"), part*groupQueries+query, factors...) })
	rows := make([][]vector, len(p))
	w.scope(func() {
		keyScales := w.argument("keyScales")
		for r, sums := range p {
			rows[r] = w.floats(sums)
			w.scaleRow(scale, rows[r], rows[r], keyScales.at(part*chunkRows+first+r))
		}
	})
	scores := w.argument("scores")
	for r, row := range rows {
		for i, v := range row {
			at := (first+r)*groupQueries + query + i*w.lanes
			w.do(multiply, v, v, factors[i])
			if part > 0 {
				w.load(scores, at, before)
				w.do(add, v, v, before)
			}
			w.store(scores, at, v)
		}
	}
}

// The rows of the running numbers.
const (
	largestRow = iota * groupQueries
	totalRow
	keepRow
	gainRow
)

func (w words) weigh() {
	running := w.argument("running")
	largest, total, sum, heaviest := w.vector(), w.vector(), w.vector(), w.vector()
	eachRow := func(step int, body func(scores register)) {
		w.scope(func() {
			scores := w.argument("scores")
			w.loop(w.arguments["rows"], step, func() {
				body(scores)
				w.advance(step*groupQueries, scores)
			})
		})
	}
	w.load(running, largestRow, largest)
	eachRow(1, func(scores register) {
		w.load(scores, 0, sum)
		w.do(maximum, largest, sum, largest)
	})
	w.scope(func() {
		exp, x, valueScales := w.prepareExp(), w.vector(), w.argument("valueScales")
		w.load(running, largestRow, x)
		w.store(running, largestRow, largest)
		w.do(subtract, x, x, largest)
		exp(x)
		w.store(running, keepRow, x)
		w.load(running, totalRow, total)
		w.do(multiply, total, total, x)
		w.zero([][]vector{{sum, heaviest}})
		eachRow(1, func(scores register) {
			w.load(scores, 0, x)
			w.do(subtract, x, x, largest)
			exp(x)
			w.do(add, total, total, x)
			if w.pairs {
				w.scaleRow(scale, []vector{x}, []vector{x}, valueScales.at(0))
				w.advance(1, valueScales)
				w.do(add, sum, sum, x)
				w.do(maximum, heaviest, heaviest, x)
			}
			w.store(scores, 0, x)
		})
		w.store(running, totalRow, total)
	})
	if !w.pairs {
		return
	}
	gain, factor, low, high := sum, heaviest, largest, total
	w.do(multiply, sum, sum, w.constant(1.0/largestSum))
	w.do(multiply, heaviest, heaviest, w.constant(1.0/largestInt))
	w.do(maximum, gain, sum, heaviest)
	w.do(maximum, gain, gain, w.constant(1e-30))
	w.store(running, gainRow, gain)
	w.do(divide, factor, w.constant(1), gain)
	rounded := w.argument("scores")
	eachRow(2, func(scores register) {
		for i, v := range []vector{low, high} {
			w.load(scores, i*groupQueries, v)
			w.do(multiply, v, v, factor)
			w.do(toInteger, v, v)
		}
		w.do(toHighHalf, high, high)
		w.do(or, low, low, high)
		w.store(rounded, 0, low)
		w.advance(groupQueries, rounded)
	})
}

// prepareExp loads the constants, and returns what replaces x, which is at most 0, by exp(x).
// That is 2ⁿ·2ʳ, where r is small enough for a short series. Below 2⁻¹²⁶ it gives 0, and it keeps a NaN.
func (f *function) prepareExp() func(x vector) {
	log2E, lowest, one := f.constant(math.Log2E), f.constant(-88), f.constant(1)
	series, term := []vector{one}, 1.0
	for power := 1.0; power <= 6; power++ {
		term *= math.Ln2 / power
		series = append([]vector{f.constant(float32(term))}, series...)
	}
	return func(x vector) {
		f.scope(func() {
			n, sum := f.vector(), f.vector()
			f.do(maximum, x, lowest, x)
			f.do(multiply, x, x, log2E)
			f.do(toInteger, n, x)
			f.do(toFloat, sum, n)
			f.do(subtract, x, x, sum)
			before := series[0]
			for _, coefficient := range series[1:] {
				f.do(multiply, sum, before, x)
				f.do(add, sum, sum, coefficient)
				before = sum
			}
			f.do(toExponent, n, n)
			f.do(addIntegers, n, n, one)
			f.do(multiply, x, sum, n)
		})
	}
}

// mix takes as many passes over a strip as the registers call for. Only the first prefetches.
func (w words) mix() {
	width := 2
	if w.lanes == 16 {
		width = 4
	}
	for dim := 0; dim < stripDims; dim += width * w.lanes {
		w.scope(func() {
			fetch := func() {}
			if dim == 0 {
				fetch = w.fetcher()
			}
			w.mixPass(dim, width, fetch)
		})
	}
}

func (w words) mixPass(dim, width int, fetch func()) {
	sums, firstWeights, running := w.argument("sums"), w.argument("weights"), w.argument("running")
	sumStride, valueStride := w.argument("sumStride"), w.argument("valueStride")
	w.loop(w.arguments["queries"], mixedQueries, func() {
		p, weights, values := w.newProduct(mixedQueries, width), w.copyOf(firstWeights), w.argument("values")
		w.loop(w.arguments["steps"], mixUnroll, func() {
			fetch()
			for k := range mixUnroll {
				w.multiply(p, func(q int) string { return weights.at(k*groupQueries + q) }, values, dim)
				w.emit(w.machine.offset(values, string(valueStride)))
			}
			w.advance(mixUnroll*groupQueries, weights)
		})
		before := w.row(width)
		for q := range p {
			row := w.floats(p[q])
			if w.pairs {
				w.scaleRow(scale, row, row, running.at(gainRow+q))
			}
			w.load(sums, dim, before...)
			w.scaleRow(addScaled, row, before, running.at(keepRow+q))
			w.store(sums, dim, row...)
			w.emit(w.machine.offset(sums, string(sumStride)))
		}
		w.advance(mixedQueries, firstWeights, running)
	})
}

func (f *function) pairRows() {
	dst, first, stride := f.argument("dst"), f.argument("rows"), f.argument("stride")
	second, low, high := f.copyOf(first), f.vector(), f.vector()
	f.emit(f.machine.offset(second, string(stride)))
	f.emit(f.machine.offset(stride, string(stride)))
	f.loop(f.arguments["pairs"], 1, func() {
		for dim := 0; dim < stripDims; dim += f.lanes {
			f.emit(f.machine.loadUnsignedHalves(low, first.at(dim/2)))
			f.emit(f.machine.loadUnsignedHalves(high, second.at(dim/2)))
			f.do(toHighHalf, high, high)
			f.do(or, low, low, high)
			f.store(dst, dim, low)
		}
		f.advance(stripDims, dst)
		f.emit(f.machine.offset(first, string(stride)))
		f.emit(f.machine.offset(second, string(stride)))
	})
}

func (f *function) widen() {
	const blockWords = 32 / 2
	dst, quants, multipliers := f.argument("dst"), f.argument("quants"), f.argument("multipliers")
	multiplier, v := f.vector(), f.vector()
	f.loop(f.arguments["blocks"], 1, func() {
		f.emit(f.machine.everyHalf(multiplier, multipliers.at(0)))
		for word := 0; word < blockWords; word += f.lanes {
			f.emit(f.machine.loadSignedBytes(v, quants.at(word/2)))
			f.do(multiplyHalves, v, v, multiplier)
			f.store(dst, word, v)
		}
		f.advance(blockWords, dst)
		f.advance(blockWords/2, quants)
		f.emit(f.machine.offset(multipliers, immediate(2)))
	})
}
