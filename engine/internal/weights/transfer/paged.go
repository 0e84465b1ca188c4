package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/disk"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A pagedPart is one that a rank goes on reading, in chunks, as the model runs. A load reads
// each chunk once while its files are known to be right, and all later reads must match that.
type pagedPart struct {
	store.Range
	chunkRows int
	sums      []uint64 // of each chunk's rows' hashes, made odd, or 0 before its first read
}

// pagedChunkBytes are enough for a disk's full rate, and stay in a core's cache from their
// check to their packing.
const pagedChunkBytes = 512 << 10

func (p *pagedPart) chunk(firstRow int) store.Range {
	r := p.Range
	r.Rows = interval.Range{Lo: r.Rows.Lo + firstRow, Hi: min(r.Rows.Hi, r.Rows.Lo+firstRow+p.chunkRows)}
	return r
}

func anyPaged(parts []checkpoint.Part) bool {
	return slices.ContainsFunc(parts, func(p checkpoint.Part) bool { return p.Paged })
}

// readPaging calls read, which may open a [Shelf], and then sums the chunks that it has not read.
func (m *Model) readPaging(ctx context.Context, parts []checkpoint.Part, read func() error) error {
	m.listPaged(parts)
	m.stashPaged(ctx)
	if err := read(); err != nil || len(m.paged) == 0 {
		return err
	}
	var unread []backend.Chunk
	for i, p := range m.paged {
		for chunk, sum := range p.sums {
			if sum == 0 {
				unread = append(unread, backend.Chunk{Matrix: i, FirstRow: chunk * p.chunkRows})
			}
		}
	}
	s, err := m.OpenShelf(mostReaders * pagedChunkBytes)
	if err != nil {
		return err
	}
	defer s.Close()
	for left := len(unread); left > 0 && err == nil; {
		unread = unread[s.Start(unread):]
		var arrived int
		var checks errgroup.Group
		arrived, err = s.Wait(ctx)
		for i := range arrived {
			checks.Go(func() error {
				_, _, err := s.Take(i)
				return err
			})
		}
		left, err = left-arrived, cmp.Or(err, checks.Wait())
	}
	return err
}

// listPaged keeps the sums of the parts that the last load had too, if that was confirmed.
func (m *Model) listPaged(parts []checkpoint.Part) {
	known := map[store.Range]*pagedPart{}
	for _, p := range m.pagedAndConfirmed {
		known[p.Range] = p
	}
	m.paged = nil
	for _, part := range parts {
		r := store.Range{Tensor: m.index[part.Tensor], Rows: part.Rows, Cols: part.Cols}
		if !part.Paged || !inside(m.tensors, r) {
			continue
		}
		p, t := known[r], &m.tensors[r.Tensor]
		if p == nil {
			units := ceilDiv(r.Rows.Len(), backend.ChunkUnit)
			chunks := ceilDiv(r.Rows.Len()*t.Type.RowBytes(t.Cols), pagedChunkBytes) // a file's rows are read whole
			p = &pagedPart{Range: r, chunkRows: backend.ChunkUnit * ceilDiv(units, chunks)}
			p.sums = make([]uint64, ceilDiv(r.Rows.Len(), p.chunkRows))
		}
		m.paged = append(m.paged, p)
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// stashPaged saves quantising an expert each time that it is read, if the cache has room.
func (m *Model) stashPaged(ctx context.Context) {
	if m.local == nil || len(m.paged) == 0 {
		return
	}
	inCopy := make(region, len(m.tensors))
	for _, p := range m.paged {
		inCopy.add(p.Range)
		for _, cached := range m.pieces[p.Tensor] {
			if !cached.inCopy() {
				inCopy.remove(cached.Range)
			}
		}
	}
	m.stash(ctx, inCopy)
	for _, p := range slices.Concat(m.pieces...) {
		if p.file != "" {
			m.entries[store.Entry{Range: p.Range, Sum: p.sum}] = true
		}
	}
}

// checkChunk holds the rows of one to their sum, or records that.
func (m *Model) checkChunk(c backend.Chunk, rows []byte) bool {
	p := m.paged[c.Matrix]
	r, known := p.chunk(c.FirstRow), &p.sums[c.FirstRow/p.chunkRows]
	var tallies []*tally
	if *known == 0 && m.tallies != nil {
		tallies = m.tallies[r.Tensor]
	}
	var sum uint64
	for width, row := len(rows)/r.Rows.Len(), r.Rows.Lo; row < r.Rows.Hi; row, rows = row+1, rows[width:] {
		hash := hashRow(row, rows[:width])
		sum += hash
		for _, t := range tallies {
			if t.Cols == r.Cols && t.Rows.Lo <= row && row < t.Rows.Hi {
				t.sum.Add(hash)
				t.rows.Add(1)
			}
		}
	}
	if *known == 0 {
		*known = sum | 1
	}
	return *known == sum|1
}

// DiskRate measures the disk that holds this rank's copy, in bytes a second. It is 0 without one.
func (m *Model) DiskRate(ctx context.Context) float64 {
	if m.local == nil || m.outlined {
		return 0
	}
	var largest *os.File
	var size int64
	for _, file := range m.local.file.WeightFiles() {
		if own := stateOf(file).size; own > size {
			largest, size = file, own
		}
	}
	if largest == nil {
		return 0
	}
	return disk.Rate(ctx, largest)
}

// IsChange reports whether an error is an [ErrChanged], or quotes that of another rank.
func IsChange(err error) bool {
	return errors.Is(err, ErrChanged) || errors.Is(err, ranks.ErrRevoked) && strings.Contains(err.Error(), ErrChanged.Error())
}

func errChanged(path string, unreadable error) error {
	if unreadable == nil {
		return fmt.Errorf("%s %w", path, ErrChanged)
	}
	return fmt.Errorf("%s %w: %v", path, ErrChanged, unreadable) //nolint:errorlint // io.EOF would pass for success
}
