package control

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/goclust/goclust/internal/link/handshake"
)

// wire carries notices both ways on one connection. A hub has one for every host,
// so it keeps no goroutine of its own and no large buffer.
type wire struct {
	conn    *checkedConn
	stream  net.Conn // a yamux stream on conn, or conn itself
	decoder *json.Decoder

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
	return &wire{conn: checked, stream: stream, decoder: json.NewDecoder(stream)}, nil
}

// newPlainWire runs on conn itself.
func newPlainWire(conn net.Conn) *wire {
	return &wire{conn: &checkedConn{Conn: conn}, stream: conn, decoder: json.NewDecoder(conn)}
}

// post queues a notice. It never blocks.
func (w *wire) post(n Notice) { w.postEncoded(n.encode()) }

// postFor queues one copy of a notice for the sessions in some slots.
func (w *wire) postFor(slots []int, line []byte) {
	if len(slots) == 1 && slots[0] == ownSlot {
		w.postEncoded(line)
	} else {
		w.post(Notice{Kind: carried, Slots: slots, Inner: line})
	}
}

func (w *wire) postEncoded(line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.outbox = append(w.outbox, line)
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
	all := batch[0]
	if len(batch) > 1 {
		all = slices.Concat(batch...)
	}
	for piece := range slices.Chunk(all, maxWrite) {
		if _, err := w.stream.Write(piece); err != nil {
			return err
		}
	}
	return nil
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
