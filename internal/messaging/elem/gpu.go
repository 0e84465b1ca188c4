package elem

import "context"

// GPU says where a buffer lies that the host cannot touch.
type GPU struct {
	Device
	Stream uintptr // its work on the buffer comes before the library's
}

// NoStream is the Stream of a buffer for which nothing is to be awaited.
const NoStream = ^uintptr(0)

// Settled returns g with NoStream. g may be nil.
func (g *GPU) Settled() *GPU {
	if g == nil {
		return nil
	}
	return &GPU{g.Device, NoStream}
}

// Await waits for the work that the buffer's stream holds now. g may be nil.
func (g *GPU) Await(ctx context.Context) error {
	if g != nil {
		if wait := g.Pending(g.Stream); wait != nil {
			return wait(ctx)
		}
	}
	return nil
}

// Device moves and combines the memory of a GPU. It works on streams of its own,
// so no method waits for a caller's kernels, and each has finished its work when
// it returns.
type Device interface {
	// Pending returns nil if a stream is idle. Otherwise the caller must call the
	// result, once, which waits for the work that the stream held.
	Pending(stream uintptr) func(context.Context) error

	Upload(dst, host []byte) error
	Download(host, src []byte) error
	// Move copies within the device. The two may overlap.
	Move(dst, src []byte) error
	// Combine sets dst, which may be an operand, from fold.Local and other.
	Combine(dst []byte, fold Fold, other []byte) error

	// Borrow lends n bytes of the device's memory, until release is called.
	Borrow(n int) (memory []byte, release func(), err error)

	Source(src []byte) Source
	Sink(dst []byte, fold Fold) Sink

	// These are Upload, Download, Move, Source and Sink for Spans that may have a
	// Layout. Offsets count packed bytes, and those of Rearrange share no memory.
	Unpack(dst Span, at int, host []byte) error
	Pack(host []byte, src Span, at int) error
	Rearrange(dst, src Span) error
	SourceOf(src Span) Source
	SinkOf(dst Span) Sink

	// Received returns how many bytes Sinks have taken straight from another
	// process's GPU memory, and how many through the host's.
	Received() (direct, staged uint64)
}

// Fold has a Device combine what arrives with Local, unless Op is zero.
type Fold struct {
	Type       Type
	Op         Op
	Local      []byte
	LocalFirst bool // it is the left operand
}

// Source hands a GPU's buffer to a link, a piece at a time.
type Source interface {
	// Fetch returns n bytes from an offset in the host's memory, good until the
	// next call, and starts to fetch those after them.
	Fetch(at, n int) ([]byte, error)
	// Lend sets aside a copy of some bytes from an offset, which a Sink in another
	// process of this host can take by the ticket until release is called. The
	// ticket is nil if that is not possible now.
	Lend(at int) (ticket []byte, release func())
	Close()
}

// Sink fills a GPU's buffer from a link, a piece at a time. It keeps its first
// failure for Close.
type Sink interface {
	// Room returns host memory for at most n bytes. A call of Commit must follow.
	Room(n int) []byte
	// Commit starts to move the first n bytes of the Room to an offset. Those of
	// a fold must be whole elements.
	Commit(at, n int)
	// Take moves what a Source has lent to an offset, and returns how many bytes
	// that was: 0 if this process cannot reach them.
	Take(at int, ticket []byte) int
	// Close waits until the buffer holds all that was committed.
	Close() error
}
