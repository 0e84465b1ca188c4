package engine

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

func TestCompressedCachesAndTablesOfExperts(t *testing.T) {
	dir := modelstest.WriteFolder(t, modelstest.MoreConfigs["deepseek4"], 0)
	file, m, err := models.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	load := func() (*nn.Decoder, error) {
		device := cpu.New(1)
		defer device.Close()
		share := nn.Share{Layers: interval.Range{Hi: len(m.Layers)}, Vocab: interval.Range{Hi: m.Vocab}}
		return m.Load(t.Context(), file, share, nn.Settings{Device: device, Cache: dtype.F16})
	}
	d, err := load()
	if err != nil {
		t.Fatal(err)
	}
	planned := 0.0
	for _, costs := range m.Shape(file, cpu.Sizes{}, dtype.F16).Axes[0].Layers {
		planned += costs[nn.ByGroups].State[state.Full]
	}
	const vectorBytes = 2 * 64 // with its padding
	if kept := d.StateBytes[state.Full]; planned != float64(kept) || kept > backend.PageTokens*vectorBytes {
		t.Errorf("three layers keep %d bytes of a page, and the plan counts %g; want less than one layer's vectors", kept, planned)
	}

	table, err := file.Tensor("blk.1.ffn_gate_tid2eid.weight", m.Vocab, 3)
	if err != nil {
		t.Fatal(err)
	}
	_, offset, _ := table.Data.Outer()
	weights, err := os.OpenFile(filepath.Join(dir, "model.safetensors"), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer weights.Close()
	if _, err := weights.WriteAt(binary.LittleEndian.AppendUint32(nil, math.Float32bits(4)), offset); err != nil {
		t.Fatal(err)
	}
	if _, err := load(); err == nil || !strings.Contains(err.Error(), "names expert 4 of 4") {
		t.Errorf("a table that names no expert gives %v", err)
	}
}
