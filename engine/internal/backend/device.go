// Package backend is what a model computes on: this machine's cores, or a GPU.
// It has the interface, and its subpackages the devices.
package backend

import (
	"context"
	"io"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// MaxBatch is the most tokens in one step.
const MaxBatch = 256

// A Device runs the operations that every model needs. It may put them off until
// a call that takes a context, and report their failure there.
type Device interface {
	Sizes
	Memory

	LoadMatrix(ctx context.Context, w Weights) (Matrix, error)
	LoadVector(ctx context.Context, v []float32) (Vector, error)
	// NewRows returns zeros.
	NewRows(n, width int) (Rows, error)

	// Begin starts a step. The one before must have ended with Finish or Result.
	Begin()
	// Write sets dst from plain vectors, one after another.
	Write(dst Rows, vectors []float32)
	// Copy copies rows, which may overlap.
	Copy(dst, x Rows)
	Add(dst, x Rows)
	AddBias(dst Rows, bias Vector)
	// RMSNorm sets dst to x over its root mean square, times weights. Where there
	// are fewer weights than a row has, it does so for each head.
	RMSNorm(dst, x Rows, weights Vector, epsilon float32)
	// Cap bounds x smoothly, to limit·tanh(x/limit).
	Cap(x Rows, limit float32)
	// Project multiplies x by some matrices. If x has no columns, the results are zero.
	Project(x Rows, products Products)
	// Gate sets dst to the activation of x·gate, times x·up.
	Gate(dst, x Rows, gate, up Matrix, a Activation)
	// Store rotates a span's keys and puts them, with its values, in its pages.
	Store(a *Attention, s Span, k, v Rows)
	// Attend rotates a span's queries and lets them attend to its pages, which hold
	// their keys already. It computes only the last dst.N tokens.
	Attend(a *Attention, s Span, dst, q Rows)
	// Mix sends each token of x to the experts that its scores favour, and sets dst,
	// which may be x, to the weighted sum of what the held ones make of it.
	Mix(ctx context.Context, m *Mixture, dst, x, scores Rows)

	// Finish waits for all operations so far.
	Finish(ctx context.Context) error
	// Result is Finish, and returns x where the host can read it until the next call.
	Result(ctx context.Context, x Rows) (HostRows, error)

	// Close frees all that was made on the device.
	Close()
}

// Sizes says how much of a device's memory things take.
type Sizes interface {
	MatrixBytes(t dtype.Type, rows, cols int) int
	// PageBytes is for one layer's keys and values in a page.
	PageBytes(a *Attention) int
}

// Memory holds the state of sequences.
type Memory interface {
	// NewBuffer returns memory that is as Clear leaves it.
	NewBuffer(bytes int) (Buffer, error)
	Clear(b Buffer)
	CopyBuffer(dst, src Buffer)
	Free(b Buffer)
}

// Elementwise is a Device with [OpElementwise].
type Elementwise interface {
	Scale(x Rows, factor float32)
	// Modulate multiplies x, from a column on, by the activation of gate, which it
	// overwrites. A gate of one column stands for all of x's.
	Modulate(x Rows, column int, gate Rows, a Activation)
}

// An Op names operations that not every device has.
type Op string

// The optional operations.
const (
	OpElementwise Op = "scales and gates"
	OpDeltaNet    Op = "gated delta net"
)

// Needs is what a model asks of a device beyond the operations that all have.
type Needs struct {
	Ops         []Op
	Types       []dtype.Type // of matrices
	LargestHead int
}

// An Activation is a function of one number.
type Activation int

// The activations. GELU is the form with tanh. Gate takes only the first two, and a
// [Unit] all but Sigmoid.
const (
	SiLU Activation = iota
	GELU
	Sigmoid
	QuickGELU // x·sigmoid(1.702x)
	SquaredReLU
	ExactGELU // x·Φ(x)
)

// Weights is a matrix on its way to a device.
type Weights struct {
	Name       string
	Type       dtype.Type
	Rows, Cols int
	Scale      float32 // of all its weights, unless 0; it needs [OpElementwise]
	// Read puts n rows from first on into buf, rowBytes apart, and zeros in the
	// rest of it. Many goroutines may call it.
	Read func(buf []byte, rowBytes, first, n int) error
}

// WeightsAt returns the matrix whose rows lie one after another in data.
func WeightsAt(data io.ReaderAt, t dtype.Type, rows, cols int) Weights {
	stored := t.RowBytes(cols)
	return Weights{Type: t, Rows: rows, Cols: cols, Read: func(buf []byte, rowBytes, first, n int) error {
		clear(buf)
		for r := range n {
			if _, err := data.ReadAt(buf[r*rowBytes:][:stored], int64((first+r)*stored)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// A Matrix is weights in the form that one device keeps them.
type Matrix interface{ Bytes() int }

// A Product is one matrix of a projection and where its result goes.
type Product struct {
	Dst     Rows
	Weights Matrix
}

// Products ends at the first that has no weights. A slice would have to be
// allocated to pass through an interface.
type Products [4]Product
