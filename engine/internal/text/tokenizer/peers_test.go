//go:build peers

package tokenizer

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/internal/testkit/need"
)

// runJSON runs a program and decodes what it prints.
func runJSON(t *testing.T, result any, stdin []byte, program string, args ...string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, result)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
}

// sameIDs shows the tokens around the first difference.
func sameIDs(t *testing.T, tok *Tokenizer, got, want []int32) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	got, want = got[max(0, at-3):min(len(got), at+6)], want[max(0, at-3):min(len(want), at+6)]
	t.Fatalf("token %d differs:\n got %v %q\nwant %v %q", at, got, pieces(tok, got), want, pieces(tok, want))
}

// compareWithHuggingFace returns how many tokenizers it compared.
func compareWithHuggingFace(t *testing.T, args ...string) int {
	python := need.Python(t, "tokenizers", "huggingface_hub")
	texts, patterns := variedTexts(1, 1000), make(map[string][]string)
	for _, f := range families {
		patterns[strings.Fields(f.names)[0]] = f.patterns
	}
	var references []struct {
		Dir            string
		Special, Plain [][]int32
	}
	request := mustJSON(t, object{"texts": texts, "families": patterns})
	runJSON(t, &references, request, python, append([]string{"testdata/reference.py"}, args...)...)
	for _, want := range references {
		t.Run(filepath.Base(want.Dir), func(t *testing.T) {
			tok, err := FromFolder(want.Dir)
			if err != nil {
				t.Fatal(err)
			}
			for i, text := range texts {
				sameIDs(t, tok, tok.Encode(text, Options{Special: true}), want.Special[i])
				sameIDs(t, tok, tok.Encode(text, Options{BOS: true}), want.Plain[i])
			}
		})
	}
	return len(references)
}

func TestHuggingFaceShapes(t *testing.T) {
	if n := compareWithHuggingFace(t, t.TempDir()); n <= len(families) {
		t.Errorf("compared only %d tokenizers", n)
	}
}

func TestHuggingFaceSmolLM2(t *testing.T) {
	const model = "HuggingFaceTB/SmolLM2-135M-Instruct"
	if compareWithHuggingFace(t, "--cached", model) == 0 {
		need.Skip(t, "needs %[1]s in the Hugging Face cache; run hf download %[1]s", model)
	}
}

func compareWithLlamaCpp(t *testing.T, path, text string, special bool) {
	program, prompt := need.Program(t, "llama-tokenize"), filepath.Join(t.TempDir(), "prompt")
	if err := os.WriteFile(prompt, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"-m", path, "-f", prompt, "--ids", "--no-escape"}
	if !special {
		args = append(args, "--no-parse-special")
	}
	var want []int32
	runJSON(t, &want, nil, program, args...)
	tok := mustOpen(t, path)
	sameIDs(t, tok, tok.Encode(text, Options{BOS: true, Special: special}), want)
}

// departures matches the text on which llama.cpp departs from Hugging Face's
// tokenizers, by vocabulary or family. There goclust follows the latter.
var departures = map[string]string{
	"phi-3":          wideSpace, // it strips only ASCII after a token
	"deepseek-llm":   wideSpace, // it replaces these before it matches a range
	"deepseek-coder": wideSpace,
	"deepseek-v3":    `~`,            // missing from its table of symbols
	"tekken":         `[^[:ascii:]]`, // its patterns know the case of ASCII letters only
	"gpt-4o":         `[^[:ascii:]]`,
	"kimi-k2":        `[^[:ascii:]]`, // it leaves marks out of words
}

const wideSpace = `[\x{85}\x{a0}\x{2028}\x{3000}]`

func textForLlamaCpp(name string, seed uint64, n int) string {
	text := "Begin" + strings.Join(variedTexts(seed, n), "")
	return regexp.MustCompile(departures[name]).ReplaceAllString(text, "")
}

func TestLlamaCppVocabularies(t *testing.T) {
	for _, name := range sharedVocabularies {
		t.Run(name, func(t *testing.T) {
			text := textForLlamaCpp(name, 2, 1000)
			if name == "qwen2" {
				text = norm.NFC.String(text) // llama.cpp leaves this step out
			}
			compareWithLlamaCpp(t, vocabPath(t, name), text, false)
			if name == "qwen2" {
				// llama.cpp takes Qwen's ordinary word </s> for a control token.
				text = strings.ReplaceAll(text, "</s>", "")
			}
			compareWithLlamaCpp(t, vocabPath(t, name), text, true)
		})
	}
}

// TestLlamaCppFamilies runs one vocabulary under each family's name.
func TestLlamaCppFamilies(t *testing.T) {
	f, err := gguf.Open(vocabPath(t, "llama-bpe"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	metadata := object{"general.architecture": "llama", keyPrefix + "model": "gpt2", keyPrefix + "bos_token_id": uint32(128000)}
	for _, key := range []string{keyPrefix + "tokens", keyPrefix + "merges"} {
		if metadata[key], err = f.Strings(key); err != nil {
			t.Fatal(err)
		}
	}
	for _, family := range families {
		name := strings.Fields(family.names)[0]
		t.Run(name, func(t *testing.T) {
			text := textForLlamaCpp(name, 3, 1000)
			if name == "qwen35" {
				text = norm.NFC.String(text) // llama.cpp leaves this step out
			}
			metadata[keyPrefix+"pre"] = name
			compareWithLlamaCpp(t, gguftest.Write(t, gguftest.File{Metadata: metadata}), text, false)
		})
	}
}

// Each is built by its class in transformers, and converted by gguf's readers of vocabularies.
func TestQwen35AndGemma4(t *testing.T) {
	python := need.Python(t, "transformers", "gguf")
	markers := strings.Fields("<bos> <eos> <|turn> <turn|> <|channel> <channel|> <|think|> <|im_start|> <think> </think> <tool_call>")
	texts := variedTexts(4, 1000)
	for i := 0; i < len(texts); i += 5 {
		texts[i] += "x" + markers[i/5%len(markers)] + texts[i+1]
	}
	var references map[string]struct {
		Dir, GGUF string
		Texts     [][]int32
		Ends      []int32
	}
	runJSON(t, &references, mustJSON(t, object{"texts": texts}), python, "testdata/families.py", t.TempDir())
	for _, name := range []string{"qwen35", "gemma4"} {
		t.Run(name, func(t *testing.T) {
			want := references[name]
			fromFolder, err := FromFolder(want.Dir)
			if err != nil {
				t.Fatal(err)
			}
			for _, tok := range []*Tokenizer{fromFolder, mustOpen(t, want.GGUF)} {
				for i, text := range texts {
					sameIDs(t, tok, tok.Encode(text, Options{Special: true}), want.Texts[i])
				}
				sameIDs(t, tok, endTokens(tok), want.Ends)
				if _, wanted := tok.BOS(); wanted != (name == "gemma4") {
					t.Errorf("BOS is wanted: %v", wanted)
				}
			}
			text := norm.NFC.String("Begin" + strings.Join(texts, ""))
			compareWithLlamaCpp(t, want.GGUF, text, false)
			compareWithLlamaCpp(t, want.GGUF, text, true)
		})
	}
}
