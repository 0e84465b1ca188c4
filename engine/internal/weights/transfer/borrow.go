package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A rank that cannot cache what it lacks borrows it: as it loads, it reads those
// ranges from the rank that has them, a window at a time.

// mostWindows allows each of the threads that load to be at a place of its own.
const mostWindows = 64

// A borrower serves the reads of one load.
type borrower struct {
	ctx     context.Context
	streams map[int]stream // by lender

	mu      sync.Mutex
	windows []window // the last used is last
}

type window struct {
	store.Range
	data []byte
}

// A loan reads a range from another rank, row after row.
type loan struct {
	*Model
	store.Range
	lender int
}

// borrow makes pieces of some ranges that a rank has proven.
func (m *Model) borrow(lender int, ranges []store.Range) {
	for _, r := range ranges {
		m.addPiece(piece{Range: r, content: loan{m, r, lender}})
	}
	if len(ranges) > 0 {
		m.lenders = append(m.lenders, lender)
	}
}

// readBorrowing calls read, while this rank answers those that borrow from it.
func (m *Model) readBorrowing(ctx context.Context, c *ranks.Comm, read func() error) error {
	lenders, err := exchange.AllGather(ctx, c, m.lenders)
	if err != nil {
		return err
	}
	if len(slices.Concat(lenders...)) == 0 {
		return read()
	}
	return exchange.Apart(ctx, c, func(c *ranks.Comm) error {
		var lending errgroup.Group
		for rank, from := range lenders {
			if slices.Contains(from, c.Rank()) {
				lending.Go(func() error { return revokeOn(c, m.local.serve(ctx, newStream(c, rank))) })
			}
		}
		err := revokeOn(c, m.readWithLoans(ctx, c, read))
		served := lending.Wait()
		if errors.Is(err, ranks.ErrRevoked) { // perhaps only the echo of that
			return cmp.Or(served, err)
		}
		return cmp.Or(err, served)
	})
}

func revokeOn(c *ranks.Comm, err error) error {
	if err != nil {
		c.Revoke(err)
	}
	return err
}

func (m *Model) readWithLoans(ctx context.Context, c *ranks.Comm, read func() error) error {
	m.borrower = &borrower{ctx: ctx, streams: map[int]stream{}}
	defer func() { m.borrower = nil }()
	for _, lender := range m.lenders {
		m.borrower.streams[lender] = newStream(c, lender)
	}
	if err := read(); err != nil {
		return err
	}
	for tensor := range m.embeddings {
		if err := m.keepEmbedding(m.pieces[tensor]); err != nil {
			return err
		}
	}
	for _, s := range m.borrower.streams {
		if err := s.ask(ctx, wantWeights, nil); err != nil {
			return err
		}
	}
	return nil
}

// keepEmbedding puts in memory the borrowed rows that will be read after the load.
func (m *Model) keepEmbedding(pieces []piece) error {
	for i, p := range pieces {
		if p.content == nil {
			continue
		}
		data, err := m.kept.Alloc(int(byteSize(m.tensors[p.Tensor], p.Range)))
		if err == nil {
			_, err = p.content.ReadAt(data, 0)
		}
		if err != nil {
			return err
		}
		pieces[i].content = bytes.NewReader(data)
	}
	return nil
}

func (l loan) ReadAt(p []byte, offset int64) (n int, err error) {
	b := l.borrower
	if b == nil {
		return 0, errors.New("the weights were lent only for the load")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	t := l.tensors[l.Tensor]
	width := t.Type.RowBytes(l.Cols.Len())
	rows := max(1, chunkBytes/width)
	for n < len(p) {
		at := int(offset) + n
		first := l.Rows.Lo + at/(rows*width)*rows
		r := store.Range{Tensor: l.Tensor, Rows: interval.Range{Lo: first, Hi: min(first+rows, l.Rows.Hi)}, Cols: l.Cols}
		data, err := b.window(b.streams[l.lender], "tensor "+t.Name, r, byteSize(t, r))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data[at%(rows*width):])
	}
	return n, nil
}

// window returns the bytes of a range, which are good until the next call.
func (b *borrower) window(s stream, what string, r store.Range, size int64) ([]byte, error) {
	var w window
	i := slices.IndexFunc(b.windows, func(w window) bool { return w.Range == r })
	if i < 0 && len(b.windows) == mostWindows {
		i = 0
	}
	if i >= 0 {
		w = b.windows[i]
		b.windows = slices.Delete(b.windows, i, i+1)
	}
	if w.Range != r {
		if err := s.ask(b.ctx, wantLoan, []store.Range{r}); err != nil {
			return nil, err
		}
		content := bytes.NewBuffer(w.data[:0])
		if err := s.receive(b.ctx, content, size, func(int) error { return nil }); err != nil {
			return nil, err
		}
		w = window{r, content.Bytes()}
		if err := s.confirm(b.ctx, what, xxhash.Sum64(w.data)); err != nil {
			return nil, err
		}
	}
	b.windows = append(b.windows, w)
	return w.data, nil
}
