package backend

// An Address is a place in a device's memory, which only that device can read.
type Address uintptr

// A Buffer is some bytes of a device's memory.
type Buffer struct {
	At    Address
	Bytes int
}

// A Vector is floats on a device, such as the weights of a norm.
type Vector struct {
	At  Address
	Len int
}

// Rows is a vector of activations on a device for each token of a batch.
type Rows struct {
	At       Address
	N, Width int
}

// Stride returns the floats from one row of a width to the next. Rows are padded
// with zeros, so that kernels can read and write whole vectors.
func Stride(width int) int { return (width + 15) &^ 15 }

// Floats returns the size of all the rows, with their padding.
func (r Rows) Floats() int { return r.N * Stride(r.Width) }

// First returns the first n rows.
func (r Rows) First(n int) Rows { return r.Slice(0, n) }

// Slice returns n rows from first on.
func (r Rows) Slice(first, n int) Rows {
	if first < 0 || n < 0 || first+n > r.N {
		panic("backend: rows out of range")
	}
	return Rows{r.At + Address(4*first*Stride(r.Width)), n, r.Width}
}

// HostRows is Rows where the host can read them.
type HostRows struct {
	Data     []float32
	N, Width int
}

// Stride returns the floats from one row to the next.
func (r HostRows) Stride() int { return Stride(r.Width) }

// Row returns one token's vector.
func (r HostRows) Row(i int) []float32 { return r.Data[i*r.Stride():][:r.Width] }

// CopyTo puts the rows into vectors, with no padding.
func (r HostRows) CopyTo(vectors []float32) {
	for i := range r.N {
		copy(vectors[i*r.Width:], r.Row(i))
	}
}
