package tokenizer

import (
	"slices"
	"strings"
)

// endSpellings end a text or a turn. Many files declare only one of their end
// tokens, and a model that is not stopped at the others talks on.
var endSpellings = []string{
	"<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eom|>",
	"<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<｜end▁of▁sentence｜>",
	"<|fim_pad|>", "<|repo_name|>", "<|file_sep|>",
	"</s>", "<eos>", "<end_of_turn>", "<end_of_utterance>", "<EOT>", "<|EOT|>",
	"<turn|>", "<|tool_response>", "<|observation|>", "<|END_OF_TURN_TOKEN|>",
}

const kimiMarker = "<|im_middle|>"

// endsBeside has those that are ends only in a vocabulary that has some other token.
var endsBeside = map[string]string{"<|user|>": "<|observation|>", "[EOS]": kimiMarker} // GLM, Kimi

// BeforeEnd returns a text up to the first spelling of any token that may end a turn.
func (t *Tokenizer) BeforeEnd(text string) string {
	spellings := slices.Clone(endSpellings)
	for _, id := range t.ends {
		spellings = append(spellings, strings.ReplaceAll(string(t.Symbols(id)), ControlMark, ""))
	}
	for _, spelling := range spellings {
		if spelling != "" {
			text, _, _ = strings.Cut(text, spelling)
		}
	}
	return text
}

// markEnds returns the declared end tokens and those known by their spelling.
// It makes the latter control tokens, since converters often mark them wrongly.
func (l tokenList) markEnds(declared []int32, bos int32) []int32 {
	ends := slices.DeleteFunc(declared, func(id int32) bool { return id == none })
	for id, spelling := range l.spellings {
		if !strings.HasPrefix(spelling, "<") || !slices.Contains(endSpellings, spelling) {
			continue
		}
		if isText(spelling, l.kinds[id], l.spelling(bos)) {
			continue
		}
		l.kinds[id] = controlToken
		ends = append(ends, int32(id))
	}
	for end, sign := range endsBeside {
		if id := slices.Index(l.spellings, end); id >= 0 && slices.Contains(l.spellings, sign) {
			l.kinds[id], ends = controlToken, append(ends, int32(id))
		}
	}
	// Where <|return|> ends the turn, <|end|> only ends one of its messages.
	if slices.ContainsFunc(ends, func(id int32) bool { return l.spellings[id] == "<|return|>" }) {
		ends = slices.DeleteFunc(ends, func(id int32) bool { return l.spellings[id] == "<|end|>" })
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// isText reports whether a token only looks like an end. </s> is also a tag of
// HTML, which Qwen has as a word and Gemma, whose BOS is <bos>, as an added token.
func isText(spelling string, k kind, bos string) bool {
	if spelling == "</s>" {
		return k == normalToken || bos == "<bos>" || k == userToken && bos != "<s>"
	}
	if spelling == "<eos>" && bos == "<bos>" {
		return false // a word in those GGUF files of Gemma 4 that name <turn|> as their end
	}
	return k == normalToken && !strings.ContainsAny(spelling, "|｜")
}
