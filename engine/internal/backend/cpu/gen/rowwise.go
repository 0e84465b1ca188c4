package main

var rowwiseKernels = []kernel{
	{"gelu", "x []float32", (*function).gelu},
	{"moments", "sums, x []float32, centre float32", (*function).moments},
	{"standardise", "dst, x, weights, bias []float32, mean, factor float32", (*function).standardise},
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

func init() { packages["rowwise"] = rowwiseKernels }
