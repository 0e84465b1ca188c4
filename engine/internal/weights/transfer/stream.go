package transfer

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/goclust/goclust/ranks"
)

// The kinds of message, on a Comm that carries nothing else.
const (
	requestTag ranks.Tag = iota
	replyTag
	progressTag
)

// chunkBytes is all the memory that one stream takes at each end. It is short
// enough to be sent without waiting for its receive.
const chunkBytes = 256 << 10

// A stream moves files and ranges between this rank and another, each as chunks
// and then a checksum.
type stream struct {
	comm *ranks.Comm
	peer int
	buf  []byte
}

func newStream(c *ranks.Comm, peer int) stream { return stream{c, peer, make([]byte, chunkBytes)} }

func (s stream) send(ctx context.Context, what string, content *io.SectionReader) (sum uint64, err error) {
	hash := xxhash.New()
	for offset := int64(0); offset < content.Size(); offset += chunkBytes {
		chunk := s.buf[:min(chunkBytes, content.Size()-offset)]
		if n, err := content.ReadAt(chunk, offset); n < len(chunk) {
			return 0, fmt.Errorf("reading %s: %w; the model's files must stay as they are while it loads", what, err)
		}
		_, _ = hash.Write(chunk) // it cannot fail
		if _, err := doze(ctx, ranks.StartSend(s.comm, s.peer, replyTag, chunk)); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), s.sendSum(ctx, hash.Sum64())
}

func (s stream) sendSum(ctx context.Context, sum uint64) error {
	return ranks.Send(ctx, s.comm, s.peer, replyTag, binary.LittleEndian.AppendUint64(s.buf[:0], sum))
}

// receive writes the chunks of one send to w. Its checksum comes next.
func (s stream) receive(ctx context.Context, w io.Writer, size int64, arrived func(bytes int) error) error {
	for size > 0 {
		status, err := doze(ctx, ranks.StartRecv(s.comm, s.peer, replyTag, s.buf))
		if err != nil {
			return err
		}
		if _, err := w.Write(s.buf[:status.Count]); err != nil {
			return err
		}
		if err := arrived(status.Count); err != nil {
			return err
		}
		size -= int64(status.Count)
	}
	return nil
}

func (s stream) receiveSum(ctx context.Context) (uint64, error) {
	_, err := ranks.Recv(ctx, s.comm, s.peer, replyTag, s.buf[:8])
	return binary.LittleEndian.Uint64(s.buf), err
}

// confirm compares the checksum of what has arrived with the sender's.
func (s stream) confirm(ctx context.Context, what string, got uint64) error {
	want, err := s.receiveSum(ctx)
	if err == nil && got != want {
		return fmt.Errorf("%s from %s was damaged on the way; start again to resume, and if it recurs, check the network and both hosts' memory",
			what, s.comm.Member(s.peer))
	}
	return err
}

// doze waits for a request without polling the link, which would take a core for
// as long as the transfer lasts. It ends in Wait, which knows how to report a stall.
func doze(ctx context.Context, r *ranks.Request) (ranks.Status, error) {
	select {
	case <-r.Done():
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
	return r.Wait(ctx)
}
