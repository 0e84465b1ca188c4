package tokenizer

import (
	"slices"
	"strings"
)

// The patterns that split text into words, spelled as in their models'
// tokenizer.json. Only these are run: an arbitrary pattern from a file could
// backtrack for ever, or mean something else in this dialect.
const (
	contractions = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	lineBreaks   = `\s*[\r\n]+|\s+(?!\S)|\s+`
	upper        = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower        = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	lowerWord    = `[^\r\n\p{L}\p{N}]?` + upper + `*` + lower + `+`
	upperWord    = `[^\r\n\p{L}\p{N}]?` + upper + `+` + lower + `*`

	gpt2Words   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3Words = contractions + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + lineBreaks
	qwen2Words  = contractions + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + lineBreaks
	qwen35Words = contractions + `|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + lineBreaks
	seedWords   = contractions + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1}| ?[^\s\p{L}\p{N}\r\n]+|` + lineBreaks
	tekkenWords = lowerWord + `|` + upperWord + `|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + lineBreaks
	gpt4oWords  = lowerWord + contractions + `?|` + upperWord + contractions + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + lineBreaks

	butHan    = `&&[^\p{Han}]`
	kimiUpper = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}` + butHan + `]`
	kimiLower = `[\p{Ll}\p{Lm}\p{Lo}\p{M}` + butHan + `]`
	kimiWords = `[\p{Han}]+|[^\r\n\p{L}\p{N}]?` + kimiUpper + `*` + kimiLower + `+` + contractions + `?|[^\r\n\p{L}\p{N}]?` + kimiUpper + `+` + kimiLower + `*` +
		contractions + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + lineBreaks
	// lfm25Words matches just what llama3Words does.
	lfm25Words = `'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s`

	eachDigit      = `\p{N}`
	digitRuns      = `\p{N}+`
	threeDigits    = `[0-9][0-9][0-9]`
	punctuationRun = "[\\p{P}$+<=>^~|`]+"
	trailingSpace  = `\s+$`

	deepseek3Words = "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|" +
		`[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|` + lineBreaks
	deepseekAsian   = "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"
	deepseekSymbols = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+"
	deepseekLetters = "\\s?[A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af" +
		"\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5\u03f7-\u0481" +
		"\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b" +
		"\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d" +
		"\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec" +
		"\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d" +
		"\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee" +
		"\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06" +
		"\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb" +
		"\U00010c80-\U00010cb2\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943]+"
)

// A family is what a GGUF file means by the name of its pre-tokenizer.
type family struct {
	names      string   // with spaces between
	patterns   []string // each splits the parts that the one before left
	wholeWords bool
	ranked     bool // see rankedVocab; the file's merges were derived from that
	wantsBOS   bool // unless the file says otherwise
}

var families = []family{
	{names: "gpt-2 roberta-bpe phi-2 mpt olmo jais gigachat exaone4 trillion granite-docling mellum a.x-4.0", patterns: []string{gpt2Words}},
	{names: "starcoder smollm refact command-r codeshell exaone minerva-7b", patterns: []string{eachDigit, gpt2Words}},
	{names: "llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral lfm2 midm-2.0", patterns: []string{llama3Words}, wholeWords: true, wantsBOS: true},
	{names: "dbrx smaug-bpe glm4 chatglm-bpe", patterns: []string{llama3Words}},
	{names: "qwen2 deepseek-r1-qwen stablelm2 megrez hunyuan kormo", patterns: []string{qwen2Words}},
	{names: "qwen35", patterns: []string{qwen35Words}},
	{names: "tekken", patterns: []string{tekkenWords}, wholeWords: true, wantsBOS: true},
	{names: "gpt-4o llama4", patterns: []string{gpt4oWords}},
	{names: "deepseek-llm", patterns: []string{`[\r\n]`, deepseekLetters, deepseekSymbols, trailingSpace, deepseekAsian, digitRuns}},
	{names: "deepseek-coder", patterns: []string{`[\r\n]`, `\s?\p{L}+`, `\s?\p{P}+`, deepseekAsian, eachDigit}},
	{names: "deepseek-v3 joyai-llm hunyuan-dense", patterns: []string{`\p{N}{1,3}`, "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+", deepseek3Words}},
	{names: "kimi-k2", patterns: []string{kimiWords}, wholeWords: true, ranked: true},
	{names: "falcon", patterns: []string{punctuationRun, gpt2Words, threeDigits}},
	{names: "seed-coder", patterns: []string{seedWords}},
}

func findFamily(name string) (family, bool) {
	for _, f := range families {
		if slices.Contains(strings.Fields(f.names), name) {
			return f, true
		}
	}
	return family{}, false
}

// knownPattern returns the spelling above of a pattern from tokenizer.json,
// where line breaks may be escaped or not.
func knownPattern(pattern string) (string, bool) {
	pattern = strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(pattern)
	if pattern == lfm25Words {
		return llama3Words, true
	}
	return pattern, slices.ContainsFunc(families, func(f family) bool { return slices.Contains(f.patterns, pattern) })
}

// matchesAllText reports whether a pattern leaves nothing between its matches.
func matchesAllText(pattern string) bool {
	return slices.Contains([]string{gpt2Words, llama3Words, qwen2Words, qwen35Words, seedWords, tekkenWords, gpt4oWords, kimiWords}, pattern)
}
