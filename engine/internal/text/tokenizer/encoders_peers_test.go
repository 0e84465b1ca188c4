//go:build peers

package tokenizer

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/goclust/goclust/internal/testkit/need"
)

const unigramEncoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

func framed(tok *Tokenizer, text string) []int32 {
	ids, _ := tok.Frame(tok.Encode(text, Options{Special: true}), nil)
	return ids
}

func TestPublishedEncodersVocabularies(t *testing.T) {
	python := need.Python(t, "tokenizers", "huggingface_hub", "gguf")
	own := []string{"Which board is the fastest?", "İstanbul'da ΟΔΟΣ naïve café, ｆｕｌｌ ﬁ ① 日本語の文。한국어 x\u200by\u00adz", "a▁b ▁ " + strings.Repeat("ab", 50) + " " + strings.Repeat("ab", 51)}
	// There goclust follows SentencePiece. Hugging Face applies its rules to whole graphemes, and takes U+0085 for a space.
	marks := regexp.MustCompile(`[\pM\x{85}\x{200c}\x{200d}]`)
	for _, name := range []string{"sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-multilingual-cased", "FacebookAI/roberta-base", unigramEncoder} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			texts := slices.Concat(own, variedTexts(5, 1000))
			whole := strings.Join(texts, "")
			for i := range texts {
				texts[i] = strings.ReplaceAll(texts[i], "<|endoftext|>", "") // a word in RoBERTa, and to goclust always an end
				if name == unigramEncoder {
					texts[i] = marks.ReplaceAllString(norm.NFC.String(texts[i]), "")
				}
			}
			var references map[string]struct {
				Dir, GGUF   string
				Texts       [][]int32
				Pair, Types []int32
			}
			runJSON(t, &references, mustJSON(t, texts), python, "testdata/encoders.py", t.TempDir(), name)
			want := references[name]
			fromFolder, err := FromFolder(want.Dir)
			if err != nil {
				t.Fatal(err)
			}
			converted := mustOpen(t, want.GGUF)
			for _, tok := range []*Tokenizer{fromFolder, converted} {
				for i, text := range texts {
					sameIDs(t, tok, framed(tok, text), want.Texts[i])
				}
				ids, types := tok.Frame(tok.Encode(texts[0], Options{}), tok.Encode(texts[1], Options{}))
				sameIDs(t, tok, ids, want.Pair)
				sameIDs(t, tok, types, want.Types)
			}
			if name == unigramEncoder {
				prompt := filepath.Join(t.TempDir(), "prompt")
				if err := os.WriteFile(prompt, []byte(whole), 0o600); err != nil {
					t.Fatal(err)
				}
				var ids []int32
				runJSON(t, &ids, nil, need.Program(t, "llama-tokenize"), "-m", want.GGUF, "-f", prompt, "--ids", "--no-escape")
				sameIDs(t, converted, framed(converted, whole), ids)
			}
		})
	}
}
