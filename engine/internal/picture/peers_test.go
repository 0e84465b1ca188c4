//go:build peers

package picture

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestPixelsMatchPillow(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), need.Python(t, "PIL", "numpy"), "testdata/reference.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	references, _ := filepath.Glob(filepath.Join(dir, "*.rgb"))
	if len(references) != 8*11 {
		t.Fatalf("%d pictures", len(references))
	}
	for _, reference := range references {
		path := strings.TrimSuffix(reference, ".rgb")
		got, want := mustDecode(t, modelfiletest.Read(t, path)), modelfiletest.Read(t, reference)
		tolerance := 6 // Pillow interpolates the planes of colour
		if strings.HasSuffix(path, ".png") || strings.Contains(path, "lossless") {
			tolerance = 1
		}
		worst := 0
		for i, level := range want {
			d := int(got.Pix[i/3*4+i%3]) - int(level)
			worst = max(worst, d, -d)
		}
		if worst > tolerance {
			t.Errorf("%s is off by %d levels", filepath.Base(path), worst)
		}
	}
}
