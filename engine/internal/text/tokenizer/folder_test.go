package tokenizer

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func metaspaceFile(settings object) object {
	step := with(object{"type": "Metaspace", "replacement": spaceMark, "split": false}, settings)
	return with(legacyFile(), object{"normalizer": nil, "pre_tokenizer": step})
}

func sequence(steps ...object) object {
	return with(byteLevelFile(), object{"pre_tokenizer": object{"type": "Sequence", "pretokenizers": steps}})
}

func splitStep(pattern, behavior string) object {
	return object{"type": "Split", "pattern": object{"Regex": pattern}, "behavior": behavior, "invert": behavior == "Removed"}
}

var onlyBytes = object{"type": "ByteLevel", "use_regex": false}

func TestPipelines(t *testing.T) {
	added := func(rule string) object {
		return with(byteLevelFile(), object{"added_tokens": []object{{"id": 300, "content": "zz", rule: true}}})
	}
	unescaped := strings.NewReplacer(`\r`, "\r", `\n`, "\n").Replace(llama3Words)
	for name, c := range map[string]struct {
		file       object
		text, want string
	}{
		"legacy":           {legacyFile(), " ab</s>ab", "#1| | ab|#2| ab"},
		"first":            {metaspaceFile(object{"prepend_scheme": "first"}), "ab</s>ab", "#1| ab|#2|ab"},
		"first after BOS":  {metaspaceFile(object{"prepend_scheme": "first"}), "<s>ab", "#1|ab"},
		"always":           {metaspaceFile(object{"prepend_scheme": "always"}), " ab</s>ab", "#1| ab|#2| ab"},
		"never":            {metaspaceFile(object{"prepend_scheme": "never"}), "ab  ", "#1|ab|  "},
		"older Metaspace":  {metaspaceFile(object{"add_prefix_space": true, "split": nil}), "ab  ", "#1| ab| | "},
		"no byte fallback": {withModel(legacyFile(), object{"byte_fallback": false, "unk_token": "<unk>"}), "中文", "#1| |#0"},
		"prefix space":     {sequence(object{"type": "ByteLevel", "add_prefix_space": true}), "ab", " ab"},
		"digits":           {sequence(object{"type": "Digits", "individual_digits": true}, object{"type": "ByteLevel"}), "  1", "  |1"},
		"raw line breaks":  {sequence(splitStep(unescaped, "Isolated"), onlyBytes), "  1", " | |1"},
		"inverted split":   {sequence(splitStep(gpt4oWords, "Removed"), onlyBytes), "  1", " | |1"},
		"NFC":              {with(byteLevelFile(), object{"normalizer": object{"type": "NFC"}}), "e\u0301", "\xc3|\xa9"},
		"ignore merges":    {withModel(byteLevelFile(), object{"ignore_merges": true}), "aab", "aab"},
		"merges as pairs":  {withModel(byteLevelFile(), object{"merges": [][]string{{"a", "b"}, {"a", "ab"}}}), "aab", "aab"},
		"lstrip":           {added("lstrip"), "a \nzz b", "a|zz| |b"},
		"rstrip":           {added("rstrip"), "a zz\n b", "a| |zz|b"},
		"single word":      {added("single_word"), "azz zz.", "a|z|z| |zz|."},
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, mustOpenFolder(t, object{"tokenizer": c.file}), encodeCase{c.text, both, c.want})
		})
	}
}

