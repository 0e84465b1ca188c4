package main

var blendKernels = []kernel{
	{"gate", "dst, x, gates []float32", (*function).gate},
	{"addMultiple", "dst, x []float32, factor float32", (*function).addMultiple},
	{"addPositive", "dst, x []float32", (*function).addPositive},
}

func (f *function) gate() {
	dst, x, gates := f.argument("dst"), f.argument("x"), f.argument("gates")
	onePlusExp, v := f.prepareOnePlusExp(), f.vector()
	f.loop(f.arguments["len(dst)"], f.lanes, func() {
		f.load(gates, 0, v)
		divisor := onePlusExp(v, v)
		f.load(x, 0, v)
		f.do(divide, v, v, divisor)
		f.store(dst, 0, v)
		f.advance(f.lanes, dst, x, gates)
	})
}

func (f *function) addMultiple() {
	factor := f.vector()
	f.emit(f.machine.scalar(factor, f.arguments["factor"]))
	f.addEach(func(sum, x vector) { f.do(addScaled, sum, x, factor) })
}

func (f *function) addPositive() {
	zero := f.constant(0)
	f.addEach(func(sum, x vector) {
		f.do(maximum, x, x, zero)
		f.do(add, sum, sum, x)
	})
}

func (f *function) addEach(addTerm func(sum, x vector)) {
	dst, x, sum, term := f.argument("dst"), f.argument("x"), f.vector(), f.vector()
	f.loop(f.arguments["len(dst)"], f.lanes, func() {
		f.load(dst, 0, sum)
		f.load(x, 0, term)
		addTerm(sum, term)
		f.store(dst, 0, sum)
		f.advance(f.lanes, dst, x)
	})
}
