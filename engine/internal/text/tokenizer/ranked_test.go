package tokenizer

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

// rankedPieces has "xyz", which no merge makes.
func rankedPieces() (all [][]byte) {
	for b := range 256 {
		all = append(all, []byte{byte(b)})
	}
	for word := range strings.SplitSeq("bc|ab| a|aB|xyz|\xe4\xb8|中|中a", "|") {
		all = append(all, []byte(word))
	}
	return all
}

func tiktokenText(all [][]byte) string {
	var text strings.Builder
	for id, piece := range all {
		fmt.Fprintln(&text, base64.StdEncoding.EncodeToString(piece), id)
	}
	return text.String()
}

func kimiConfig(first int) object {
	added := object{}
	for i, spelling := range []string{"[BOS]", "[EOS]", "<|im_end|>", kimiMarker} {
		added[fmt.Sprint(first+i)] = object{"content": spelling, "special": true}
	}
	return object{"added_tokens_decoder": added, "bos_token": "[BOS]"}
}

func tekkenJSON(config object) object {
	var vocab []object
	for rank, piece := range rankedPieces() {
		vocab = append(vocab, object{"rank": rank, "token_bytes": piece, "token_str": nil})
	}
	usual := object{"pattern": tekkenWords, "version": "v7", "default_vocab_size": 30 + len(vocab) - 1, "default_num_special_tokens": 30}
	return object{"config": with(usual, config), "vocab": vocab}
}

func openRanked(t testing.TB, name string, content []byte) (*Tokenizer, error) {
	t.Helper()
	dir := t.TempDir()
	modelfiletest.Write(t, dir, name, content)
	if name == tiktokenName {
		modelfiletest.Write(t, dir, configName, mustJSON(t, kimiConfig(len(rankedPieces()))))
	}
	return FromFolder(dir)
}

func TestRankedVocabularies(t *testing.T) {
	for name, c := range map[string]struct {
		content      []byte
		ids, ends    []int32
		template, of string
	}{
		tiktokenName: {[]byte(tiktokenText(rankedPieces())), []int32{266, 'a', 256, 'D', 10, 260, 262, 'a', 'B'}, []int32{265, 266}, "", "<|im_end|>"},
		// Its last token lies past the size that it declares.
		tekkenName: {mustJSON(t, tekkenJSON(nil)), []int32{1, 3, 30 + 'a', 286, 30 + 'D', 40, 30 + 'x', 30 + 'y', 30 + 'z', 292, 30 + 'a', 30 + 'B'}, []int32{2}, "mistral-v7-tekken", "[INST]"},
	} {
		tok, err := openRanked(t, name, c.content)
		if err != nil {
			t.Fatal(err)
		}
		ids := tok.Encode(c.of+"abcD\nxyz中aB", Options{BOS: true, Special: true})
		if !slices.Equal(ids, c.ids) || !slices.Equal(endTokens(tok), c.ends) || tok.Chat().Template != c.template {
			t.Errorf("%s: got %v, the ends %v and the template %q", name, ids, endTokens(tok), tok.Chat().Template)
		}
	}
}

func TestDamagedRankedVocabularies(t *testing.T) {
	whole := tiktokenText(rankedPieces())
	for want, text := range map[string]string{
		"tiktoken.model:1: this is not": "a! 0\n",
		"share the id":                  whole + "enp6 7\n",
		"tokens are missing":            tiktokenText(rankedPieces()[:260]),
	} {
		_, err := openRanked(t, tiktokenName, []byte(text))
		modelfiletest.WantError(t, err, want)
	}
	for want, config := range map[string]object{
		"declares 999":             {"default_vocab_size": 999},
		"with 3 special":           {"default_num_special_tokens": 3},
		"pattern is not supported": {"pattern": "(a+)+"},
	} {
		_, err := openRanked(t, tekkenName, mustJSON(t, tekkenJSON(config)))
		modelfiletest.WantError(t, err, want)
	}
	dir := t.TempDir()
	modelfiletest.Write(t, dir, tiktokenName, []byte(whole))
	_, err := FromFolder(dir)
	modelfiletest.WantError(t, err, "is not Kimi's")
}

func FuzzRankedVocabulary(f *testing.F) {
	f.Add(true, []byte(tiktokenText(rankedPieces())))
	f.Add(false, mustJSON(f, tekkenJSON(nil)))
	f.Fuzz(func(t *testing.T, tiktoken bool, content []byte) {
		tok, err := openRanked(t, map[bool]string{true: tiktokenName, false: tekkenName}[tiktoken], content)
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		for _, id := range tok.Encode("[INST]abc 12 中\xff", Options{BOS: true, Special: true}) {
			if id < 0 || int(id) >= tok.Size() {
				t.Fatalf("token %d is not among %d", id, tok.Size())
			}
		}
	})
}

// withMarkers returns a GGUF vocabulary that has some more tokens after id 262.
func withMarkers(markers string, keys object) object {
	all, more := byteLevelKeys(), strings.Fields(markers)
	all["tokens"] = append(all["tokens"].([]string), more...)
	all["token_type"] = append(all["token_type"].([]int32), slices.Repeat([]int32{4}, len(more))...)
	return with(all, keys)
}

func TestWhatAVocabularyImplies(t *testing.T) {
	const arch, template = "general.architecture", "tokenizer.chat_template"
	for _, c := range []struct {
		markers string
		keys    object
		chat    string
		ends    []int32
	}{
		{"<|end|> <|return|> <|call|> <|channel|>", object{arch: "gptoss", "pre": "default", "eot_token_id": uint32(263)}, "gpt-oss", []int32{262, 264, 265}},
		{"<|user|> <|observation|>", object{arch: "glm4moelite", "pre": nil}, "", []int32{262, 263, 264}},
		{"<|user|>", object{arch: "lfm2", "pre": "default"}, "", []int32{262}},
		{"[EOS] " + kimiMarker, object{"pre": "kimi-k2", "merges": nil}, "", []int32{262, 263}},
		{"｜DSML｜", object{arch: "deepseek4", "pre": "joyai-llm"}, "deepseek-v4", []int32{262}},
		{"｜DSML｜", object{arch: "deepseek2"}, "deepseek-v3.2", []int32{262}},
		{"｜DSML｜", object{template: "chatml"}, "chatml", []int32{262}},
		{"[ARGS]", object{template: "mistral-v7-tekken"}, "mistral-v11", []int32{262}},
		{"[ARGS]", object{arch: "mistral3", "mistral3.rope.scaling_beta": float32(0.1)}, "mistral-v13", []int32{262}},
	} {
		tok := mustOpen(t, writeGGUF(t, withMarkers(c.markers, c.keys)))
		if tok.Chat().Template != c.chat || !slices.Equal(endTokens(tok), c.ends) {
			t.Errorf("%s with %v: the template is %q, and the ends are %v", c.markers, c.keys, tok.Chat().Template, endTokens(tok))
		}
	}
}
