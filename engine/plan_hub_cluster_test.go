//go:build cluster

package engine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func TestEveryKindOfModelIsPlannedFromHeaders(t *testing.T) {
	paths := map[string]string{}
	for _, configs := range []map[string]string{modelstest.Configs, modelstest.MoreConfigs} {
		for name, config := range configs {
			paths[name] = modelstest.WriteFolder(t, config, 1)
		}
	}
	paths["with a head"] = modelstest.WriteHeaded(t, "qwen35", false)
	for name := range modelstest.Encoders {
		paths[name+" as an encoder"] = modelstest.WriteEncoder(t, name, nil)
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		t.Run(name, func(t *testing.T) {
			serveAsHub(t, paths[name])
			got, want := planAlone(t, "hf:some/model"), planAlone(t, paths[name])
			if got.Shares[0].WeightBytes != want.Shares[0].WeightBytes || got.Context != want.Context || got.DownloadBytes == 0 {
				t.Errorf("from the headers %+v; from the files %+v", got, want)
			}
		})
	}
}

func TestAPlanCountsTheHubsHeadAndTower(t *testing.T) {
	_, plain, apart := modelstest.QwenGGUFs(t, dtype.F32, dtype.F32)
	dir, size := t.TempDir(), 0
	tower := modelstest.Tower("qwen35")
	for name, content := range map[string][]byte{"m.gguf": plain.Bytes(), "mtp-m.gguf": apart.Bytes(), "mmproj-F16.gguf": tower.Bytes()} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		size += len(content)
	}
	serveAsHub(t, dir)
	if got := planAlone(t, "hf:some/model"); got.DownloadBytes != int64(size) {
		t.Errorf("%d of %d bytes are to be downloaded: %s", got.DownloadBytes, size, strings.Join(got.Notes, "; "))
	}
}
