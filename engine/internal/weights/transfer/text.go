package transfer

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A textFile is one of those that rank 0 builds its tokenizer from.
type textFile struct {
	Name string
	Size int64
	Sum  uint64
}

// sendText offers the text files to rank 0, and sends them if it lacks any.
func (m *Model) sendText(ctx context.Context, c *ranks.Comm) error {
	s := newStream(c, 0)
	var offer []textFile
	err := m.Checkpoint.TextFiles(func(name string, content *io.SectionReader) error {
		sum, err := store.Sum(content, s.buf)
		offer = append(offer, textFile{name, content.Size(), sum})
		return err
	})
	if err != nil {
		return err
	}
	if err := exchange.Send(ctx, c, 0, replyTag, offer); err != nil {
		return err
	}
	if wanted, _, err := exchange.Recv[bool](ctx, c, 0, requestTag); err != nil || !wanted {
		return err
	}
	// An error here names the real files, and not rank 0's copies.
	if _, err := m.Checkpoint.Tokenizer(); err != nil {
		return err
	}
	return m.Checkpoint.TextFiles(func(name string, content *io.SectionReader) error {
		_, err := s.send(ctx, name, content)
		return err
	})
}

// receiveText gives rank 0 a Checkpoint that has a tokenizer.
func (m *Model) receiveText(ctx context.Context, c *ranks.Comm, source int) error {
	if err := m.openCache(ctx); err != nil {
		return err
	}
	offer, _, err := exchange.Recv[[]textFile](ctx, c, source, replyTag)
	if err != nil {
		return err
	}
	s, dir := newStream(c, source), fmt.Sprintf("text-%016x", xxhash.Sum64String(fmt.Sprint(offer)))
	place := func(f textFile) string { return filepath.Join(dir, filepath.Clean("/"+f.Name)) }
	wanted := slices.ContainsFunc(offer, func(f textFile) bool { return !m.folder.Intact(place(f), f.Sum, s.buf) })
	if err := exchange.Send(ctx, c, source, requestTag, wanted); err != nil {
		return err
	}
	for i := 0; wanted && i < len(offer); i++ {
		f := offer[i]
		err := m.folder.Put(
			func(w io.Writer) error { return s.receive(ctx, w, f.Size, func(int) error { return nil }) },
			func(sum uint64) (string, error) { return place(f), s.confirm(ctx, f.Name, sum) })
		if err != nil {
			return err
		}
	}
	m.Checkpoint, err = checkpoint.Assemble(m.Checkpoint.Name, m.tensors, m.folder.Path(dir))
	return err
}
