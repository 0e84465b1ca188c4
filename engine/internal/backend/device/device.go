// Package device is what a model computes on: this machine's cores, or a GPU.
package device

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
	"github.com/goclust/goclust/ranks"
)

// Every device describes its work as the CPU does. The slices of Rows and vectors
// lie in the device's memory, and only it may read them.
type (
	// Rows is cpu.Rows.
	Rows = cpu.Rows
	// Attention is cpu.Attention.
	Attention = cpu.Attention
	// Span is cpu.Span.
	Span = cpu.Span
	// Mixture is cpu.Mixture.
	Mixture = cpu.Mixture
)

// Stride returns the floats from one row of a width to the next.
func Stride(width int) int { return panel.Count(width) * panel.Rows }

// A Matrix is weights in the form that one device keeps them.
type Matrix interface{ Bytes() int }

// Products is up to three matrices, and where their results go. A slice would
// have to be allocated to pass through an interface.
type Products [3]struct {
	Dst     Rows
	Weights Matrix
}

// FeedForward is the matrices of one gated network.
type FeedForward struct{ Gate, Up, Down Matrix }

// A Device has the operations of cpu.Device, which says what they do. It may put
// them off until a call that takes a context, and report their failure there.
type Device interface {
	LoadMatrix(ctx context.Context, t checkpoint.Tensor, rows, cols interval.Range) (Matrix, error)
	// Vector returns v, or a copy of it, for use as weights or a bias.
	Vector(ctx context.Context, v []float32) ([]float32, error)
	NewRows(n, width int) (Rows, error)
	NewPool(s kvcache.Shape) (*kvcache.Pool, error)

	// Write starts a step. The one before must have ended with Finish, Read or Result.
	Write(dst Rows, vectors []float32)
	Copy(dst, x Rows)
	Add(dst, x Rows)
	AddBias(dst Rows, bias []float32)
	RMSNorm(dst, x Rows, weights []float32, eps float32)
	Cap(x Rows, limit float32)
	Project(x Rows, products Products)
	Gate(dst, x Rows, gate, up Matrix, gelu bool)
	Store(a *Attention, s Span, layer int, k, v Rows)
	Attend(a *Attention, s Span, layer int, dst, q Rows)
	Mix(ctx context.Context, m *Mixture, experts []FeedForward, dst, x, scores Rows) error

	// Finish waits for all operations so far.
	Finish(ctx context.Context) error
	Read(ctx context.Context, vectors []float32, x Rows) error
	// Result returns x where the host can read it, until the next call.
	Result(ctx context.Context, x Rows) (Rows, error)

	Close()
}

// Far is a Device with memory of its own. After Finish, these may be called on
// another goroutine, for rows that no later operation uses meanwhile.
type Far interface {
	Device
	View(x Rows) (ranks.View, error)
	Transfer(ctx context.Context, dst, src ranks.View) error
}

// CUDA is set by importing package gpu, which the engine itself must not, since
// that makes a binary dynamic.
var CUDA interface {
	// Find returns why this process sees no GPU, and whether it has a driver at all.
	Find() (installed bool, err error)
	// Open is a collective that gives each rank a GPU that has passed a self-check.
	Open(ctx context.Context, c *ranks.Comm) (GPU, error)
}

// A GPU is open. One Device of it is in use at a time.
type GPU interface {
	Facts() (Facts, error)
	// Measure times about so many bytes of weights, for a duration in each way.
	Measure(ctx context.Context, t dtype.Type, bytes int, duration time.Duration) (Speed, error)
	NewDevice() Far
	Close() error
}

// Facts describe a GPU.
type Facts struct {
	Name, UUID string
	Free       uint64
	Integrated bool // its memory is the host's
}

// Speed has the Read and Multiply of a plan.Node.
type Speed struct {
	Read, Multiply float64
	Crossing       float64 // seconds for a token's vector to go to the GPU and back
}
