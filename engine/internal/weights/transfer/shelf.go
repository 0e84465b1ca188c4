package transfer

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/disk"
	"github.com/goclust/goclust/engine/internal/weights/store"
)

// A Shelf is the [backend.Shelf] of the last load's paged parts. Where it can, it reads past
// the page cache, which would hold a second copy within the same memory.
type Shelf struct {
	model   *Model
	numbers map[string]int
	direct  map[*os.File]*os.File // for each of the local copy's, or nil
	queue   *disk.Queue
	stall   time.Duration

	memory []byte
	reads  []chunkRead
	// These are indexes of reads. Those that are put off are left to Take.
	free, putOff []int
	arrived      []disk.Ended

	spareMu sync.Mutex
	spare   []byte // for a chunk that is in several pieces
}

type chunkRead struct {
	backend.Chunk
	store.Range
	from  piece
	alone bool // that has all of it
	buf   []byte
}

const (
	mostReads = 64
	// stallTime is how long a disk may deliver nothing.
	stallTime = time.Minute
)

// OpenShelf returns one with about so many bytes for the reads under way. It must be closed
// before the next load.
func (m *Model) OpenShelf(bytes int) (_ *Shelf, err error) {
	s := &Shelf{model: m, numbers: map[string]int{}, direct: map[*os.File]*os.File{}, stall: stallTime}
	each := 0
	for i, p := range m.paged {
		t := &m.tensors[p.Tensor]
		s.numbers[t.Name], each = i, max(each, p.chunkRows*t.Type.RowBytes(t.Cols))
	}
	each = (each/disk.Sector + 2) * disk.Sector
	depth := min(max(2, bytes/each-1), mostReads)
	if s.memory, err = offheap.Map((depth + 1) * each); err != nil {
		return nil, err
	}
	for i := range depth {
		s.reads, s.free = append(s.reads, chunkRead{buf: s.memory[i*each:][:each]}), append(s.free, i)
	}
	s.spare, s.queue = s.memory[depth*each:], disk.NewQueue(depth)
	if m.local != nil {
		for _, file := range m.local.file.WeightFiles() {
			s.direct[file] = disk.ReopenDirect(file)
		}
	}
	return s, nil
}

// Close does not wait long for a disk that has stalled.
func (s *Shelf) Close() {
	s.queue.Close(func() { offheap.Unmap(s.memory) })
	for _, file := range s.direct {
		_ = file.Close() // it was only read, or is nil
	}
}

// Find implements [backend.Shelf].
func (s *Shelf) Find(tensor string) (matrix, chunkRows int, ok bool) {
	if matrix, ok = s.numbers[tensor]; ok {
		chunkRows = s.model.paged[matrix].chunkRows
	}
	return matrix, chunkRows, ok
}

// Start implements [backend.Shelf].
func (s *Shelf) Start(chunks []backend.Chunk) int {
	for _, e := range s.arrived {
		s.free = append(s.free, e.Tag)
	}
	s.arrived, chunks = s.arrived[:0], chunks[:min(len(chunks), len(s.free))]
	for _, c := range chunks {
		i := s.free[len(s.free)-1]
		s.free = s.free[:len(s.free)-1]
		r := &s.reads[i]
		r.Chunk, r.Range = c, s.model.paged[c.Matrix].chunk(c.FirstRow)
		r.from, r.alone = s.holderOf(r.Range)
		if !r.alone || !s.start(i, r) {
			s.putOff = append(s.putOff, i)
		}
	}
	return len(chunks)
}

func (s *Shelf) start(tag int, r *chunkRead) bool {
	at := s.spanOf(r.from, r.Range)
	file := s.openDirect(r.from, at)
	started := s.queue.Start(tag, file, r.buf[:at.sectorBytes()], at.firstSector())
	if !r.from.inCopy() {
		_ = file.Close() // it was only read, or is nil
	} else if file == nil {
		modelfile.WillRead(s.model.local.tensors[r.Tensor].Data, int64(r.Rows.Lo)*int64(at.stride), int64(r.Rows.Len()*at.stride))
	}
	return started
}

// Wait implements [backend.Shelf].
func (s *Shelf) Wait(ctx context.Context) (int, error) {
	const glance = 50 * time.Millisecond // at the context
	for _, i := range s.putOff {
		s.arrived = append(s.arrived, disk.Ended{Tag: i})
	}
	s.putOff = s.putOff[:0]
	for start := time.Now(); len(s.arrived) == 0 && ctx.Err() == nil; {
		if time.Since(start) > s.stall {
			return 0, s.stalled()
		}
		s.arrived = s.queue.Collect(s.arrived, glance)
	}
	return len(s.arrived), context.Cause(ctx)
}

func (s *Shelf) stalled() error {
	i := 0
	for slices.Contains(s.free, i) && i+1 < len(s.reads) {
		i++
	}
	return fmt.Errorf("reading experts from %s: nothing has come for %v; check its disk or network mount", s.pathOf(s.reads[i].from), s.stall)
}

// Take implements [backend.Shelf].
func (s *Shelf) Take(i int) (_ backend.Chunk, rows []byte, err error) {
	r := &s.reads[s.arrived[i].Tag]
	if r.alone {
		rows, err = s.read(r.from, r.Range, r.buf, s.arrived[i].Bytes)
	} else {
		rows, err = s.assemble(r.Range, r.buf)
	}
	if err == nil && !s.model.checkChunk(r.Chunk, rows) {
		var paths []string
		for _, p := range s.piecesOf(r.Range) {
			paths = append(paths, s.pathOf(p))
		}
		err = errChanged(strings.Join(slices.Compact(paths), " or "), nil)
	}
	return r.Chunk, rows, err
}

