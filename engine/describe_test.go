package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/weights/ollama/ollamatest"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

var halfSpec = checkpointtest.Spec{Layers: 3, Width: 64, FeedForward: 96, Context: 64, Type: dtype.BF16}

func ggufWith(t *testing.T, metadata map[string]any) gguftest.File {
	t.Helper()
	f, err := checkpointtest.GGUF(halfSpec)
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(f.Metadata, metadata)
	return f
}

func folderWith(t *testing.T, generationConfig string) string {
	t.Helper()
	dir := checkpointtest.WriteFolder(t, halfSpec)
	if err := os.WriteFile(filepath.Join(dir, "generation_config.json"), []byte(generationConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// fromAfar loads a model that only rank 1 has.
func fromAfar(t *testing.T, name string, opts Options, lead func(*Model)) {
	t.Helper()
	opts.Split = "pipeline"
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		m, err := Load(ctx, c, []string{"absent.gguf", name}[c.Rank()], &opts)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			lead(m)
		} else {
			err = m.Follow(ctx)
		}
		return cmp.Or(err, m.Close(ctx))
	})
}

func TestDescribe(t *testing.T) {
	const attention, feedForward, norms = 2*64*64 + 2*32*64, 3 * 96 * 64, 2 * 64
	folder := checkpointtest.WriteFolder(t, halfSpec)
	for _, c := range []struct{ path, weights, format, typ string }{
		{path: gguftest.Write(t, ggufWith(t, nil)), format: "gguf", typ: "BF16"},
		{path: gguftest.Write(t, ggufWith(t, map[string]any{"general.file_type": uint32(15)})), format: "gguf", typ: "Q4_K_M"},
		{path: gguftest.Write(t, ggufWith(t, map[string]any{"general.file_type": "many"})), format: "gguf", typ: "BF16"},
		{path: folder, weights: "model.safetensors", format: "safetensors", typ: "BF16"},
	} {
		info, err := os.Stat(filepath.Join(c.path, c.weights))
		if err != nil {
			t.Fatal(err)
		}
		want := Description{
			Architecture: "llama", Parameters: 3*(attention+feedForward+norms) + 2*checkpointtest.Vocab*64 + 64, Type: c.typ, Format: c.format,
			Bytes: info.Size(), Context: 64, Width: 64, Layers: 3, Kind: Generation, Modified: info.ModTime(),
		}
		check := func(got Description) {
			t.Helper()
			if got.Modified.Equal(want.Modified) {
				got.Modified = want.Modified
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		got, err := Describe(t.Context(), c.path)
		if err != nil {
			t.Fatal(err)
		}
		check(got)
		var opts Options
		if c.path == folder {
			opts.Quant, want.Type = "q8_0", "Q8_0"
		}
		fromAfar(t, c.path, opts, func(m *Model) { check(m.Describe()) })
	}
}

func TestDescribeDownloadsNothing(t *testing.T) {
	ollamatest.New(t)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	for name, want := range map[string]string{"absent.gguf": "no such file", "hf:owner/name": "load it once", "absent:1b": "ollama pull absent:1b"} {
		if _, err := Describe(t.Context(), name); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q in it", name, err, want)
		}
	}
}

func TestRecommend(t *testing.T) {
	advised := ggufWith(t, map[string]any{
		"general.sampling.temp": float32(0.6), "general.sampling.top_k": int32(20), "general.sampling.top_p": uint32(1),
		"general.sampling.min_p": float32(0), "general.sampling.penalty_repeat": 1.05,
	})
	odd := ggufWith(t, map[string]any{
		"general.sampling.temp": float32(math.NaN()), "general.sampling.top_k": float32(1.5), "general.sampling.top_p": float32(95),
		"general.sampling.min_p": "low", "general.sampling.penalty_repeat": int32(-1),
	})
	store := ollamatest.New(t)
	store.Add("registry.ollama.ai/library/tuned/latest", "model", string(advised.Bytes()), "params", `{"temperature": 0, "top_k": "9", "stop": ["User:", 3, ""]}`)
	store.Add("registry.ollama.ai/library/torn/latest", "model", string(odd.Bytes()), "params", `{"temperature": 0`)
	usual := Request{Temperature: 0.8, TopK: 40, TopP: 0.95, MinP: 0.05, MaxTokens: 7, Stop: []string{"."}}
	for name, change := range map[string]func(*Request){
		gguftest.Write(t, advised): func(r *Request) { r.Temperature, r.TopK, r.TopP, r.MinP, r.RepeatPenalty = 0.6, 20, 1, 0, 1.05 },
		gguftest.Write(t, odd):     func(*Request) {},
		"torn":                     func(*Request) {},
		"tuned": func(r *Request) {
			r.Temperature, r.TopK, r.TopP, r.MinP, r.RepeatPenalty, r.Stop = 0, 20, 1, 0, 1.05, []string{"User:"}
		},
		folderWith(t, `{"temperature": 0.7, "top_k": -1, "top_p": null, "min_p": [1], "repetition_penalty": 1.1}`): func(r *Request) {
			r.Temperature, r.TopK, r.RepeatPenalty = 0.7, 0, 1.1
		},
		folderWith(t, `{"do_sample": false, "temperature": 0.7, "top_k": 20.0}`): func(r *Request) { r.Temperature, r.TopK = 0, 20 },
	} {
		got, want := usual, usual
		change(&want)
		fromAfar(t, name, Options{}, func(m *Model) { m.Recommend(&got) })
		if !reflect.DeepEqual(got, want) || got.Check() != nil {
			t.Errorf("%s gives %+v, want %+v", name, got, want)
		}
	}
}

func TestOllamasModelsWorkByName(t *testing.T) {
	w := newTeller(t, halfSpec)
	nameless := ggufWith(t, nil)
	delete(nameless.Metadata, "general.name")
	ollamatest.New(t).Add("registry.ollama.ai/library/tiny/1b", "model", string(nameless.Bytes()))
	inGroup(t, 2, Options{}, func(ctx context.Context, g *Group) error {
		m, err := teller{path: "tiny:1b", want: w.want}.load(ctx, g, Options{Draft: "tiny:1b"})
		if err == nil && m.Info().Name != "tiny:1b" {
			t.Errorf("it is called %s", m.Info().Name)
		}
		return err
	})
	if _, err := OpenTokenizer(t.Context(), "tiny:1b", nil); err != nil {
		t.Error(err)
	}

	t.Chdir(t.TempDir())
	if err := checkpointtest.SaveGGUF("tiny:1b", checkpointtest.Spec{Layers: 1, Width: 32, FeedForward: 32}); err != nil {
		t.Fatal(err)
	}
	if d, err := Describe(t.Context(), "tiny:1b"); err != nil || d.Layers != 1 {
		t.Errorf("a file of that name gives %+v and %v", d, err)
	}
}
