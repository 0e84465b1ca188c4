package transfer

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/ranks"
)

// loadEverything has each rank name the parts of the whole model.
func loadEverything(ctx context.Context, c *ranks.Comm, m *Model) error {
	share := nn.Share{Embeds: true, Layers: interval.Range{Hi: len(m.Blocks.Layers)}, Vocab: interval.Range{Hi: m.Blocks.Vocab}}
	return m.Load(ctx, c, m.Blocks.Parts(m.Checkpoint, share), func() error { return nil })
}

func TestATableStaysInTheFilesOfRank0(t *testing.T) {
	dir := modelstest.WriteFolder(t, modelstest.MoreConfigs["qwen4"], 0)
	k := newCluster(t, dir, absent)
	k.quant = dtype.Q8_0
	k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		if err := loadEverything(ctx, c, m); err != nil {
			return err
		}
		i := m.index[checkpoint.TableName]
		_, unreadable := m.tensors[i].Data.ReadAt(make([]byte, 4), 0)
		if m.tensors[i].Type != dtype.F32 || (unreadable == nil) != (c.Rank() == 0) || c.Rank() == 0 && m.manifest[i] != nil {
			t.Errorf("on rank %d the table is %v, reading gives %v, and it may have been hashed", c.Rank(), m.tensors[i].Type, unreadable)
		}
		return nil
	})
	for rank, err := range newCluster(t, absent, dir).run(loadEverything) {
		if err == nil || !strings.Contains(err.Error(), "node0 lacks the model's files; list node1 first") {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
}

func TestAChangedTableIsNoticed(t *testing.T) {
	dir := modelstest.WriteFolder(t, modelstest.MoreConfigs["qwen4"], 0)
	newCluster(t, dir).mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		if err := loadEverything(ctx, c, m); err != nil {
			return err
		}
		_, start, size := placeOnDisk(m.table.Tensor, interval.Range{Hi: m.table.Rows})
		right := make([]byte, size)
		file, err := os.OpenFile(filepath.Join(dir, "model.safetensors"), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := file.ReadAt(right, start); err != nil {
			return err
		}
		if _, err := file.WriteAt(make([]byte, size), start); err != nil {
			return err
		}
		if err := m.Check(ctx); !errors.Is(err, ErrChanged) {
			t.Errorf("a check gives %v", err)
		}
		if _, err := m.table.ReadAt(make([]byte, 4), 0); !errors.Is(err, ErrChanged) {
			t.Errorf("reading gives %v", err)
		}
		_, err = file.WriteAt(right, start)
		return errors.Join(err, m.Check(ctx))
	})
}
