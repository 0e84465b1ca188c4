package hub

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestATowerIsChosenByNameAndType(t *testing.T) {
	for files, want := range map[string]string{
		"":                                   "",
		"mmproj-F32 mmproj-BF16 mmproj-F16":  "mmproj-F16",
		"mmproj-model-f32 mmproj-model-q8_0": "mmproj-model-q8_0",
		"mmproj-seer-27b-f16 mmproj-seer-4b-Q8_0 mmproj-seer-4b-f32": "mmproj-seer-4b-Q8_0",
		"mmproj-F16 seer-4b.mmproj-f16 old/mmproj-seer-4b-f16":       "seer-4b.mmproj-f16",
	} {
		rev := revision{files: map[string]file{"Seer-4B-Q4_K_M.gguf": {}}}
		for name := range strings.FieldsSeq(files) {
			rev.files[name+".gguf"] = file{}
		}
		if got := strings.TrimSuffix(chooseTower(rev, ""), ".gguf"); got != want {
			t.Errorf("of %s it takes %q, want %q", files, got, want)
		}
	}
}

func TestATowerIsDownloadedOnce(t *testing.T) {
	m := newMock(t, map[string]string{weights: "model", "mmproj-F16.gguf": "small", "mmproj-F32.gguf": "large"})
	if _, err := m.resolve(t.Context(), model, true, nil); err != nil {
		t.Fatal(err)
	}
	var requests []int
	for range 2 {
		r, err := m.newResolver(t.Context(), model, true, nil)
		if err != nil {
			t.Fatal(err)
		}
		path, err := r.fetchTower(t.Context())
		r.client.close()
		if err != nil || filepath.Base(path) != "mmproj-F16.gguf" {
			t.Fatalf("got %q, %v", path, err)
		}
		requests = append(requests, m.requests)
	}
	if requests[0] != requests[1] || !slices.Equal(m.downloads, []string{weights, "mmproj-F16.gguf"}) {
		t.Errorf("after %v requests the downloads are %v", requests, m.downloads)
	}
}
