package main

import "math"

// convolve walks the taps from the newest to the oldest.
func (f *function) convolve() {
	dst, x, history, weights := f.argument("dst"), f.argument("x"), f.argument("history"), f.argument("weights")
	past := f.argument("taps")
	f.emit(f.machine.offset(past, immediate(-1)))
	// stride returns a stride in bytes, and moves a pointer down by the past taps.
	stride := func(name string, rows register) register {
		bytes := f.inBytes(name)
		f.scope(func() {
			span := f.copyOf(bytes)
			f.emit(f.machine.multiplyBy(span, past))
			f.emit(f.machine.offset(rows, string(span)))
		})
		return bytes
	}
	historyStride, weightStride := stride("historyStride", history), stride("weightStride", weights)
	onePlusExp := f.prepareOnePlusExp()
	sum, bias := f.vector(), f.argument("bias")
	f.loop(f.arguments["len(dst)"], f.lanes, func() {
		f.scope(func() {
			input, older, weight := f.vector(), f.vector(), f.vector()
			slot, tap, done := f.copyOf(history), f.copyOf(weights), f.label()
			f.load(x, 0, input)
			f.load(tap, 0, weight)
			f.do(multiply, sum, input, weight)
			f.emit(f.machine.jumpIfZero(past, done))
			f.loop(string(past), 1, func() {
				f.emit(f.machine.reduce(slot, historyStride))
				f.emit(f.machine.reduce(tap, weightStride))
				f.load(slot, 0, older)
				f.load(tap, 0, weight)
				f.store(slot, 0, input)
				f.do(addProduct, sum, older, weight)
				f.do(duplicate, input, older)
			})
			f.emit(done + ":\n")
		})
		f.unlessZero("len(bias)", func() {
			term := f.vector()
			f.load(bias, 0, term)
			f.do(add, sum, sum, term)
		})
		f.unlessZero("activated", func() { f.do(divide, sum, sum, onePlusExp(f.vector(), sum)) })
		f.store(dst, 0, sum)
		f.advance(f.lanes, dst, x, history, weights, bias)
	})
}

// unlessZero runs body if an argument is not 0.
func (f *function) unlessZero(argument string, body func()) {
	skipped := f.label()
	f.scope(func() {
		f.emit(f.machine.jumpIfZero(f.argument(argument), skipped))
		body()
	})
	f.emit(skipped + ":\n")
}

// prepareOnePlusExp loads the constants, and returns what computes 1+exp(-x), using r, which may be x.
// exp(-x) is 2ⁿ·exp(-r), where r = x + n·ln 2 is small enough for a short series.
func (f *function) prepareOnePlusExp() func(r, x vector) vector {
	const ln2High = 0x1.62e4p-1 // its products with n are exact
	lowest, highest := f.constant(-88), f.constant(30)
	minusLog2E, high, low := f.constant(-math.Log2E), f.constant(ln2High), f.constant(math.Ln2-ln2High)
	one := f.constant(1)
	series := []vector{f.constant(1. / 720), f.constant(1. / 120), f.constant(1. / 24), f.constant(1. / 6), f.constant(1. / 2), one, one}
	return func(r, x vector) vector {
		n, spare := f.vector(), f.row(2)
		f.do(maximum, r, x, lowest)
		f.do(minimum, r, r, highest)
		f.do(multiply, n, r, minusLog2E)
		f.do(toInteger, n, n)
		f.do(toFloat, spare[0], n)
		f.do(addProduct, r, spare[0], high)
		f.do(addProduct, r, spare[0], low)
		sum := series[0]
		for i, coefficient := range series[1:] {
			next := spare[i%2]
			f.do(duplicate, next, coefficient)
			f.do(subtractProduct, next, sum, r)
			sum = next
		}
		f.do(toExponent, n, n)
		f.do(addIntegers, sum, sum, n)
		f.do(add, sum, sum, one)
		return sum
	}
}
