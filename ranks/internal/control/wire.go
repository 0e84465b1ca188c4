package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/goclust/goclust/internal/link/handshake"
)

// wire carries notices both ways on one connection. A hub has one for every host,
// so it keeps no goroutine of its own and no large buffer.
type wire struct {
	conn    *checkedConn
	stream  net.Conn    // a yamux stream on conn, or conn itself
	input   timedReader // of stream
	decoder *json.Decoder
	held    atomic.Bool // a hub has yet to act on the last notice, and reads no more till then

	mu      sync.Mutex
	outbox  [][]byte // shared with other wires
	writing bool
	closed  bool
	writer  sync.WaitGroup
}

// newWire runs on a yamux stream. It owns conn, even if it fails.
func newWire(ctx context.Context, conn net.Conn, client bool, lostAfter time.Duration) (*wire, error) {
	checked := &checkedConn{Conn: conn}
	stream, err := handshake.Multiplex(ctx, checked, client, handshake.Patience(lostAfter))
	if err != nil {
		return nil, err
	}
	return wireOn(checked, stream), nil
}

// newPlainWire runs on conn itself.
func newPlainWire(conn net.Conn) *wire { return wireOn(&checkedConn{Conn: conn}, conn) }

func wireOn(conn *checkedConn, stream net.Conn) *wire {
	w := &wire{conn: conn, stream: stream, input: timedReader{Reader: stream}}
	w.decoder = json.NewDecoder(&w.input)
	return w
}

// timedReader tells a silent end from one that nobody is listening to just now.
type timedReader struct {
	io.Reader
	since atomic.Int64 // when the Read under way began, after epoch, or 0
}

var epoch = time.Now()

func (r *timedReader) Read(p []byte) (int, error) {
	r.since.Store(int64(time.Since(epoch)))
	defer r.since.Store(0)
	return r.Reader.Read(p)
}

// waited returns for how long a Read has been under way.
func (r *timedReader) waited() time.Duration {
	if since := r.since.Load(); since != 0 {
		return time.Since(epoch) - time.Duration(since)
	}
	return 0
}

// post queues a notice. It never blocks.
func (w *wire) post(n Notice) { w.postEncoded(n.encode()) }

// postFor queues a notice for the sessions in some slots. It does not copy line,
// which may be a roster that goes to every host.
func (w *wire) postFor(slots []int, line []byte) {
	if len(slots) == 1 && slots[0] == ownSlot {
		w.postEncoded(line)
		return
	}
	envelope := Notice{Kind: carried, Slots: slots}.encode()
	w.postEncoded(append(envelope[:len(envelope)-1], `,"Inner":`...), line, []byte("}"))
}

func (w *wire) postEncoded(pieces ...[]byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.outbox = append(w.outbox, pieces...)
	if !w.writing {
		w.writing = true
		w.writer.Go(w.write)
	}
}

// maxWrite is small because yamux keeps a buffer the size of its longest write.
const maxWrite = 1 << 10

func (w *wire) write() {
	for {
		w.mu.Lock()
		batch := w.outbox
		w.outbox, w.writing = nil, len(batch) > 0
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if w.flush(batch) != nil {
			return // read finds out too, after reading what has come
		}
	}
}

func (w *wire) flush(batch [][]byte) error {
	if _, multiplexed := w.stream.(*yamux.Stream); !multiplexed {
		_, err := (*net.Buffers)(&batch).WriteTo(w.stream)
		return err
	}
	if len(batch) == 1 && len(batch[0]) <= maxWrite {
		_, err := w.stream.Write(batch[0])
		return err
	}
	// Hiding WriteTo makes Copy fill the buffer, so that small notices share a write.
	_, err := io.CopyBuffer(w.stream, struct{ io.Reader }{(*net.Buffers)(&batch)}, make([]byte, maxWrite))
	return err
}

func (w *wire) read() (n Notice, err error) {
	start := w.decoder.InputOffset()
	err = w.decoder.Decode(&n)
	n.length = int(w.decoder.InputOffset() - start)
	return n, err
}

// readWithin is read for an end that has no heartbeats to go by. If it fails, the wire is hung up.
func (w *wire) readWithin(ctx context.Context, limit time.Duration) (n Notice, err error) {
	err = handshake.GuardFor(ctx, w.conn, limit, func() (err error) {
		n, err = w.read()
		return err
	})
	return n, err
}

// unwrap returns what a carried notice holds.
func (n *Notice) unwrap() (Notice, error) {
	inner := Notice{length: len(n.Inner)}
	if len(n.Slots) == 0 {
		return inner, errors.New("a notice is carried for nobody")
	}
	return inner, json.Unmarshal(n.Inner, &inner)
}

// stopReading fails the read under way and all later ones, but leaves the connection open.
func (w *wire) stopReading() {
	_ = w.stream.SetReadDeadline(time.Now()) // fails only if closed
}

// drain takes no more notices, and waits up to limit for the last to be written.
func (w *wire) drain(limit time.Duration) {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	defer time.AfterFunc(limit, w.hangUp).Stop()
	w.writer.Wait()
}

// hangUp ends the connection, dropping notices that are not yet written.
func (w *wire) hangUp() {
	w.mu.Lock()
	w.closed, w.outbox = true, nil
	w.mu.Unlock()
	_ = w.conn.SetDeadline(time.Now()) // frees a write to a frozen rank; fails only if closed
	if stream, multiplexed := w.stream.(*yamux.Stream); multiplexed {
		stream.Session().Close()
	} else {
		w.conn.Close()
	}
}

func (w *wire) close() {
	w.hangUp()
	w.writer.Wait()
}
