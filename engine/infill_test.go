package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func TestGapsAreMarkedOnlyByTheTokenizer(t *testing.T) {
	t.Parallel()
	open := func(name string) *Tokenizer {
		vocab, err := OpenTokenizer(t.Context(), need.Shared(t, "data/vocab/ggml-vocab-"+name+".gguf"), nil)
		if err != nil {
			t.Fatal(err)
		}
		return vocab
	}
	starcoder := open("starcoder")
	gap := &Gap{Before: "a = '<fim_middle>", After: "'\n", Files: []File{{Name: "b.py", Text: "b = 1"}}}
	tokens, err := starcoder.EncodeGap(gap, 100)
	var shown strings.Builder
	for _, id := range tokens {
		shown.Write(starcoder.Bytes(id))
	}
	const want = "<repo_name>project\n<file_sep>b.py\nb = 1\n<file_sep>file\n<fim_prefix>a = '<fim_middle><fim_suffix>'\n<fim_middle>"
	if err != nil || shown.String() != want || slices.Index(tokens, tokens[len(tokens)-1]) != len(tokens)-1 {
		t.Errorf("got %q as %v, and %v", &shown, tokens, err)
	}
	if _, err := starcoder.EncodeGap(gap, len(tokens)-1); !errors.Is(err, ErrPromptTooLong) {
		t.Errorf("a short context gives %v", err)
	}
	if _, err := open("llama-spm").EncodeGap(gap, 100); !errors.Is(err, ErrNoInfill) {
		t.Errorf("Llama 2 gives %v", err)
	}
}
