package models_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A tower that opens must see, or say why not.
func FuzzTower(f *testing.F) {
	f.Add(modelstest.Tower("qwen35").Bytes())
	f.Add(modelstest.Tower("gemma4").Bytes())
	picture, err := png.Decode(bytes.NewReader(modelstest.Picture(24, 16, 0)))
	if err != nil {
		f.Fatal(err)
	}
	path := filepath.Join(f.TempDir(), "mmproj.gguf")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := checkpoint.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		for _, architecture := range []string{"qwen35", "gemma3", "gemma4", "llama"} {
			tower, err := models.OpenTower(file, architecture, &nn.Model{Width: 48, Vocab: 331, Layers: []nn.Chain{{nn.Residual{}}}})
			if err != nil || tower.Bytes(cpu.Sizes{}) > 64<<20 {
				continue
			}
			device := cpu.New(1)
			if eye, err := tower.Load(t.Context(), device); err == nil {
				_, _ = eye.See(t.Context(), picture.(*image.RGBA))
			}
			device.Close()
		}
	})
}
