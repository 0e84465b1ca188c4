package main

const weightedSignature = "dst, rows, weights []float32, stride int"

var weightedKernels = []kernel{
	{"sum", weightedSignature, func(f *function) { f.weightedSum(false) }},
	{"sumPositive", weightedSignature, func(f *function) { f.weightedSum(true) }},
	{"gate", "dst, x, gates []float32", (*function).gate},
	{"addMultiple", "dst, x []float32, factor float32", (*function).addMultiple},
}

func (f *function) weightedSum(onlyPositive bool) {
	const columns = 16
	dst, first, stride := f.argument("dst"), f.argument("rows"), f.argument("stride")
	f.emit(f.machine.multiplyBy(stride, f.register("$4")))
	sums, terms, zero := f.row(columns/f.lanes), f.row(columns/f.lanes), f.constant(0)
	f.loop(f.arguments["len(dst)"], columns, func() {
		row, weight := f.copyOf(first), f.argument("weights")
		f.zero([][]vector{sums})
		f.loop(f.arguments["len(weights)"], 1, func() {
			f.load(row, 0, terms...)
			for i := 0; onlyPositive && i < len(terms); i++ {
				f.do(maximum, terms[i], terms[i], zero)
			}
			f.scaleRow(addScaled, sums, terms, weight.at(0))
			f.advance(1, weight)
			f.emit(f.machine.offset(row, string(stride)))
		})
		f.store(dst, 0, sums...)
		f.advance(columns, dst, first)
	})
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
	dst, x, sum, term, factor := f.argument("dst"), f.argument("x"), f.vector(), f.vector(), f.vector()
	f.emit(f.machine.scalar(factor, f.arguments["factor"]))
	f.loop(f.arguments["len(dst)"], f.lanes, func() {
		f.load(dst, 0, sum)
		f.load(x, 0, term)
		f.do(addScaled, sum, term, factor)
		f.store(dst, 0, sum)
		f.advance(f.lanes, dst, x)
	})
}
