package ollama

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/weights/ollama/ollamatest"
)

const library = "registry.ollama.ai/library/"

func TestNamesLeadToTheirWeights(t *testing.T) {
	s := ollamatest.New(t)
	s.Add(library+"llama3.2/1b", "template", "{{ .Prompt }}", "model", "small", "projector", "eyes")
	s.Add(library+"llama3.2/latest", "model", "usual")
	s.Add("registry.ollama.ai/user/model/tag", "model", "theirs")
	s.Add("hf.co/Owner/Repo-GGUF/Q4_K_M", "model", "from the hub")
	s.Add("localhost:5000/me/mine/latest", "model", "private")
	home := s
	home.Dir = filepath.Join(os.Getenv("HOME"), ".ollama", "models")
	home.Add(library+"llama3.2/1b", "model", "hidden")
	home.Add(library+"qwen3/latest", "model", "at home")
	for name, want := range map[string]string{
		"llama3.2:1b": "small", "LLaMA3.2:1B": "small", "library/llama3.2:1b": "small", "registry.ollama.ai/library/llama3.2:1b": "small",
		"llama3.2": "usual", "llama3.2:latest": "usual", "user/model:tag": "theirs", "qwen3": "at home", "localhost:5000/me/mine": "private",
		"hf.co/Owner/Repo-GGUF:Q4_K_M": "from the hub", "https://hf.co/owner/repo-gguf:q4_k_m": "from the hub",
	} {
		m, err := Find(name)
		if got, _ := os.ReadFile(m.Path); err != nil || string(got) != want || m.Modified.IsZero() {
			t.Errorf("%s gives %q and %v, want %q", name, got, err, want)
		}
	}
}

func TestNamesStayInTheFolder(t *testing.T) {
	for _, name := range []string{"", "..", "../a", "a/../b", "../../a", "/a", "/a/b", "a/b/c/d", "a:..", "a:b/../c", "a/", "a:", ":a", `a\..\b`, "a\n", "./a", strings.Repeat("a", 81)} {
		if _, err := Find(name); IsName(name) || err == nil || !strings.Contains(err.Error(), "not a name") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestUnusableModelsAreExplained(t *testing.T) {
	s := ollamatest.New(t)
	s.Add(library+"tuned/latest", "model", "base", "adapter", "lora")
	s.Add(library + "remote/cloud")
	s.Add(library+"mlx/latest", "tensor", "one")
	s.Add(library+"parts/latest", "model", "one", "model", "two")
	s.Write("outside", "weights")
	for name, digest := range map[string]string{"escapes": "../outside", "pruned": "sha256:" + strings.Repeat("0", 64)} {
		s.Write("manifests/"+library+name+"/latest", `{"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "`+digest+`"}]}`)
	}
	s.Write("manifests/"+library+"torn/latest", `{"layers": [`)
	for name, want := range map[string]string{
		"tuned": "LoRA adapter", "remote:cloud": "no GGUF file", "mlx": "no GGUF file", "parts": "several layers",
		"escapes": "missing", "pruned": `"ollama pull pruned" again`, "torn": "not valid JSON",
		"tuned:7b": `"ollama pull tuned:7b"`, "hf.co/a/b:Q8_0": "name it hf:a/b:Q8_0",
	} {
		if _, err := Find(name); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s gives %v, want %q in it", name, err, want)
		}
	}
}
