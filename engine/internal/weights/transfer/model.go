// Package transfer gets each rank its share of a model, whichever rank's host has
// the files.
//
// The lowest rank that can open them is the source, and its bytes are the
// model. Another rank reads a range from its host's copy or cache only if the
// source has the same checksum for it, and is sent the rest. The first load
// leaves a manifest of checksums, to which all that is read later is held.
package transfer

import (
	"context"
	"io"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// Options are the settings of Open. The functions may be nil. They are called
// on rank 0 only, one at a time.
type Options struct {
	// Quant is the type to quantise to as the model loads. F32, the zero value,
	// leaves it as it is.
	Quant dtype.Type
	// Only16Bit leaves a model of any other type as it is. It is for a job of one rank.
	Only16Bit bool
	// Cache is the root of this rank's cache, by default [store.Dir].
	Cache string
	// Head is the path of a draft head, or [NoHead], or empty for the model's own.
	Head string
	// Tower names the file of a vision tower, or is [NoTower], or empty for the model's own. Rank 0's counts.
	Tower string

	// Download reports on the files of an hf: name.
	Download func(file string, done, total int64)
	// Transfer reports the bytes sent to each host that lacks some, last with
	// done equal to total.
	Transfer func(host string, done, total int64)
	// Notice tells of copies and cached ranges that could not be used.
	Notice func(text string)
}

// A Model is one rank's access to a model.
type Model struct {
	// Checkpoint has the source's headers, and on rank 0 its tokenizer. The parts
	// given to Load can be read from it. It is closed with the Model.
	Checkpoint *checkpoint.Checkpoint
	// Blocks is what the source has made of its settings.
	Blocks *nn.Model
	// About is the source's too.
	About About
	// ID is the same on all ranks, and for all copies of a model, whatever their
	// names and however they are split in files.
	ID string

	opts       Options
	source     ranks.Member
	sourceRank int // in the Comm that opened the model
	header     header
	tensors    []checkpoint.Tensor
	index      map[string]int // of tensors, by name
	local      *localCopy     // nil unless this host's files have the ID
	outlined   bool           // those are only headers and holes
	folder     *store.Folder
	tower      towerFiles
	table      *table // or nil

	// These are how the first load tells later ones what the model is.
	tallies    [][]*tally // for each tensor, during it
	loaded     bool
	manifest   [][]record           // for each tensor, on rank 0 and where there is a local copy
	embeddings map[int]*embedding   // by tensor, on the rank that reads them
	entries    map[store.Entry]bool // of the cache, whose checksums are the model's
	vouched    map[store.Entry]bool // the same of all hosts' caches, on rank 0

	// These are the parts that are left on disk in this load, and in the last one that held.
	paged, pagedAndConfirmed []*pagedPart

	// These are for a Prefetch.
	pacer   *pacer
	stashes bool // what a copy must quantise goes into the cache

	// These are for a later load that does without the cache.
	cacheFailed bool
	bypassCache bool
	lenders     []int
	borrower    *borrower
	kept        offheap.Arena

	mu     sync.RWMutex // guards the following against readers of the tensors
	whole  bool         // local is the very files that the source reads
	pieces [][]piece    // for each tensor, what is confirmed to be readable
}

// Close ends all access to the weights.
func (m *Model) Close() {
	if m.local != nil {
		m.local.close()
	}
	if m.folder != nil {
		_ = m.folder.Close() // it only releases a lock
	}
	m.tower.close()
	m.kept.Free()
}

// header is what every rank knows of the model.
type header struct {
	Name    string
	Blocks  *nn.Model
	About   About
	Tensors []tensorHeader
	// HeadID is like the model's ID, and empty without a draft head.
	HeadID, HeadFailure string
}

type tensorHeader struct {
	Name       string
	Type       dtype.Type
	Rows, Cols int
	Scale      float32
}

func (l *localCopy) header() header {
	h := header{Name: l.file.Name, Blocks: l.blocks, About: l.about, HeadID: l.headID, HeadFailure: l.headFailure}
	for _, t := range l.tensors {
		h.Tensors = append(h.Tensors, tensorHeader{t.Name, t.Type, t.Rows, t.Cols, t.Scale})
	}
	return h
}

// adopt gives the model tensors that read from its pieces.
func (m *Model) adopt(h header) {
	m.header, m.Blocks, m.About = h, h.Blocks, h.About
	if m.local != nil {
		m.local.conform(h)
	}
	m.pieces = make([][]piece, len(h.Tensors))
	m.index = make(map[string]int, len(h.Tensors))
	for i, t := range h.Tensors {
		m.index[t.Name] = i
		data := io.NewSectionReader(patchwork{m, i}, 0, int64(t.Rows)*int64(t.Type.RowBytes(t.Cols)))
		m.tensors = append(m.tensors, checkpoint.Tensor{Name: t.Name, Type: t.Type, Rows: t.Rows, Cols: t.Cols, Data: data, Scale: t.Scale})
	}
}

// openCache opens the model's folder, and the checksums of the local copy.
func (m *Model) openCache(ctx context.Context) (err error) {
	if m.folder != nil {
		return nil
	}
	root, err := m.cacheRoot()
	if err != nil {
		return err
	}
	name := m.Checkpoint.Name
	if m.opts.Quant != dtype.F32 {
		name += " as " + m.opts.Quant.String()
	}
	m.folder, err = store.Open(ctx, root, m.ID, name)
	if err == nil && m.local != nil && !m.loaded {
		m.local.sums = m.folder.Sums(m.local.stamp())
	}
	return err
}

func (m *Model) cacheRoot() (string, error) {
	if m.opts.Cache != "" {
		return m.opts.Cache, nil
	}
	return store.Dir()
}

// cached lists what the cache claims to hold, without opening it.
func (m *Model) cached() []store.Entry {
	root, err := m.cacheRoot()
	if err != nil {
		return nil
	}
	return store.Entries(root, m.ID)
}

func (m *Model) notice(text string) {
	if m.opts.Notice != nil {
		m.opts.Notice(text)
	}
}
