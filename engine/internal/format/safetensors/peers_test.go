//go:build peers

package safetensors

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestWeightsMatchTransformers(t *testing.T) {
	python, dir := need.Python(t, "torch", "transformers"), t.TempDir()
	modelfiletest.Write(t, dir, SingleName, safetensorstest.Bytes(allForms()...))
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), python, "testdata/dequantize.py", filepath.Join(dir, SingleName))
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	var want map[string][]float32
	if err := json.Unmarshal(output, &want); err != nil {
		t.Fatal(err)
	}
	weights, err := openWeights(t, fp8Config, allForms()...)
	if err != nil || len(weights) != len(want) {
		t.Fatalf("%d weights, want %d: %v", len(weights), len(want), err)
	}
	for _, w := range weights {
		if _, got := readAll(t, w); !slices.Equal(got, want[w.Name]) {
			t.Errorf("%s differs from what transformers makes of it", w.Name)
		}
	}
}
