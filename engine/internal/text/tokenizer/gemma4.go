package tokenizer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// Gemma 4 spells its tokens as SentencePiece does, but merges by a list of pairs.
// It writes nonsense without BOS, which many of its files do not ask for.

// isGemma4 also knows Ollama's files, which call the tokenizer SentencePiece.
func isGemma4(f *gguf.File, model string) bool {
	pre, _ := f.String(keyPrefix + "pre") // llama.cpp's converter writes none
	return model == "gemma4" || model == "llama" && pre == "gemma4"
}

func (l tokenList) isGemma4() bool {
	return l.spells(2, "<bos>") && slices.Contains(l.spellings, "<|turn>")
}

var gemma4Marker = regexp.MustCompile(`^<(\|\w+\|?|\w+\|)>$`)

// gemma4Shown are the markers inside an answer. Were they hidden, as folders have
// it, reasoning would pass for the answer, and a template could not drop it later.
var gemma4Shown = []string{"<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>", "<tool_response|>", `<|"|>`}

// repairGemma4Kinds gives bytes and markers the same kinds, whatever wrote the file.
func (l tokenList) repairGemma4Kinds() {
	l.markByteTokens()
	for id, spelling := range l.spellings {
		switch {
		case !strings.HasPrefix(spelling, "<"):
		case slices.Contains(gemma4Shown, spelling):
			l.kinds[id] = userToken
		case gemma4Marker.MatchString(spelling):
			l.kinds[id] = controlToken
		}
	}
}
