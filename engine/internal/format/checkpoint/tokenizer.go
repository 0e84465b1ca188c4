package checkpoint

import (
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// Tokenizer builds the model's tokenizer. Every id that it can give is a row of
// the embedding.
func (c *Checkpoint) Tokenizer() (*tokenizer.Tokenizer, error) {
	rows := c.byName["token_embd.weight"].Rows
	if f, ok := c.files.(*gguf.File); ok {
		return tokenizer.FitGGUF(f, rows)
	}
	return tokenizer.FitFolder(c.Path, rows)
}

// OpenTokenizer builds the tokenizer of what [Open] takes, but needs no weights
// and takes any architecture.
func OpenTokenizer(path string) (*tokenizer.Tokenizer, error) {
	if dir, ok := FolderOf(path); ok {
		return tokenizer.FromFolder(dir)
	}
	f, err := gguf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return tokenizer.FromGGUF(f)
}
