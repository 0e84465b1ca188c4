package tokenizer

import (
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// realKeys returns a shared vocabulary for a test to change.
func realKeys(t *testing.T, name string) object {
	t.Helper()
	f, err := gguf.Open(vocabPath(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	keys := object{}
	for _, key := range f.Keys() {
		if value, err := f.Strings(key); err == nil {
			keys[key] = value
		} else if value, err := f.Ints(key); err == nil {
			keys[key] = value
		} else if value, err := f.Int(key); err == nil {
			keys[key] = value
		} else if value, err := f.String(key); err == nil {
			keys[key] = value
		}
	}
	return keys
}

func TestRealVocabulariesThatNameNoPreTokenizer(t *testing.T) {
	const text = "I'LL pay $1234567, won't I?\n\n  x.y(1+2) 3333"
	for name, pre := range map[string]any{"llama-bpe": nil, "qwen2": "default", "starcoder": "", "gpt-2": nil} {
		want := mustOpen(t, vocabPath(t, name)).Encode(text, both)
		if got := mustOpen(t, writeGGUF(t, with(realKeys(t, name), object{keyPrefix + "pre": pre}))).Encode(text, both); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

// withTokenAt pads the small byte-level vocabulary up to a token.
func withTokenAt(id int, spelling string) object {
	keys := byteLevelKeys()
	tokens, types := make([]string, id+1), slices.Repeat([]int32{5}, id+1)
	copy(tokens, keys["tokens"].([]string))
	copy(types, keys["token_type"].([]int32))
	tokens[id], types[id] = spelling, 3
	return with(keys, object{"tokens": tokens, "token_type": types})
}

func TestAMissingPreTokenizerIsKnownOrRefused(t *testing.T) {
	for _, pre := range []any{nil, "default"} {
		llama3 := mustOpen(t, writeGGUF(t, with(withTokenAt(128009, "<|eot_id|>"), object{"pre": pre})))
		checkEncode(t, llama3, encodeCase{"aab", both, "#261|aab"})
		_, err := openGGUF(writeGGUF(t, with(byteLevelKeys(), object{"pre": pre})))
		checkRefused(t, err, "--pre-tokenizer")
	}
}

func TestQwenNormalizesFromGGUF(t *testing.T) {
	qwen := mustOpen(t, writeGGUF(t, with(withTokenAt(151643, "<|endoftext|>"), object{"pre": "qwen2"})))
	checkEncode(t, qwen, encodeCase{"e\u0301", both, "\xc3|\xa9"})
}

// gemmaKeys has <eos> 1, <bos> 2, <start_of_turn> 4, <end_of_turn> 5 and </s> 6.
func gemmaKeys(turnType, tagType int32) object {
	return object{
		"general.architecture": "gemma3", "model": "llama", "bos_token_id": uint32(2), "eos_token_id": uint32(1), "unknown_token_id": uint32(3),
		"tokens":     strings.Fields("<pad> <eos> <bos> <unk> <start_of_turn> <end_of_turn> </s> a ▁"),
		"token_type": []int32{3, 3, 3, 2, turnType, turnType, tagType, 1, 1},
		"scores":     []float32{0, 0, 0, 0, 0, 0, 0, -1, -2},
	}
}

func TestGemmasAddedTokens(t *testing.T) {
	folder := with(jsonFile(gemmaKeys(3, 4), []string{}), object{"normalizer": object{"type": "Replace", "pattern": object{"String": " "}, "content": "▁"}})
	for name, tok := range map[string]*Tokenizer{
		"llama.cpp's": mustOpen(t, writeGGUF(t, with(gemmaKeys(3, 4), object{"add_space_prefix": false}))),
		"Ollama's":    mustOpen(t, writeGGUF(t, gemmaKeys(1, 1))),
		"folder":      mustOpenFolder(t, object{"tokenizer": folder, "tokenizer_config": object{"bos_token": "<bos>", "add_bos_token": true}}),
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, tok, encodeCase{"<start_of_turn>a</s><end_of_turn>", both, "#2|#4|a|</s>|#5"})
			if got := endTokens(tok); !slices.Equal(got, []int32{1, 5}) {
				t.Errorf("the end tokens are %v", got)
			}
		})
	}
}

// respelled replaces the first byte token of the small SentencePiece vocabulary, whose id is 3.
func respelled(spelling string, tokenType int32) object {
	keys := sentencePieceKeys()
	keys["tokens"].([]string)[3], keys["token_type"].([]int32)[3] = spelling, tokenType
	return keys
}

func TestRepairsOfGGUF(t *testing.T) {
	for name, c := range map[string]struct {
		keys       object
		text, want string
	}{
		"a marker as a word":   {respelled("<|user|>", 1), "<|user|>", "#1|#3"},
		"padding as added":     {respelled("[PAD3]", 4), "[PAD3]", "#1| |[|P|A|D|3|]"},
		"Mistral's one space":  {respelled("[INST]", 3), "[INST] ab[INST]ab", "#1|#3| ab|#3| ab"},
		"Phi-3 without a name": {with(sentencePieceKeys(), object{"general.architecture": "phi3"}), "</s>\n ab", "#1|#2| ab"},
		"a stray end of turn":  {with(sentencePieceKeys(), object{"eot_token_id": uint32(32010)}), "ab", "#1| ab"},
		"keys that change nothing": {
			with(sentencePieceKeys(), object{"remove_extra_whitespaces": false, "add_sep_token": false, "fim_pre_token_id": uint32(9)}),
			"ab", "#1| ab",
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, mustOpen(t, writeGGUF(t, c.keys)), encodeCase{c.text, both, c.want})
		})
	}
}

func TestOllamasListOfEndTokens(t *testing.T) {
	tok := mustOpen(t, writeGGUF(t, with(byteLevelKeys(), object{"eos_token_ids": []int32{262, 7}})))
	if got := endTokens(tok); !slices.Equal(got, []int32{7, 262}) {
		t.Errorf("the end tokens are %v", got)
	}
}

func TestTokenizerKeysThatAreNotUnderstood(t *testing.T) {
	for key, value := range (object{"remove_extra_whitespaces": true, "precompiled_charsmap": []uint8{1}, "normalizer.lowercase": true}) {
		_, err := openGGUF(writeGGUF(t, with(sentencePieceKeys(), object{keyPrefix + key: value})))
		checkRefused(t, err, key)
	}
}

func TestQwen35IsKnownAndNormalizes(t *testing.T) {
	for _, keys := range []object{
		with(byteLevelKeys(), object{"pre": "qwen35"}),
		with(withTokenAt(248044, "<|endoftext|>"), object{"pre": "default"}),
	} {
		checkEncode(t, mustOpen(t, writeGGUF(t, keys)), encodeCase{"e\u0301", both, "\xc3|\xa9"})
	}
}
