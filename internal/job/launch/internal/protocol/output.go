package protocol

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// The output streams carry frames: a rank, a length, and that many bytes.
const (
	headerSize = 8
	maxPayload = 32 << 10
	// firstPayload serves until a read fills it. Most ranks say little, and full buffers for all slow a start.
	firstPayload = 512
)

// OutputWriter puts the output of a host's ranks on one stream.
type OutputWriter struct {
	Stream  io.Writer
	writing sync.Mutex
}

// Copy sends all of r as the output of rank, and then an empty frame to mark its end.
func (w *OutputWriter) Copy(rank int, r io.Reader) {
	frame := make([]byte, headerSize+firstPayload)
	for {
		// An error is the end: a terminal gives EIO where a pipe gives EOF.
		n, _ := io.ReadAtLeast(r, frame[headerSize:], 1)
		binary.BigEndian.PutUint32(frame, uint32(rank))
		binary.BigEndian.PutUint32(frame[4:], uint32(n))
		w.writing.Lock()
		_, err := w.Stream.Write(frame[:headerSize+n])
		w.writing.Unlock()
		if n == 0 || err != nil {
			return
		}
		if headerSize+n == len(frame) && n < maxPayload {
			frame = make([]byte, headerSize+maxPayload)
		}
	}
}

// ReadOutput passes each frame to deliver, which may not keep the bytes. It
// returns what ended the stream: io.EOF if that came between frames.
func ReadOutput(r io.Reader, deliver func(rank int, data []byte)) error {
	buf := make([]byte, maxPayload)
	for {
		if _, err := io.ReadFull(r, buf[:headerSize]); err != nil {
			return err
		}
		rank, n := binary.BigEndian.Uint32(buf), binary.BigEndian.Uint32(buf[4:])
		if n > maxPayload {
			return fmt.Errorf("an output frame claims %d bytes", n)
		}
		if _, err := io.ReadFull(r, buf[:n]); err != nil {
			return err
		}
		deliver(int(rank), buf[:n])
	}
}
