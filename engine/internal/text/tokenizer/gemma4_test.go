package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// gemma4Keys is as llama.cpp's converter writes it, but with <eos> as a word and
// no wish for BOS, as some files have.
func gemma4Keys() object {
	tokens := strings.Fields("<pad> <eos> <bos> <unk> <|turn> <turn|> <|tool_response> <image|> <|channel> <channel|> </s> <0xC3> <0xA9> a b ▁ ab ▁a")
	tokens = append(tokens, "\n", "\n\n")
	return object{
		"general.architecture": "gemma4", "model": "gemma4", "tokens": tokens,
		"token_type":   []int32{3, 1, 3, 3, 3, 3, 4, 3, 4, 4, 1, 6, 6, 1, 1, 1, 1, 1, 1, 1},
		"scores":       slices.Repeat([]float32{-1000}, len(tokens)),
		"merges":       []string{"\n \n", "▁ a", "a b"},
		"bos_token_id": uint32(2), "eos_token_id": uint32(5), "add_bos_token": false, "add_space_prefix": false,
		"suppress_tokens": []int32{7, 9999},
	}
}

func TestGemma4ReadsTheSameFromEveryFile(t *testing.T) {
	keys := gemma4Keys()
	// These types are those of tokenizer.json. Ollama's scores are the ids.
	ollama := with(keys, object{
		"model": "llama", "pre": "gemma4", "add_space_prefix": nil, "eos_token_id": uint32(1),
		"token_type": append(slices.Repeat([]int32{3}, 10), slices.Repeat([]int32{1}, 10)...),
		"scores":     []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19},
	})
	folder := object{
		"tokenizer": with(jsonFile(ollama, keys["merges"].([]string)), object{
			"normalizer": object{"type": "Replace", "pattern": object{"String": " "}, "content": "▁"},
		}),
		"generation_config": object{"suppress_tokens": []int{7}},
		"config":            object{"text_config": object{"bos_token_id": 2, "eos_token_id": 1}},
	}
	for name, tok := range map[string]*Tokenizer{
		"llama.cpp's": mustOpen(t, writeGGUF(t, keys)),
		"Ollama's":    mustOpen(t, writeGGUF(t, ollama)),
		"folder":      mustOpenFolder(t, folder),
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, tok, encodeCase{"ab ab\n\n\né", both, "#2|ab| a|b|\n\n|\n|\xc3|\xa9"})
			checkEncode(t, tok, encodeCase{"<bos><|turn><|channel>a<channel|><turn|>", both, "#2|#4|<|channel>|a|<channel|>|#5"})
			if got := fmt.Sprint(endTokens(tok), tok.Suppressed()); got != "[1 5 6] [7]" {
				t.Errorf("the end tokens and the suppressed ones are %s", got)
			}
		})
	}
}
