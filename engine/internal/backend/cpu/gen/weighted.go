package main

const weightedSignature = "dst, rows, weights []float32, stride int"

var weightedKernels = []kernel{
	{"sum", weightedSignature, func(f *function) { f.weightedSum(false) }},
	{"sumPositive", weightedSignature, func(f *function) { f.weightedSum(true) }},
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
