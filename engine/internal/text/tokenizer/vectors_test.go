package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/internal/testkit/need"
)

var sharedVocabularies = []string{"llama-spm", "phi-3", "gpt-2", "starcoder", "qwen2", "llama-bpe"}

// wordPieceVocabulary loses case, accents and spacing.
const wordPieceVocabulary = "bert-bge"

func vocabPath(t testing.TB, name string) string {
	t.Helper()
	folder := "data/vocab"
	if name == wordPieceVocabulary {
		folder += "-wordpiece"
	}
	return filepath.Join(need.Shared(t, folder), "ggml-vocab-"+name+".gguf")
}

func openGGUF(path string) (*Tokenizer, error) {
	f, err := gguf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return FromGGUF(f)
}

func mustOpen(t testing.TB, path string) *Tokenizer {
	t.Helper()
	tok, err := openGGUF(path)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestVectors(t *testing.T) {
	for _, name := range append(sharedVocabularies, wordPieceVocabulary) {
		t.Run(name, func(t *testing.T) {
			path := vocabPath(t, name)
			tok := mustOpen(t, path)
			texts := strings.Split(readFile(t, path+".inp"), "\n__ggml_vocab_test__\n")
			lines := strings.Split(readFile(t, path+".out"), "\n")
			if len(texts) != 47 || len(lines) != 47 {
				t.Fatalf("%d texts and %d lines of ids; want 46 of each", len(texts)-1, len(lines)-1)
			}
			for i, text := range texts[:46] {
				if got, want := fmt.Sprint(tok.Encode(text, Options{})), fmt.Sprint(strings.Fields(lines[i])); got != want {
					t.Errorf("%q:\n got %s\nwant %s", text, got, want)
				}
				if got := tok.Decode(tok.Encode(text, Options{BOS: true})); got != text && name != wordPieceVocabulary {
					t.Errorf("%q came back as %q", text, got)
				}
			}
		})
	}
}

func TestStories260K(t *testing.T) {
	dir := need.Shared(t, "data/stories260K")
	tok := mustOpen(t, filepath.Join(dir, "stories260K-f32.gguf"))
	for _, line := range strings.Split(strings.TrimSpace(readFile(t, filepath.Join(dir, "greedy.jsonl"))), "\n") {
		var c struct {
			Prompt, Text string
			PromptIDs    []int32 `json:"prompt_ids"`
			IDs          []int32
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if got := tok.Encode(c.Prompt, Options{BOS: true, Special: true}); !slices.Equal(got, c.PromptIDs) {
			t.Errorf("%q: got %v, want %v", c.Prompt, got, c.PromptIDs)
		}
		if got := tok.Decode(c.IDs); got != c.Text {
			t.Errorf("got %q, want %q", got, c.Text)
		}
	}
}

func TestEndTokensOfRealVocabularies(t *testing.T) {
	for name, want := range map[string][]int32{
		"llama-spm": {2},
		"phi-3":     {2, 32000, 32007},
		"llama-bpe": {128001, 128009},
		"qwen2":     {151643, 151645},
	} {
		if got := endTokens(mustOpen(t, vocabPath(t, name))); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func BenchmarkFromGGUF(b *testing.B) {
	f, err := gguf.Open(vocabPath(b, "llama-bpe"))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := FromGGUF(f); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	const sentence = "The quick brown fox (aged 12) didn't jump over 3,500 sleeping dogs.\n"
	for _, name := range []string{"llama-spm", "starcoder", "llama-bpe"} {
		tok := mustOpen(b, vocabPath(b, name))
		for _, unit := range []string{sentence, "a", " "} {
			text := strings.Repeat(unit, 1<<20/len(unit))
			b.Run(fmt.Sprintf("%s/%.3q", name, unit), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					tok.Encode(text, Options{})
				}
			})
		}
	}
}
