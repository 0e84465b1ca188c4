package transfer

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// The manifest says what the model is. Each rank hashes its share as it first
// loads it, and together the shares are the whole model.

// A record of the manifest is a range, and the sum of its rows' hashes. Unlike a
// hash of the range, that allows threads to read the rows in any order.
type record struct {
	store.Range
	Sum uint64
}

// hashRow mixes in the row's number, so that rows cannot change places.
func hashRow(row int, bytes []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := xxhash.Sum64(bytes) + uint64(row)*odd
	h = (h ^ h>>32) * odd
	return h ^ h>>32
}

// A tally is a record in the making.
type tally struct {
	store.Range
	sum  atomic.Uint64
	rows atomic.Int64
}

func (m *Model) startTallies(share region) {
	m.tallies = make([][]*tally, len(m.tensors))
	for _, r := range share.ranges(m.tensors) {
		m.tallies[r.Tensor] = append(m.tallies[r.Tensor], &tally{Range: r})
	}
}

// count adds what was read of a tensor to the tallies of which it is whole rows.
func (m *Model) count(tensor int, p []byte, offset int64) {
	t, embedding := &m.tensors[tensor], m.embeddings[tensor]
	stride := t.Type.RowBytes(t.Cols)
	first, skip := int(offset/int64(stride)), int(offset%int64(stride))
	for _, tally := range m.tallies[tensor] {
		width := t.Type.RowBytes(tally.Cols.Len())
		rows := tally.Rows.Intersect(interval.Range{Lo: first, Hi: first + len(p)/width})
		if rows.Len() == 0 || skip != t.Type.RowBytes(tally.Cols.Lo) || width != stride && len(p) != width {
			continue
		}
		var sum uint64
		for row := rows.Lo; row < rows.Hi; row++ {
			hash := hashRow(row, p[(row-first)*width:][:width])
			if embedding != nil {
				embedding.hashes[row] = hash
			}
			sum += hash
		}
		tally.sum.Add(sum)
		tally.rows.Add(int64(rows.Len()))
	}
}

// finishTallies reads the ranges that loading has not read just once, such as
// those of the embedding.
func (m *Model) finishTallies(ctx context.Context) ([]record, error) {
	tallies := slices.Concat(m.tallies...)
	m.tallies = nil
	records := make([]record, len(tallies))
	return records, inParallel(ctx, len(tallies), func(i int, buf []byte) (err error) {
		t := tallies[i]
		records[i] = record{t.Range, t.sum.Load()}
		if t.rows.Load() != int64(t.Rows.Len()) {
			var hashes []uint64
			if e := m.embeddings[t.Tensor]; e != nil {
				hashes = e.hashes
			}
			records[i].Sum, err = sumRows(m.tensors[t.Tensor], t.Range, buf, hashes)
		}
		return err
	})
}

// shareManifest gives all the records to the ranks that have files to check, and to
// rank 0 for those that come later.
func (m *Model) shareManifest(ctx context.Context, c *ranks.Comm, mine []record) error {
	all, err := exchange.AllGather(ctx, c, mine)
	if err != nil || m.local == nil && c.Rank() != 0 {
		return err
	}
	m.manifest = make([][]record, len(m.tensors))
	for _, records := range all {
		for _, r := range records {
			if !slices.Contains(m.manifest[r.Tensor], r) {
				m.manifest[r.Tensor] = append(m.manifest[r.Tensor], r)
			}
		}
	}
	return nil
}

// sumRows reads a range through buf, and returns its sum for the manifest. It
// keeps each row's hash in hashes, unless that is nil.
func sumRows(t checkpoint.Tensor, r store.Range, buf []byte, hashes []uint64) (sum uint64, err error) {
	width, content := t.Type.RowBytes(r.Cols.Len()), readRange(t, r)
	if width > len(buf) {
		buf = make([]byte, width)
	}
	for row := r.Rows.Lo; row < r.Rows.Hi; {
		some := buf[:width*min(len(buf)/width, r.Rows.Hi-row)]
		if _, err := io.ReadFull(content, some); err != nil {
			return 0, err
		}
		for bytes := range slices.Chunk(some, width) {
			hash := hashRow(row, bytes)
			if hashes != nil {
				hashes[row] = hash
			}
			sum += hash
			row++
		}
	}
	return sum, nil
}

// mostReaders hash faster than any disk reads.
const mostReaders = 8

// inParallel calls do with each number below n, and a buffer.
func inParallel(ctx context.Context, n int, do func(i int, buf []byte) error) error {
	var next atomic.Int64
	readers, ctx := errgroup.WithContext(ctx)
	for range min(n, mostReaders, runtime.GOMAXPROCS(0)) {
		readers.Go(func() error {
			buf := make([]byte, chunkBytes)
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := do(i, buf); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return readers.Wait()
}
