//go:build peers

package models

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestTransformersReadsFoldersAlike(t *testing.T) {
	python := need.Python(t, "torch", "transformers")
	var dirs []string
	for _, more := range []string{
		`"rope_theta": 500000`,
		`"rope_scaling": {"type": "linear", "factor": 2.5}`,
		`"rope_scaling": {"rope_type": "llama3", ` + llama3 + `}, "max_position_embeddings": 8192`,
		`"rope_parameters": {"rope_type": "default", "rope_theta": 16}`,
		`"model_type": "mistral", "architectures": ["MistralForCausalLM"]`,
	} {
		dirs = append(dirs, smallFolder(t, more))
	}
	command := exec.CommandContext(t.Context(), python, append([]string{"testdata/resave.py"}, dirs...)...)
	var complaints strings.Builder
	command.Env, command.Stderr = append(os.Environ(), "HF_HUB_OFFLINE=1"), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}

	lines := json.NewDecoder(bytes.NewReader(output))
	for _, dir := range dirs {
		var freqs []float64
		if err := lines.Decode(&freqs); err != nil {
			t.Fatal(err)
		}
		ours, theirs := mustOpen(t, dir), mustOpen(t, filepath.Join(dir, "resaved"))
		checkFreqs(t, ours.attention(0).Rope, freqs...)
		if _, err := safetensors.ReadIndex(filepath.Join(theirs.Path, safetensors.IndexName)); err != nil {
			t.Errorf("the copy is not sharded: %v", err)
		}
		if !reflect.DeepEqual(ours.Model, theirs.Model) {
			t.Errorf("%+v became %+v", ours.Model, theirs.Model)
		}
		for _, w := range ours.Tensors() {
			if !slices.Equal(decode(t, ours, w.Name, w.Rows, w.Cols), decode(t, theirs, w.Name, w.Rows, w.Cols)) {
				t.Errorf("%s changed", w.Name)
			}
		}
	}
}
