package collectives_test

import (
	"bytes"
	"math/rand/v2"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// kind is an element type, with arithmetic that owes nothing to the library's.
type kind struct {
	elem.Type
	ops     []ranks.Op
	view    func(b []byte) ranks.View
	draw    func(b []byte, random *rand.Rand, op ranks.Op, rank int)
	combine func(sum, b []byte, op ranks.Op)
	divide  func(sum []byte, n int) // if Mean applies
}

var (
	arithmetic = []ranks.Op{ranks.Sum, ranks.Product, ranks.Min, ranks.Max}
	everyOp    = append([]ranks.Op{ranks.And, ranks.Or, ranks.Xor}, arithmetic...)

	kinds = []kind{
		integers[int8](), integers[int16](), integers[int32](), integers[int64](),
		integers[uint8](), integers[uint16](), integers[uint32](), integers[uint64](),
		floats(ranks.NewFloat16, ranks.Float16.Float32),
		floats(ranks.NewBFloat16, ranks.BFloat16.Float32),
		floats(cast[float32, float32], cast[float32, float32]),
		floats(cast[float32, float64], cast[float64, float32]),
	}
)

// unusualKinds have the operations that are more than a kernel on a link's memory.
func unusualKinds() (list []kind) {
	for _, k := range kinds {
		if k.divide != nil {
			k.ops = []ranks.Op{ranks.Mean}
			list = append(list, k)
		}
	}
	type place = ranks.Located[int64]
	return append(list,
		newKind([]ranks.Op{ranks.Sum}, func(random *rand.Rand, _ ranks.Op, _ int) complex128 {
			return complex(float64(random.IntN(99)), float64(random.IntN(99)))
		}, func(a, b complex128, _ ranks.Op) complex128 { return a + b }),
		newKind([]ranks.Op{chain}, func(random *rand.Rand, _ ranks.Op, _ int) triangle {
			return triangle{random.Uint32() | 1, random.Uint32(), random.Uint32() | 1}
		}, func(a, b triangle, _ ranks.Op) triangle { return a.times(b) }),
		newKind([]ranks.Op{ranks.MinLoc}, func(random *rand.Rand, _ ranks.Op, rank int) place {
			return place{Value: random.Int64N(5), Index: rank}
		}, func(a, b place, _ ranks.Op) place {
			if b.Value < a.Value {
				return b
			}
			return a
		}))
}

// triangle is the matrix [A B; 0 D]. Its products do not commute, and its size is no power of two.
type triangle struct{ A, B, D uint32 }

func (m triangle) times(n triangle) triangle {
	return triangle{m.A * n.A, m.A*n.B + m.B*n.D, m.D * n.D}
}

var chain = ranks.NewOp("chain", triangle.times)

func cast[From, To float32 | float64](x From) To { return To(x) }

func newKind[T any](ops []ranks.Op, draw func(*rand.Rand, ranks.Op, int) T, apply func(a, b T, op ranks.Op) T) kind {
	return kind{
		Type: elem.SpanOf(ranks.ViewOf([]T(nil))).Type,
		ops:  ops,
		view: func(b []byte) ranks.View { return ranks.ViewOf(elem.Slice[T](b)) },
		draw: func(b []byte, random *rand.Rand, op ranks.Op, rank int) {
			values := elem.Slice[T](b)
			for i := range values {
				values[i] = draw(random, op, rank)
			}
		},
		combine: func(sum, b []byte, op ranks.Op) {
			sums := elem.Slice[T](sum)
			for i, x := range elem.Slice[T](b) {
				sums[i] = apply(sums[i], x, op)
			}
		},
	}
}

func compute[T ranks.Element](a, b T, op ranks.Op) T {
	return [...]T{ranks.Sum: a + b, ranks.Product: a * b, ranks.Min: min(a, b), ranks.Max: max(a, b), ranks.Mean: a + b}[op]
}

// integers draws bits that keep every rank's share visible in the result.
func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64]() kind {
	return newKind(everyOp, func(random *rand.Rand, op ranks.Op, _ int) T {
		x := random.Uint64()
		rare := x & random.Uint64() & random.Uint64() & random.Uint64()
		return T([...]uint64{ranks.Sum: x, x | 1, x, x, ranks.And: ^rare, ranks.Or: rare, ranks.Xor: x}[op])
	}, func(a, b T, op ranks.Op) T {
		if op < ranks.And {
			return compute(a, b, op)
		}
		return [...]T{ranks.And: a & b, ranks.Or: a | b, ranks.Xor: a ^ b}[op]
	})
}

// floats draws values that 17 ranks can combine in any order without rounding.
func floats[T ranks.Element](narrow func(float32) T, widen func(T) float32) kind {
	k := newKind(arithmetic, func(random *rand.Rand, op ranks.Op, rank int) T {
		switch {
		case op != ranks.Product:
			return narrow(float32(random.IntN(31) - 15))
		case rank < 12:
			return narrow([]float32{1, -1, 2, -0.5}[random.IntN(4)])
		default:
			return narrow([]float32{1, -1}[random.IntN(2)])
		}
	}, func(a, b T, op ranks.Op) T { return narrow(compute(widen(a), widen(b), op)) })
	k.divide = func(sum []byte, n int) {
		values := elem.Slice[T](sum)
		for i, x := range values {
			if _, wide := any(x).(float64); wide {
				values[i] = x / T(n)
			} else {
				values[i] = narrow(widen(x) / float32(n))
			}
		}
	}
	return k
}

// period is how often inputs repeat, which makes long ones cheap. It is a prime,
// so that no misplaced block or segment lands in step.
const period = 211

func (x *trial) repeat(pattern []byte, count int) []byte {
	return bytes.Repeat(pattern, count/period+1)[:count*x.Size()]
}

// input returns what a rank contributes. Any rank can work it out.
func (x *trial) input(rank, count int) []byte {
	pattern := make([]byte, min(count, period)*x.Size())
	x.draw(pattern, rand.New(rand.NewPCG(x.seed, uint64(rank))), x.op, rank)
	return x.repeat(pattern, count)
}

// reduced returns the inputs of the first n ranks, combined one after another.
func (x *trial) reduced(n, count int) []byte {
	sum := x.input(0, min(count, period))
	for rank := 1; rank < n; rank++ {
		x.combine(sum, x.input(rank, min(count, period)), x.op)
	}
	if x.op == ranks.Mean {
		x.divide(sum, n)
	}
	return x.repeat(sum, count)
}
