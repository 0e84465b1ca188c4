package tokenizer

import (
	"slices"
	"strings"
)

// fit drops the added tokens that an embedding of so many rows lacks, such as
// the one that stands for an image in Gemma 3. Their spellings become plain text.
func (t *Tokenizer) fit(list tokenList, rows int) (tokenList, error) {
	const mostDropped = 1024
	size := len(list.spellings)
	for id := rows; id < size; id++ {
		k, spelling := list.kinds[id], list.spellings[id]
		needed := k == normalToken || k == byteToken || slices.Contains([]int32{t.bos, t.unknown}, int32(id)) || t.IsEnd(int32(id))
		inTemplate := strings.Contains(t.chat.Template, spelling) || strings.Contains(t.chat.ToolTemplate, spelling)
		if size-rows > mostDropped || needed || k != unusedToken && inTemplate {
			return list, damaged("the tokenizer has %d tokens and the embedding only %d", size, rows)
		}
	}
	size = min(size, rows)
	return tokenList{list.spellings[:size], list.kinds[:size]}, nil
}
