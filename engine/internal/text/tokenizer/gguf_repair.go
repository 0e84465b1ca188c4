package tokenizer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// knownKeys are read, or cannot change how a prompt is encoded.
var knownKeys = regexp.MustCompile(`^(model|pre|tokens|scores|merges|token_type|token_type_count|added_tokens|suppress_tokens|add_space_prefix|normalizer\.nfc|add_\w+_token|\w+_token_ids?)$`)

// ownKeys are read for only one kind of tokenizer.
var ownKeys = map[string][]string{
	wordPieceModel: {"normalizer.lowercase", "normalizer.strip_accents"},
	unigramModel:   {"precompiled_charsmap", "remove_extra_whitespaces"},
}

// refuseUnread refuses any other key, unless it is a step that is switched off.
func refuseUnread(f *gguf.File, model string) error {
	for _, key := range f.Keys() {
		name, ours := strings.CutPrefix(key, keyPrefix)
		if !ours || knownKeys.MatchString(name) || slices.Contains(ownKeys[model], name) {
			continue
		}
		on, err := f.Bool(key)
		if err == nil && !on && (name == "remove_extra_whitespaces" || strings.HasPrefix(name, "normalizer.")) {
			continue
		}
		return fmt.Errorf("the tokenizer sets %.80q, which is not supported and may change its tokens; use another model, or remove the key if you know that it does not", key)
	}
	return nil
}

func architecture(f *gguf.File) string {
	name, _ := f.String("general.architecture") // a vocabulary alone may name none
	return name
}

func isGemma(f *gguf.File) bool { return strings.HasPrefix(architecture(f), "gemma") }

func (l tokenList) spells(id int, spelling string) bool {
	return id < len(l.spellings) && l.spellings[id] == spelling
}

// isMistral reports whether the vocabulary is Mistral's third or a later one.
func (l tokenList) isMistral() bool { return l.spells(3, "[INST]") }

// isQwen reports whether the vocabulary is that of Qwen2 and 3, whose end
// DeepSeek's distilled models rename.
func (l tokenList) isQwen() bool {
	return l.spells(151643, "<|endoftext|>") || l.spells(151643, "<｜end▁of▁sentence｜>")
}

// impliesNFC is for files from before GGUF had a key for it.
func impliesNFC(f *gguf.File, list tokenList) bool {
	name, _ := f.String(keyPrefix + "pre") // checked where it is used
	return list.isQwen() || name == "qwen35" || list.familyName() == "qwen35"
}

// impliedFamilies has the pre-tokenizers of some architectures, for Ollama's files.
var impliedFamilies = map[string]string{"gptoss": "gpt-4o", "glm4moelite": "glm4", "lfm2": "lfm2", "lfm2moe": "lfm2"}

// repairPatterns is for Mistral's own vocabulary, which was long converted with
// Llama 3's pattern in the place of the one that it was trained with.
func (l tokenList) repairPatterns(patterns []string) []string {
	if l.isMistral() && l.spells(10, "[IMG]") && slices.Equal(patterns, []string{llama3Words}) {
		return []string{tekkenWords}
	}
	return patterns
}

// familyName tells a byte-level vocabulary's pre-tokenizer by where its special
// tokens lie. It returns "" for one that it does not know.
func (l tokenList) familyName() string {
	switch {
	case l.spells(128009, "<|eot_id|>") || l.spells(128000, "<|begin_of_text|>"):
		return "llama-bpe"
	case l.isQwen():
		return "qwen2"
	case l.spells(248044, "<|endoftext|>"):
		return "qwen35"
	case l.isMistral() && len(l.spellings) >= 131072:
		return "tekken"
	case l.spells(100257, "<|endoftext|>") || l.spells(100257, "<|end_of_text|>"): // Phi-4, Granite 4
		return "dbrx"
	case l.spells(151331, "[gMASK]") || l.spells(154822, "[gMASK]"):
		return "glm4"
	case l.spells(163601, kimiMarker):
		return "kimi-k2"
	case l.spells(0, "<｜begin▁of▁sentence｜>") && len(l.spellings) >= 128000:
		return "deepseek-v3"
	case l.spells(199999, "<|endoftext|>"): // Phi-4-mini, gpt-oss
		return "gpt-4o"
	case l.spells(0, "<|endoftext|>") && (l.spells(3, "<repo_name>") || l.spells(1, "<fim_prefix>")): // SmolLM, StarCoder
		return "starcoder"
	case l.spells(50256, "<|endoftext|>"):
		return "gpt-2"
	case l.spells(100000, "<｜begin▁of▁sentence｜>"):
		return "deepseek-llm"
	case l.spells(32013, "<｜begin▁of▁sentence｜>"):
		return "deepseek-coder"
	}
	return ""
}

var (
	marker  = regexp.MustCompile(`^<(\|\w+\||start_of_turn|end_of_turn)>$`)
	padding = regexp.MustCompile(`^\[PAD\d+]$`)
	tag     = regexp.MustCompile(`^</?\w+>$`)
)

// repairKinds corrects the types that converters have given to added tokens.
func (l tokenList) repairKinds(f *gguf.File) {
	// Ollama's converter marks SentencePiece's added tokens as words. They keep
	// their score of 0.
	var gemmaScores []float32
	if isGemma(f) {
		gemmaScores, _ = f.Floats(keyPrefix + "scores") // checked where they are used
	}
	for id, spelling := range l.spellings {
		if spelling == "" || spelling[0] != '<' && spelling[0] != '[' {
			continue
		}
		switch k := l.kinds[id]; {
		case k == normalToken && marker.MatchString(spelling):
			l.kinds[id] = controlToken
		case k == normalToken && id < len(gemmaScores) && gemmaScores[id] == 0 && tag.MatchString(spelling):
			l.kinds[id] = userToken
		case k == userToken && padding.MatchString(spelling):
			l.kinds[id] = unusedToken
		}
	}
}

// impliedRules makes up for GGUF having no place for matchRules. Phi-3 was
// trained with the white space after its turn markers removed. Phi-4 has the
// same architecture and a byte-level vocabulary.
func impliedRules(f *gguf.File, list tokenList, byteLevel bool) func(id int32) matchRules {
	name, _ := f.String("general.name") // Ollama's converter writes none
	name = strings.ToLower(name)
	phi3 := strings.Contains(name, "phi-3") || strings.Contains(name, "phi3") || architecture(f) == "phi3" && !byteLevel
	return func(id int32) matchRules {
		return matchRules{RStrip: phi3 && !slices.Contains([]string{"<unk>", "<s>", "<|endoftext|>"}, list.spellings[id])}
	}
}
