// Package link is the contract between package transport, which does the work, and
// the packages above it: an [Endpoint] for each rank, and a [Conn] for each pair.
// It is apart from transport so that programs cannot depend on it.
package link

// Conn is an ordered, reliable stream between two ranks. It arrives in whole
// blocks of 64 bytes: a part of a block is held back until the rest comes.
//
// No method blocks, so one goroutine can drive many Conns, and none is safe
// for concurrent use. After an error, a Conn can only be closed.
type Conn interface {
	// Write takes as much of bufs, in order, as the link has room for. That may
	// be nothing. It keeps no reference to them. They must end with a whole
	// block, and what it does not take must begin the next call.
	Write(bufs [][]byte) (int, error)

	// Peek returns blocks that have arrived, if any, where they lie in the
	// link's own memory, aligned for any element. They stay valid until the next
	// call. The caller expects about want bytes, and may get more or fewer.
	Peek(want int) ([]byte, error)

	// Discard drops n bytes, in whole blocks, of those that Peek returned.
	Discard(n int)

	// Read moves blocks that have arrived, if any, into p, with as few copies as
	// the link allows. It may overwrite all of p, whose length is whole blocks.
	Read(p []byte) (int, error)

	// Watch prepares to sleep until blocks arrive or, if write is set, until
	// there is room. It returns what to pass to poll(2), or that there is no
	// need to. Peek and Read undo it.
	Watch(write bool) (fd int, events int16, ready bool)

	// Close ends the stream. Bytes still on their way may be lost.
	Close() error
}
