package tokenizer

import (
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

func FuzzGGUFVocabulary(f *testing.F) {
	for _, keys := range []object{sentencePieceKeys(), byteLevelKeys(), wordPieceKeys(), unigramKeys()} {
		f.Add(modelfiletest.Read(f, writeGGUF(f, keys)), "ab  é<s>1\xff")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		tok, err := openGGUF(modelfiletest.Write(t, dir, "vocabulary.gguf", file))
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		ids := tok.Encode(text, both)
		checkInRange(t, tok, ids)
		tok.Decode(ids)
	})
}
