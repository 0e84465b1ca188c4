// Package console merges the output of many ranks into one stream, so that no
// line holds the text of two, and yet the start of a line appears at once.
//
// The rank that has written part of a line holds the floor until it ends the
// line. What others write meanwhile is kept, and follows in order of arrival.
package console

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

// Launcher stands in for a rank on the launcher's own messages, which get no tag.
const Launcher = -1

// Newcomer stands in for the rank of the nth process, from 0, that has yet to get one.
func Newcomer(n int) int { return Launcher - 1 - n }

// Aside is added to a rank for its second stream on one Console, which has the same tag
// but lines of its own.
const Aside = 1 << 30

// maxHeld bounds the output that waits for the floor. Past it the open line is
// broken: to stop reading instead could deadlock ranks that wait for each other.
const maxHeld = 16 << 20

// Options adjust a Console.
type Options struct {
	Tag bool // start each line with its rank
	// Patience is how long output waits behind an open line before a newline is
	// put in for it. Zero is for ever, which suits data but not diagnostics.
	Patience time.Duration
	// OnError is called once, if writing fails. Later output is dropped.
	OnError func(error)
}

// Console is safe for use by many goroutines.
type Console struct {
	out  io.Writer
	opts Options

	mu       sync.Mutex
	open     bool // the last line written has no end yet
	holder   int  // who wrote it
	left     bool // and will write no more
	queue    []*waiter
	waiters  map[int]*waiter
	held     int // bytes in the queue
	deadline *time.Timer
	batch    []byte
	failed   bool
}

type waiter struct {
	rank int
	data []byte
	left bool
}

// New returns a Console that writes to out.
func New(out io.Writer, opts Options) *Console {
	return &Console{out: out, opts: opts, waiters: make(map[int]*waiter)}
}

// Write takes the next piece of a rank's output. It blocks while out does.
func (c *Console) Write(rank int, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open && c.holder == rank {
		end := len(data)
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			end = i + 1
		}
		c.emit(rank, data[:end])
		data = data[end:]
	}
	if len(data) > 0 {
		w := c.waiters[rank]
		if w == nil {
			w = &waiter{rank: rank}
			c.waiters[rank], c.queue = w, append(c.queue, w)
		}
		w.data = append(w.data, data...)
		c.held += len(data)
	}
	if c.held > maxHeld {
		c.endLine()
	}
	c.advance()
}

// Leave says that a rank will write no more, so that nobody waits for it. A last
// line with no end gets one only if more output follows.
func (c *Console) Leave(rank int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.waiters[rank]; w != nil {
		w.left = true
	} else if c.holder == rank {
		c.left = true
	}
	c.advance()
}

// Flush writes all that waits. With endLine it also ends an open last line, to
// make way for a message.
func (c *Console) Flush(endLine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.queue {
		w.left = true
	}
	c.left = true
	c.advance()
	if endLine {
		c.endLine()
		c.advance()
	}
}

// advance writes whatever may be written now.
func (c *Console) advance() {
	if len(c.queue) > 0 && (!c.open || c.left) {
		c.serveQueue()
	}
	if len(c.queue) > 0 && c.deadline == nil && c.opts.Patience > 0 {
		c.startDeadline()
	}
	if len(c.batch) > 0 && !c.failed {
		if _, err := c.out.Write(c.batch); err != nil {
			c.failed = true
			c.opts.OnError(err)
		}
	}
	c.batch = c.batch[:0]
}

// serveQueue emits every whole line that waits, and then gives the floor to the
// first rank that is inside one.
func (c *Console) serveQueue() {
	if c.deadline != nil {
		c.deadline.Stop()
		c.deadline = nil
	}
	unfinished := c.queue[:0]
	for _, w := range c.queue {
		whole := bytes.LastIndexByte(w.data, '\n') + 1
		if w.left {
			whole = len(w.data)
		}
		c.serve(w, whole)
		if len(w.data) > 0 {
			unfinished = append(unfinished, w)
		}
	}
	if c.queue = unfinished; len(c.queue) > 0 {
		c.serve(c.queue[0], len(c.queue[0].data))
		c.queue = c.queue[1:]
	}
}

// serve emits the first n bytes that w holds, starting on a fresh line.
func (c *Console) serve(w *waiter, n int) {
	if n == 0 {
		return
	}
	c.endLine()
	c.emit(w.rank, w.data[:n])
	c.left = w.left
	c.held -= n
	if w.data = w.data[n:]; len(w.data) == 0 {
		delete(c.waiters, w.rank)
	}
}

func (c *Console) startDeadline() {
	var timer *time.Timer
	timer = time.AfterFunc(c.opts.Patience, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.deadline == timer {
			c.endLine()
			c.advance()
		}
	})
	c.deadline = timer
}

func (c *Console) emit(rank int, data []byte) {
	for line := range bytes.Lines(data) {
		switch {
		case c.open || !c.opts.Tag || rank == Launcher:
		case rank < Launcher:
			c.batch = append(c.batch, "[new] "...)
		default:
			c.batch = fmt.Appendf(c.batch, "[%d] ", rank%Aside)
		}
		c.batch = append(c.batch, line...)
		c.open, c.holder = line[len(line)-1] != '\n', rank
	}
}

func (c *Console) endLine() {
	if c.open {
		c.batch, c.open = append(c.batch, '\n'), false
	}
}
