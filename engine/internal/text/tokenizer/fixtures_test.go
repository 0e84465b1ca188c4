package tokenizer

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
)

type object = map[string]any

// with returns a copy of o with changes, where nil deletes.
func with(o, changes object) object {
	o = maps.Clone(o)
	maps.Copy(o, changes)
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == nil })
	return o
}

// The small SentencePiece vocabulary is <unk>, <s>, </s>, 256 bytes, these
// words, best first, and the added tokens.
var (
	smallWords = strings.Fields("aa ▁a ab ▁ab ▁▁ aaaa <s a b ▁ é < s >")
	smallPairs = []string{"a a", "▁ a", "a b", "▁ ab", "▁a b", "▁ ▁", "aa aa", "< s", "<s >"}
	smallAdded = []string{"<tool>", "<tool>s", "<|im_end|>"}
)

const imEnd = 3 + 256 + 14 + 2

func sentencePieceTokens() (tokens []string, types []int32) {
	tokens, types = []string{"<unk>", "<s>", "</s>"}, []int32{2, 3, 3}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, 6)
	}
	return slices.Concat(tokens, smallWords, smallAdded),
		slices.Concat(types, slices.Repeat([]int32{1}, len(smallWords)), []int32{4, 4, 4})
}

// sentencePieceKeys is GGUF metadata, without keyPrefix.
func sentencePieceKeys() object {
	tokens, types := sentencePieceTokens()
	scores := make([]float32, len(tokens))
	for id := range scores {
		scores[id] = -float32(id)
	}
	return object{"model": "llama", "tokens": tokens, "token_type": types, "scores": scores}
}

// byteLevelKeys has 256 bytes, a few words, and the control tokens 261 and 262.
func byteLevelKeys() object {
	tokens := make([]string, 256)
	for r, b := range byteOf {
		if b >= 0 {
			tokens[b] = string(rune(r))
		}
	}
	return object{
		"model": "gpt2", "pre": "gpt-2", "bos_token_id": uint32(261), "eos_token_id": uint32(262),
		"tokens":     append(tokens, "aa", "ab", "Ġab", "ĠĠ", "aab", "<|start|>", "<|stop|>"),
		"token_type": append(slices.Repeat([]int32{1}, 261), 3, 3),
		"merges":     []string{"a a", "a b", "Ġ ab", "Ġ Ġ", "a ab"},
	}
}

func writeGGUF(t testing.TB, keys object) string {
	t.Helper()
	metadata := object{}
	for key, value := range keys {
		if !strings.Contains(key, ".") {
			key = keyPrefix + key
		}
		metadata[key] = value
	}
	return gguftest.Write(t, gguftest.File{Metadata: metadata})
}

// jsonFile makes a tokenizer.json of the same tokens as some GGUF metadata.
func jsonFile(keys object, merges []string) object {
	vocab, added := object{}, []object{}
	for id, token := range keys["tokens"].([]string) {
		kind := keys["token_type"].([]int32)[id]
		if kind != 4 {
			vocab[token] = id
		}
		if kind >= 2 && kind <= 4 {
			added = append(added, object{"id": id, "content": token, "special": kind != 4})
		}
	}
	return object{"added_tokens": added, "model": object{"type": "BPE", "vocab": vocab, "merges": merges, "byte_fallback": true}}
}

func legacyFile() object {
	return with(jsonFile(sentencePieceKeys(), smallPairs), object{
		"normalizer": json.RawMessage(`{"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
			{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]}`),
		"post_processor": json.RawMessage(`{"type": "TemplateProcessing", "special_tokens": {"<s>": {"ids": [1]}},
			"single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]}`),
	})
}

func byteLevelFile() object {
	keys := byteLevelKeys()
	return with(jsonFile(keys, keys["merges"].([]string)), object{"pre_tokenizer": object{"type": "ByteLevel"}})
}

func withModel(file, changes object) object {
	return with(file, object{"model": with(file["model"].(object), changes)})
}

func mustJSON(t testing.TB, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// openFolder writes files, each a string or a value to marshal, and reads them.
func openFolder(t testing.TB, files object) (*Tokenizer, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		text, ok := content.(string)
		if !ok {
			text = string(mustJSON(t, content))
		}
		if err := os.WriteFile(filepath.Join(dir, name+".json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return FromFolder(dir)
}

func mustOpenFolder(t testing.TB, files object) *Tokenizer {
	t.Helper()
	tok, err := openFolder(t, files)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

// pieces joins tokens with bars, and shows those with no text as #id.
func pieces(tok *Tokenizer, ids []int32) string {
	parts := make([]string, len(ids))
	for i, id := range ids {
		parts[i] = string(tok.Piece(id))
		if parts[i] == "" {
			parts[i] = fmt.Sprint("#", id)
		}
	}
	return strings.Join(parts, "|")
}

func endTokens(tok *Tokenizer) (ids []int32) {
	for id := range int32(tok.Size()) {
		if tok.IsEnd(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

var fragments = slices.Concat(
	strings.Fields(`the The THE quick brown foxes jumped a ab aaaa HTTPServer camelCase snake_case zz x
		's 'S 't 're 'VE 'm 'll 'd ' don't I'M 0 7 42 123 2024 1234567 3.14 ½ ² ٣٤ Ⅷ
		. , ! ? ... -- / // \ ( ) { }; => $ + ^ ~ | _ " # % & * @ € © « » “ ” 。 ， ！
		é naïve Straße ÉCOLE ǅ Привет мир Ελλάς שלום مرحبا हिन्दी ไทย 中文 漢字 ひらがな カタカナ 한국어 🦙 🇫🇷 𝒜 ▁
		<s> </s> <unk> <|im_end|> <|endoftext|> <|eot_id|> <|user|> <| <tool> <left> <right>`),
	[]string{"`", "e\u0301", "\u0301", "👩\u200d🚀", "\ufeff", "\ufffd", "\x00", "\x04", "\x1b", "\x7f"},
	[]string{"\n", "\n", "\n\n", "\r\n", "\r", "\t", "\v", "  ", "    ", "\u00a0", "\u0085", "\u2028", "\u3000"},
	slices.Repeat([]string{" "}, 40),
)

// variedTexts returns n seeded texts that mix scripts, spacing and markup.
func variedTexts(seed uint64, n int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	texts := make([]string, n)
	for i := range texts {
		for range random.IntN(30) {
			texts[i] += fragments[random.IntN(len(fragments))]
		}
	}
	return texts
}