// holderOf returns a piece that has some of a range, and whether it has all.
func (s *Shelf) holderOf(r store.Range) (holder piece, alone bool) {
	holder, alone = s.wholeCopy(r.Tensor), true
	for _, p := range s.model.pieces[r.Tensor] {
		switch both := overlap(p.Range, r); {
		case p.inCopy() || both.Rows.Len() == 0 || both.Cols.Len() == 0:
		case both == r:
			return p, true
		default:
			holder, alone = p, false
		}
	}
	return holder, alone
}

// wholeCopy stands for the pieces in the copy, which has whatever the cache lacks.
func (s *Shelf) wholeCopy(tensor int) piece {
	t := &s.model.tensors[tensor]
	return piece{Range: store.Range{Tensor: tensor, Rows: interval.Range{Hi: t.Rows}, Cols: interval.Range{Hi: t.Cols}}}
}

func overlap(a, b store.Range) store.Range {
	return store.Range{Tensor: a.Tensor, Rows: a.Rows.Intersect(b.Rows), Cols: a.Cols.Intersect(b.Cols)}
}

// piecesOf returns some that together have a range. The copy is first, if it is among them.
func (s *Shelf) piecesOf(r store.Range) (pieces []piece) {
	lack := []store.Range{r}
	for _, p := range s.model.pieces[r.Tensor] {
		if !p.inCopy() && touches(lack, p.Range) {
			pieces, lack = append(pieces, p), without(lack, p.Range)
		}
	}
	if len(lack) > 0 {
		return slices.Insert(pieces, 0, s.wholeCopy(r.Tensor))
	}
	return pieces
}

func (s *Shelf) assemble(r store.Range, buf []byte) ([]byte, error) {
	s.spareMu.Lock()
	defer s.spareMu.Unlock()
	rowBytes := s.model.tensors[r.Tensor].Type.RowBytes
	stride := rowBytes(r.Cols.Len())
	for _, p := range s.piecesOf(r) {
		own := overlap(p.Range, r)
		rows, err := s.read(p, own, s.spare, 0)
		if err != nil {
			return nil, err
		}
		at := (own.Rows.Lo-r.Rows.Lo)*stride + rowBytes(own.Cols.Lo-r.Cols.Lo)
		for row := range slices.Chunk(rows, rowBytes(own.Cols.Len())) {
			copy(buf[at:], row)
			at += stride
		}
	}
	return buf[:r.Rows.Len()*stride], nil
}

// A span is the bytes of a file from a range's first to its last.
type span struct {
	file                 *os.File // of the copy, if that has the bytes as they are read
	offset               int64
	bytes, width, stride int // the last two of a row
}

func (at span) firstSector() int64 { return at.offset &^ (disk.Sector - 1) }

func (at span) lead() int { return int(at.offset - at.firstSector()) }

func (at span) sectorBytes() int { return ceilDiv(at.lead()+at.bytes, disk.Sector) * disk.Sector }

func (s *Shelf) spanOf(p piece, r store.Range) (at span) {
	rowBytes := s.model.tensors[r.Tensor].Type.RowBytes
	if p.inCopy() {
		at.file, at.offset, _ = placeOnDisk(s.model.local.tensors[r.Tensor], p.Rows)
	}
	at.width, at.stride = rowBytes(r.Cols.Len()), rowBytes(p.Cols.Len())
	at.offset += int64(r.Rows.Lo-p.Rows.Lo)*int64(at.stride) + int64(rowBytes(r.Cols.Lo-p.Cols.Lo))
	at.bytes = (r.Rows.Len()-1)*at.stride + at.width
	return at
}

// openDirect may return nil. The caller closes a file of the cache, since there may be too many to keep open.
func (s *Shelf) openDirect(p piece, at span) *os.File {
	if p.inCopy() {
		return s.direct[at.file]
	}
	return disk.OpenDirect(s.pathOf(p))
}

// read returns a range of a piece, in buf, of which so many bytes have arrived already.
func (s *Shelf) read(p piece, r store.Range, buf []byte, arrived int) ([]byte, error) {
	at := s.spanOf(p, r)
	rows := buf[at.lead():][:at.bytes]
	if arrived == 0 {
		file := s.openDirect(p, at)
		arrived, _ = file.ReadAt(buf[:at.sectorBytes()], at.firstSector()) // an ordinary read will say what is wrong
		if !p.inCopy() {
			_ = file.Close()
		}
	}
	var err error
	switch {
	case arrived >= at.lead()+at.bytes:
	case !p.inCopy():
		err = s.model.folder.ReadAt(p.file, rows, at.offset)
	case at.file != nil:
		_, err = at.file.ReadAt(rows, at.offset)
	default:
		rows, at.stride = buf[:r.Rows.Len()*at.width], at.width
		_, err = io.ReadFull(readRange(s.model.local.tensors[r.Tensor], r), rows)
	}
	if err != nil {
		return nil, errChanged(s.pathOf(p), err)
	}
	for row := 1; row < r.Rows.Len() && at.width < at.stride; row++ {
		copy(rows[row*at.width:], rows[row*at.stride:][:at.width])
	}
	return rows[:r.Rows.Len()*at.width], nil
}

func (s *Shelf) pathOf(p piece) string {
	if p.inCopy() {
		return s.model.local.paths[p.Tensor]
	}
	return s.model.folder.Path(p.file)
}
