package transfer

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/ranks"
)

// A table reads the tensor of [checkpoint.TableName] from the local copy. It is in no
// manifest, so only a sample of its rows can show that the files have changed.
type table struct {
	checkpoint.Tensor
	local *localCopy
	path  string

	mu      sync.Mutex
	sample  uint64      // the sum of the rows' hashes
	seen    []fileState // when that was last right, or nil
	checked time.Time
}

const (
	sampledRows = 256
	// tableCheckPeriod is how long rows are read before the files' times are looked at again.
	tableCheckPeriod = time.Second
)

// adoptTable has rank 0 read a model's table, if it has one, from its own files.
func (m *Model) adoptTable(c *ranks.Comm) error {
	i, ok := m.index[checkpoint.TableName]
	switch {
	case ok && m.sourceRank != 0:
		return fmt.Errorf("the model has an n-gram table of %.3g GB, which rank 0 reads from its own disk, and %s lacks the model's files; list %s first, or copy or mount them",
			float64(m.tensors[i].Data.Size())/1e9, c.Member(0).Host, m.source.Host)
	case !ok || c.Rank() != 0:
		return nil
	}
	m.table = &table{Tensor: m.local.tensors[i], local: m.local, path: m.local.paths[i]}
	m.tensors[i].Data = io.NewSectionReader(m.table, 0, m.table.Data.Size())
	return nil
}

func (t *table) ReadAt(p []byte, offset int64) (int, error) {
	if err := t.check(tableCheckPeriod); err != nil {
		return 0, err
	}
	n, err := t.Data.ReadAt(p, offset)
	if err != nil {
		return 0, t.unreadable(err)
	}
	return n, nil
}

func (t *table) WillRead(offset, size int64) { modelfile.WillRead(t.Data, offset, size) }

func (t *table) unreadable(err error) error {
	return fmt.Errorf("%s %w: %v", t.path, ErrChanged, err) //nolint:errorlint // io.EOF would pass for success
}

// check takes the sample at first, and later holds the files to it if they have been touched.
// It trusts a check that is younger than some time.
func (t *table) check(trusted time.Duration) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.checked) < trusted {
		return nil
	}
	if states := t.local.currentStates(); !slices.Equal(states, t.seen) {
		t.checked = time.Time{}
		sample, err := t.takeSample()
		switch {
		case err != nil:
			return t.unreadable(err)
		case t.seen != nil && sample != t.sample:
			return fmt.Errorf("%s %w", t.path, ErrChanged)
		}
		t.sample, t.seen = sample, states
	}
	t.checked = time.Now()
	return nil
}

func (t *table) takeSample() (sum uint64, _ error) {
	row := make([]byte, t.Type.RowBytes(t.Cols))
	offset := func(i int) int64 { return int64(i) * int64(t.Rows-1) / (sampledRows - 1) * int64(len(row)) }
	for i := range sampledRows {
		t.WillRead(offset(i), int64(len(row)))
	}
	for i := range sampledRows {
		if _, err := t.Data.ReadAt(row, offset(i)); err != nil {
			return 0, err
		}
		sum += hashRow(i, row)
	}
	return sum, nil
}
