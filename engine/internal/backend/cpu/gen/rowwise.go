package main

var rowwiseKernels = []kernel{
	{"gelu", "x []float32", (*function).gelu},
	{"moments", "sums, x []float32, centre float32", (*function).moments},
	{"standardise", "dst, x, weights, bias []float32, mean, factor float32", (*function).standardise},
	{"weigh", "scores, state []float32, keys int", (*function).weighKeys},
	{"mix", "dst, weights, values, before, after []float32, keys int", (*function).mixValues},
}

// gelu is max(x, 0) - |x|·Φ(-|x|), with Abramowitz and Stegun's 7.1.28 for the tail:
// 2Φ(-a) is a polynomial to the power -16, within 3e-7.
func (f *function) gelu() {
	const root = 0.7071067811865476 // of a half
	zero, largest, half := f.constant(0), f.constant(12), f.constant(0.5)
	series, power := []vector{f.constant(1)}, 1.0
	for _, c := range []float64{0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638} {
		power *= root
		series = append([]vector{f.constant(float32(c * power))}, series...)
	}
	at, x, size, spare := f.argument("x"), f.vector(), f.vector(), f.row(2)
	f.loop(f.arguments["len(x)"], f.lanes, func() {
		f.load(at, 0, x)
		f.do(subtract, size, zero, x)
		f.do(maximum, size, size, x)
		f.do(minimum, size, largest, size)
		sum := series[0]
		for i, coefficient := range series[1:] {
			f.do(duplicate, spare[i%2], coefficient)
			f.do(addProduct, spare[i%2], sum, size)
			sum = spare[i%2]
		}
		for range 4 {
			f.do(multiply, sum, sum, sum)
		}
		f.do(divide, size, size, sum)
		f.do(maximum, x, zero, x)
		f.do(subtractProduct, x, size, half)
		f.store(at, 0, x)
		f.advance(f.lanes, at)
	})
}

// broadcast returns a vector of a float32 argument.
func (f *function) broadcast(name string) vector {
	v, factor := f.constant(1), f.vector()
	f.emit(f.machine.scalar(factor, f.arguments[name]))
	f.do(scale, v, v, factor)
	return v
}

func (f *function) moments() {
	at, centre, x, sums := f.argument("x"), f.broadcast("centre"), f.vector(), f.row(2)
	f.zero([][]vector{sums})
	f.loop(f.arguments["len(x)"], f.lanes, func() {
		f.load(at, 0, x)
		f.do(subtract, x, x, centre)
		f.do(add, sums[0], sums[0], x)
		f.do(addProduct, sums[1], x, x)
		f.advance(f.lanes, at)
	})
	f.store(f.argument("sums"), 0, sums...)
}

func (f *function) standardise() {
	dst, at, weights, bias := f.argument("dst"), f.argument("x"), f.argument("weights"), f.argument("bias")
	mean, factor, x, weight, sum := f.broadcast("mean"), f.broadcast("factor"), f.vector(), f.vector(), f.vector()
	f.loop(f.arguments["len(dst)"], f.lanes, func() {
		f.load(at, 0, x)
		f.load(weights, 0, weight)
		f.load(bias, 0, sum)
		f.do(subtract, x, x, mean)
		f.do(multiply, x, x, factor)
		f.do(addProduct, sum, x, weight)
		f.store(dst, 0, sum)
		f.advance(f.lanes, dst, at, weights, bias)
	})
}

// As in ../rowwise/attention.go.
const tileQueries, stripWidth, scoreStride = 16, 16, 32

// weighKeys has a query in each lane, so that no lanes need be summed.
func (f *function) weighKeys() {
	exp, scores, state := f.prepareExp(), f.argument("scores"), f.argument("state")
	largest, sum, x := f.vector(), f.vector(), f.vector()
	eachKey := func(body func(at register)) {
		f.scope(func() {
			at := f.copyOf(scores)
			f.loop(f.arguments["keys"], 1, func() {
				f.load(at, 0, x)
				body(at)
				f.advance(scoreStride, at)
			})
		})
	}
	f.loop(immediate(tileQueries), f.lanes, func() {
		f.load(state, 0, largest)
		eachKey(func(register) { f.do(maximum, largest, x, largest) })
		f.load(state, 0, x)
		f.store(state, 0, largest)
		f.do(subtract, x, x, largest)
		exp(x)
		f.store(state, 2*tileQueries, x)
		f.load(state, tileQueries, sum)
		f.do(multiply, sum, sum, x)
		eachKey(func(at register) {
			f.do(subtract, x, x, largest)
			exp(x)
			f.store(at, 0, x)
			f.do(add, sum, sum, x)
		})
		f.store(state, tileQueries, sum)
		f.advance(f.lanes, scores, state)
	})
}

// mixValues takes as many queries at a time as half the registers hold.
func (f *function) mixValues() {
	width := stripWidth / f.lanes
	queries := f.machine.vectors() / 2 / width
	dst, weights, before, after := f.argument("dst"), f.argument("weights"), f.argument("before"), f.argument("after")
	sums, values := f.tile(queries, width), f.row(width)
	f.loop(immediate(tileQueries), queries, func() {
		for q, row := range sums {
			f.load(dst, q*stripWidth, row...)
			f.scaleRow(scale, row, row, before.at(q))
		}
		f.scope(func() {
			weight, value := f.copyOf(weights), f.argument("values")
			f.loop(f.arguments["keys"], 1, func() {
				f.load(value, 0, values...)
				for q, row := range sums {
					f.scaleRow(addScaled, row, values, weight.at(q))
				}
				f.advance(scoreStride, weight)
				f.advance(stripWidth, value)
			})
		})
		for q, row := range sums {
			f.scaleRow(scale, row, row, after.at(q))
			f.store(dst, q*stripWidth, row...)
		}
		f.advance(queries*stripWidth, dst)
		f.advance(queries, weights, before, after)
	})
}
