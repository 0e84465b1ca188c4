package checkpoint

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
)

func FuzzShardsOfFP8ReadAsOneTable(f *testing.F) {
	f.Add([]byte("three shards, of rows of 2"), uint8(4), uint8(5), uint16(3), uint16(70))
	f.Add([]byte("the first is empty"), uint8(0), uint8(9), uint16(1), uint16(2))
	f.Fuzz(func(t *testing.T, stored []byte, first, second uint8, offset, size uint16) {
		rows := len(stored) / 2
		ends := []int{0, min(rows, int(first)), min(rows, int(first)+int(second)), rows}
		tensors := []safetensorstest.Tensor{{Name: "a.table.weight_scale", DType: "F32", Shape: []int{1}, Data: offheap.As[byte]([]float32{3})}}
		for i := range 3 {
			tensors = append(tensors, safetensorstest.Tensor{
				Name: fmt.Sprintf("a.table.shard_%d.weight", i), DType: "F8_E4M3", Shape: []int{ends[i+1] - ends[i], 2}, Data: stored[2*ends[i] : 2*ends[i+1]],
			})
		}
		dir := t.TempDir()
		for name, content := range map[string][]byte{"config.json": []byte("{}"), "model.safetensors": safetensorstest.Bytes(tensors...)} {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		c, err := Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if err := c.List(func(string) bool { return true }); err != nil {
			t.Fatal(err)
		}
		if err := c.OfferTable(".table", TableName); err != nil {
			t.Fatal(err)
		}
		table, err := c.Take(TableName, rows, 2)
		if err != nil {
			t.Fatal(err)
		}
		var floats []float32
		for _, b := range stored[:2*rows] {
			floats = append(floats, 3*dtype.E4M3ToFloat(b))
		}
		read := func(r io.ReaderAt) []byte {
			p := make([]byte, size)
			n, _ := r.ReadAt(p, int64(offset))
			return p[:n]
		}
		if got, want := read(table.Data), read(bytes.NewReader(offheap.As[byte](floats))); !bytes.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