func TestConfigFiles(t *testing.T) {
	for name, c := range map[string]struct {
		files  object
		bos    int32
		wanted bool
		ends   []int32
	}{
		"none":     {object{}, none, false, nil},
		"template": {object{"tokenizer": legacyFile(), "config": `{"bos_token_id": 9}`}, 1, true, []int32{2, imEnd}},
		"BOS off":  {object{"tokenizer": legacyFile(), "tokenizer_config": `{"add_bos_token": false}`}, 1, false, []int32{2, imEnd}},
		"by name": {
			object{"tokenizer_config": `{"add_bos_token": true, "bos_token": {"content": "<|start|>"}, "eos_token": "<|stop|>"}`},
			261, true, []int32{262},
		},
		"by id":               {object{"config": `{"bos_token_id": 261, "eos_token_id": 262}`}, 261, false, []int32{262}},
		"by id, with a point": {object{"config": `{"bos_token_id": 261.0, "eos_token_id": [262.0]}`}, 261, false, []int32{262}},
		"generation_config first": {
			object{"config": `{"eos_token_id": 2}`, "generation_config": `{"eos_token_id": [262, 261]}`},
			none, false, []int32{261, 262},
		},
		"nulls": {
			object{"tokenizer_config": `{"add_bos_token": null, "bos_token": null}`, "config": `{"bos_token_id": -1, "eos_token_id": null}`},
			none, false, nil,
		},
		"added in tokenizer_config alone": {
			object{"tokenizer_config": `{"eos_token": "<e>", "added_tokens_decoder": {"270": {"content": "<e>", "special": true}}}`},
			none, false, []int32{270},
		},
	} {
		tok := mustOpenFolder(t, with(object{"tokenizer": byteLevelFile()}, c.files))
		if bos, wanted := tok.BOS(); bos != c.bos || wanted != c.wanted || !slices.Equal(endTokens(tok), c.ends) {
			t.Errorf("%s: got BOS %d %v and ends %v; want %d %v and %v", name, bos, wanted, endTokens(tok), c.bos, c.wanted, c.ends)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	indented, err := json.MarshalIndent(legacyFile(), "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	clean := string(indented)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.NewReplacer(spaceMark, `\u2581`, "é", `\u00e9`, "/", `\/`, `": `, `" : `).Replace(clean),
		utf16,
	} {
		checkEncode(t, mustOpenFolder(t, object{"tokenizer": text}), encodeCase{"abé</s>", both, "#1| ab|é|#2"})
	}
}

func TestLyingTokenizerJSON(t *testing.T) {
	file := byteLevelFile()
	vocab := func(text string) object { return withModel(file, object{"vocab": json.RawMessage(text)}) }
	merges := func(text string) object { return withModel(file, object{"merges": json.RawMessage(text)}) }
	template := func(ids string) object {
		return with(file, object{"post_processor": json.RawMessage(
			`{"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}}], "special_tokens": {"s": {"ids": ` + ids + `}}}`)})
	}
	for want, content := range map[string]any{
		"has no tokenizer.json":         nil,
		"tokenizer.json:2: not valid":   "{\n\"model\"",
		"exceeded max depth":            strings.Repeat("[", 1<<20),
		"lacks model.vocab":             "{}",
		`model "WordLevel"`:             withModel(file, object{"type": "WordLevel"}),
		`end_of_word_suffix "</w>"`:     withModel(file, object{"end_of_word_suffix": "</w>"}),
		"vocab in tokenizer.json is":    vocab(`[]`),
		`id of token "a"`:               vocab(`{"a": {"b": 1}}`),
		`"a" has the id 4000000000`:     vocab(`{"a": 4000000000}`),
		`"a" has the id -1`:             vocab(`{"a": -1}`),
		`"a" and "b" share the id 0`:    vocab(`{"a": 0, "b": 0}`),
		`and "<x>" share the id 97`:     with(file, object{"added_tokens": []object{{"id": 97, "content": "<x>"}}}),
		"merges in tokenizer.json is":   merges(`{}`),
		"merge 1 in tokenizer.json":     merges(`[["a", "a", "a"]]`),
		"merge 2 in tokenizer.json":     merges(`["a a", 5]`),
		`merge 1 makes "xy"`:            merges(`["x y"]`),
		`normalizer "Lowercase"`:        with(file, object{"normalizer": object{"type": "Lowercase"}}),
		`pre-tokenizer "Whitespace"`:    sequence(object{"type": "Whitespace"}),
		`"Digits" after ByteLevel`:      sequence(onlyBytes, object{"type": "Digits"}),
		`Split pattern "(a+)+b"`:        sequence(splitStep("(a+)+b", "Isolated"), onlyBytes),
		`Split behavior "Removed"`:      sequence(splitStep(eachDigit, "Removed"), onlyBytes),
		"over 32 steps":                 sequence(slices.Repeat([]object{{"type": "Digits"}}, 40)...),
		"over the limit of 64 KiB":      sequence(slices.Repeat([]object{{}}, maxStageBytes/3)...),
		"added_tokens is not a list":    with(file, object{"added_tokens": 5}),
		"added tokens are over":         `{"added_tokens": [` + strings.Repeat("{},", maxTokens) + `{}]}`,
		"neither plain byte-level":      sequence(),
		`prepend_scheme "last"`:         metaspaceFile(object{"prepend_scheme": "last"}),
		`post-processor "Bert"`:         with(file, object{"post_processor": object{"type": "Bert"}}),
		`gives no id for "s"`:           template(`[]`),
		"several tokens before":         template(`[1, 2]`),
		"the BOS token's id is 1000000": template(`[1000000]`),
	} {
		_, err := openFolder(t, with(object{}, object{"tokenizer": content}))
		checkRefused(t, err, want)
	}
}

func TestLyingConfigFiles(t *testing.T) {
	for want, files := range map[string]object{
		"there is no bos_token":                       {"tokenizer_config": `{"add_bos_token": true}`},
		`eos_token in tokenizer_config.json is "<x>"`: {"tokenizer_config": `{"eos_token": "<x>"}`},
		"in generation_config.json is 263":            {"generation_config": `{"eos_token_id": [262, 263]}`},
		`"eos_token_id" cannot be a JSON string`:      {"config": `{"eos_token_id": "2"}`},
	} {
		_, err := openFolder(t, with(files, object{"tokenizer": byteLevelFile()}))
		checkRefused(t, err, want)
	}
}

func FuzzTokenizerJSON(f *testing.F) {
	const text = "ab  é<s>1\xff"
	f.Add(`{"added_tokens":[{"id":4,"content":"<s>","special":true,"rstrip":true}],"pre_tokenizer":{"type":"ByteLevel"},
		"model":{"vocab":{"a":0,"b":1,"ab":2,"\u0120":3},"merges":["a b"]}}`, `{"bos_token":"<s>","add_bos_token":true}`, text)
	f.Add(`{"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Metaspace","replacement":"▁"}]},
		"model":{"unk_token":"u","byte_fallback":true,"vocab":{"u":0,"▁":1,"a":2,"▁a":3,"<0xFF>":4},"merges":[["▁","a"]]}}`,
		`{"eos_token":{"content":"u"},"added_tokens_decoder":{"6":{"content":"b"}}}`, text)
	f.Fuzz(func(t *testing.T, file, config, text string) {
		var content folder
		if json.Unmarshal([]byte(file), &content.tokenizer) != nil || json.Unmarshal([]byte(config), &content.config) != nil {
			return
		}
		tok, err := content.build(Chat{}, maxTokens)
		if err != nil {
			checkRefused(t, err, "; ")
			return
		}
		checkInRange(t, tok, tok.Encode(text, both))
	})
}
