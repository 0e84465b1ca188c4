package transfer

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/ranks"
)

func TestAShelfReadsWithWhatTheSystemAllowsAndNamesItsFile(t *testing.T) {
	path := checkpointtest.WriteGGUF(t, small)
	part := checkpoint.Part{Tensor: "blk.1.ffn_down.weight", Rows: interval.Range{Lo: 5, Hi: 100}, Cols: interval.Range{Lo: 32, Hi: 96}, Paged: true}
	errs := newCluster(t, path).run(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		if err := m.Load(ctx, c, []checkpoint.Part{part}, func() error { return nil }); err != nil {
			return err
		}
		tensor := m.tensors[m.index[part.Tensor]]
		width := tensor.Type.RowBytes(part.Cols.Len())
		want := make([]byte, part.Rows.Len()*width)
		s, err := m.OpenShelf(1 << 20)
		if err = errors.Join(err, tensor.ReadRows(want, width, part.Rows.Lo, []interval.Range{part.Cols})); err != nil {
			return err
		}
		defer s.Close()
		read := func() (rows []byte, err error) {
			s.Start([]backend.Chunk{{}})
			if _, err = s.Wait(ctx); err == nil {
				_, rows, err = s.Take(0)
			}
			return rows, err
		}
		queue, direct := s.queue, s.direct
		defer func() { s.queue, s.direct = queue, direct }()
		for i, forgo := range []func(){func() {}, func() { s.queue = nil }, func() { s.direct = nil }} {
			forgo()
			if got, err := read(); err != nil || !bytes.Equal(got, want) {
				t.Errorf("way %d gives other bytes, or %v", i, err)
			}
		}

		s.queue, s.direct = queue, direct
		if err := os.Truncate(path, 0); err != nil {
			return err
		}
		if _, err := read(); !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), path) {
			t.Errorf("a file that is cut short gives %v", err)
		}

		// A read that never arrives is like none.
		s.Start(nil)
		s.stall = 0
		if _, err := s.Wait(ctx); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("a stall gives %v", err)
		}
		return nil
	})
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}
