package safetensors

import (
	"fmt"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
)

func FuzzIndex(f *testing.F) {
	dir := f.TempDir()
	modelfiletest.Write(f, dir, "a", safetensorstest.Bytes(sample[0]))
	modelfiletest.Write(f, dir, "b", safetensorstest.Bytes(sample[1]))
	f.Add(fmt.Appendf(nil, `{"metadata": {"total_size": 1}, "weight_map": {%q: "a", %q: "b"}}`, sample[0].Name, sample[1].Name))
	f.Add(fmt.Appendf(nil, "\ufeff"+`{"weight_map": {%q: "b", "other": "./a"}}`, sample[0].Name))
	for _, length := range []int{maxShardName, 2000} {
		f.Add(fmt.Appendf(nil, `{"weight_map": {"a": "%0*d"}}`, length, 0))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		modelfiletest.Write(t, dir, IndexName, index)
		folder, err := OpenFolder(dir)
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		defer folder.Close()
		if n := len(folder.Tensors); n < 1 || n > 2 {
			t.Errorf("two shards of one tensor each gave %d", n)
		}
	})
}
