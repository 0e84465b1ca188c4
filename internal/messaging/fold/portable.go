package fold

import "github.com/goclust/goclust/internal/messaging/elem"

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type number interface{ integer | float32 | float64 }

type kernels = [elem.Xor + 1]Kernel

// portable returns the kernels in plain Go.
func portable() table {
	return table{
		elem.Uint8: integers[uint8](), elem.Int8: integers[int8](),
		elem.Uint16: integers[uint16](), elem.Int16: integers[int16](),
		elem.Uint32: integers[uint32](), elem.Int32: integers[int32](),
		elem.Uint64: integers[uint64](), elem.Int64: integers[int64](),
		elem.Float16:  halves(elem.FromFloat16, elem.ToFloat16),
		elem.BFloat16: halves(elem.FromBFloat16, elem.ToBFloat16),
		elem.Float32:  numbers[float32](),
		elem.Float64:  numbers[float64](),
	}
}

func numbers[T number]() kernels {
	return kernels{elem.Sum: sum[T], elem.Product: product[T], elem.Min: least[T], elem.Max: greatest[T]}
}

func integers[T integer]() kernels {
	k := numbers[T]()
	k[elem.And], k[elem.Or], k[elem.Xor] = and[T], or[T], xor[T]
	return k
}

// halves computes in float32. That has over twice the precision, so rounding a
// sum or product twice gives what rounding it once would.
func halves(widen func(uint16) float32, narrow func(float32) uint16) kernels {
	kernel := func(op func(a, b float32) float32) Kernel {
		return func(dst, a, b []byte) {
			d, x, y := typed[uint16](dst, a, b)
			for i := range d {
				d[i] = narrow(op(widen(x[i]), widen(y[i])))
			}
		}
	}
	return kernels{
		elem.Sum:     kernel(func(a, b float32) float32 { return a + b }),
		elem.Product: kernel(func(a, b float32) float32 { return a * b }),
		elem.Min:     kernel(func(a, b float32) float32 { return min(a, b) }),
		elem.Max:     kernel(func(a, b float32) float32 { return max(a, b) }),
	}
}

func typed[T any](dst, a, b []byte) (d, x, y []T) {
	d = elem.Slice[T](dst)
	return d, elem.Slice[T](a)[:len(d)], elem.Slice[T](b)[:len(d)]
}

func sum[T number](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func product[T number](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = x[i] * y[i]
	}
}

func least[T number](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func greatest[T number](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func and[T integer](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = x[i] & y[i]
	}
}

func or[T integer](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = x[i] | y[i]
	}
}

func xor[T integer](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		d[i] = x[i] ^ y[i]
	}
}

// complexProduct rounds each product before it adds them, so that a processor that
// would fuse the two gets the same bits as one that cannot.
func complexProduct[T complex64 | complex128](dst, a, b []byte) {
	d, x, y := typed[T](dst, a, b)
	for i := range d {
		p, q := complex128(x[i]), complex128(y[i])
		re := float64(real(p)*real(q)) - float64(imag(p)*imag(q))
		im := float64(real(p)*imag(q)) + float64(imag(p)*real(q))
		d[i] = T(complex(re, im))
	}
}
