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
	receiptTag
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
	// pacer is set on a sender beside the steps.
	pacer *pacer
}

func newStream(c *ranks.Comm, peer int) stream {
	return stream{comm: c, peer: peer, buf: make([]byte, chunkBytes)}
}

func (s stream) send(ctx context.Context, what string, content *io.SectionReader) (sum uint64, err error) {
	hash := xxhash.New()
	for offset := int64(0); offset < content.Size(); offset += chunkBytes {
		chunk := s.buf[:min(chunkBytes, content.Size()-offset)]
		if n, err := content.ReadAt(chunk, offset); n < len(chunk) {
			return 0, fmt.Errorf("reading %s: %w; the model's files must stay as they are while it loads", what, err)
		}
		_, _ = hash.Write(chunk) // it cannot fail
		if err := s.sendChunk(ctx, chunk); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), s.sendSum(ctx, hash.Sum64())
}

// sendChunk puts an empty message before a paced one, which asks for a receipt.
func (s stream) sendChunk(ctx context.Context, chunk []byte) error {
	send := func(data []byte) error {
		_, err := doze(ctx, ranks.StartSend(s.comm, s.peer, replyTag, data))
		return err
	}
	if !s.pacer.paces() {
		return send(chunk)
	}
	return s.pacer.do(ctx, func() error {
		if err := send(nil); err != nil {
			return err
		}
		if err := send(chunk); err != nil {
			return err
		}
		_, err := doze(ctx, ranks.StartRecv(s.comm, s.peer, receiptTag, []byte(nil)))
		return err
	})
}

func (s stream) sendSum(ctx context.Context, sum uint64) error {
	return ranks.Send(ctx, s.comm, s.peer, replyTag, binary.LittleEndian.AppendUint64(s.buf[:0], sum))
}

// receive writes the chunks of one send to w. Its checksum comes next.
func (s stream) receive(ctx context.Context, w io.Writer, size int64, arrived func(bytes int) error) error {
	for size > 0 {
		chunk, err := s.receiveChunk(ctx)
		if err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		if err := arrived(len(chunk)); err != nil {
			return err
		}
		size -= int64(len(chunk))
	}
	return nil
}

func (s stream) receiveChunk(ctx context.Context) ([]byte, error) {
	status, err := doze(ctx, ranks.StartRecv(s.comm, s.peer, replyTag, s.buf))
	if err == nil && status.Count == 0 {
		status, err = doze(ctx, ranks.StartRecv(s.comm, s.peer, replyTag, s.buf))
		if err == nil {
			err = ranks.Send(ctx, s.comm, s.peer, receiptTag, []byte{})
		}
	}
	if err != nil {
		return nil, err
	}
	return s.buf[:status.Count], nil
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
