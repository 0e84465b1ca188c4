package tokenizer

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestGGUFSettings(t *testing.T) {
	sp, bl := sentencePieceKeys(), byteLevelKeys()
	for name, c := range map[string]struct {
		keys       object
		text, want string
	}{
		"no BOS":             {with(sp, object{"add_bos_token": false}), "ab", " ab"},
		"no prefix":          {with(sp, object{"add_space_prefix": false}), "ab", "#1|ab"},
		"BOS of 2^32-1":      {with(sp, object{"bos_token_id": uint32(math.MaxUint32)}), "ab", " ab"},
		"no types":           {with(sp, object{"token_type": nil}), "\n</s>", "#1| |\n|#2"},
		"Phi-3 strips":       {with(sp, object{"general.name": "Phi-3.5"}), "</s>\n ab", "#1|#2| ab"},
		"whole words, BOS":   {with(bl, object{"pre": "llama-bpe"}), "aab", "#261|aab"},
		"file overrides BOS": {with(bl, object{"pre": "llama-bpe", "add_bos_token": false}), "ab", "ab"},
		"a token spans words": {
			object{"model": "llama", "tokens": strings.Fields("<unk> <s> </s> a ▁ a▁"), "scores": make([]float32, 6)},
			"a a", "#1| |a |a",
		},
		"no byte tokens": {
			object{"model": "llama", "tokens": strings.Fields("<unk> <s> </s> a ▁"), "scores": make([]float32, 5)},
			"a中文a", "#1| |a|#0|a",
		},
		"a byte with no token": {
			object{"model": "gpt2", "pre": "gpt-2", "tokens": []string{"!", "!!", "<e>"}, "merges": []string{"! !"}, "unknown_token_id": uint32(2)},
			"!\x04", "!",
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, mustOpen(t, writeGGUF(t, c.keys)), encodeCase{c.text, both, c.want})
		})
	}
}

func TestGGUFEndTokens(t *testing.T) {
	words := func(tokens string) object {
		return object{"model": "gpt2", "pre": "gpt-2", "tokens": strings.Fields(tokens), "merges": []string{}}
	}
	for _, c := range []struct {
		keys object
		want []int32
	}{
		{sentencePieceKeys(), []int32{2, imEnd}},
		{with(byteLevelKeys(), object{"eot_token_id": uint32(7), "eom_token_id": uint32(9)}), []int32{7, 9, 262}},
		{words("a </s> <|eot_id|> <|end|>"), []int32{2, 3}},
		{words("a <|end|> <|return|>"), []int32{2}},
	} {
		if got := endTokens(mustOpen(t, writeGGUF(t, c.keys))); !slices.Equal(got, c.want) {
			t.Errorf("got end tokens %v, want %v", got, c.want)
		}
	}
}

func checkRefused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v; want one line with %q", err, want)
	}
}

func TestLyingGGUF(t *testing.T) {
	sp, bl := sentencePieceKeys(), byteLevelKeys()
	untyped := with(bl, object{"token_type": nil, "bos_token_id": nil, "eos_token_id": nil})
	for want, keys := range map[string]object{
		"tokenizer.ggml.model is missing":  with(sp, object{"model": nil}),
		`tokenizer "rwkv"`:                 with(sp, object{"model": "rwkv"}),
		`pre-tokenizer "new\nkind"`:        with(bl, object{"pre": "new\nkind"}),
		"tokens in the metadata is not":    with(sp, object{"tokens": []int32{1}}),
		"has 0 tokens":                     with(untyped, object{"tokens": []string{}}),
		"has 1048577 tokens":               with(untyped, object{"tokens": make([]string, maxTokens+1)}),
		"token 0 has 4097 bytes":           with(untyped, object{"tokens": []string{strings.Repeat("a", 4097)}}),
		"1 token types for 276 tokens":     with(sp, object{"token_type": []int32{1}}),
		"unknown type 7":                   with(sp, object{"token_type": slices.Repeat([]int32{7}, 276)}),
		`marked as a byte but is spelled`:  with(sp, object{"token_type": slices.Repeat([]int32{6}, 276)}),
		"scores is missing":                with(sp, object{"scores": nil}),
		"1 scores for 276 tokens":          with(sp, object{"scores": []float32{0}}),
		"is NaN":                           with(sp, object{"scores": slices.Repeat([]float32{float32(math.NaN())}, 276)}),
		"bos_token_id is 276":              with(sp, object{"bos_token_id": uint32(276)}),
		"eos_token_id is -5":               with(sp, object{"eos_token_id": int32(-5)}),
		"no bos_token_id":                  with(untyped, object{"add_bos_token": true}),
		"add_bos_token in the metadata is": with(sp, object{"add_bos_token": "yes"}),
		"merges is missing":                with(bl, object{"merges": nil}),
		`merge 2, "ab", is not a pair`:     with(bl, object{"merges": []string{"a a", "ab"}}),
		`merge 1 makes "xy"`:               with(bl, object{"merges": []string{"x y"}}),
	} {
		_, err := openGGUF(writeGGUF(t, keys))
		checkRefused(t, err, want)
	}
}
