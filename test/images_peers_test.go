//go:build peers

package test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// smolVLM is the published model, set to see each image as one tile.
func smolVLM(t *testing.T, python string) string {
	dir := t.TempDir()
	outside(t, python, "-c", `import json, pathlib, sys, huggingface_hub as hub
for file in pathlib.Path(hub.snapshot_download("HuggingFaceTB/SmolVLM-256M-Instruct", allow_patterns=["*.json", "*.safetensors"])).iterdir():
    own = pathlib.Path(sys.argv[1], file.name)
    if file.name == "preprocessor_config.json":
        own.write_text(json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False}))
    else:
        own.symlink_to(file)`, dir)
	return dir
}

func TestMakersClientsAndChatShowImages(t *testing.T) {
	python := need.Python(t, "openai", "anthropic", "ollama", "PIL", "huggingface_hub")
	model := smolVLM(t, python)
	s := serveOn(t, 2, "-m", model, "--alias", "m", "--api-key", apiKey, "--temp", "0")
	outside(t, python, "testdata/image_clients.py", s.url, apiKey)
	s.stop()

	var yellow bytes.Buffer
	path := filepath.Join(t.TempDir(), "a picture.png")
	if err := png.Encode(&yellow, image.NewPaletted(image.Rect(0, 0, 64, 64), color.Palette{color.RGBA{255, 255, 0, 255}})); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, yellow.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := goclust(t, "chat", "-m", model, "--temp", "0", "-n", "8")
	cmd.Stdin = strings.NewReader("/image '" + path + "'\nWhat color is this image? Answer in one word.\n")
	if got := begin(t, cmd).result(); !strings.Contains(strings.ToLower(got), "yellow") {
		t.Errorf("the model says %q", got)
	}
}
