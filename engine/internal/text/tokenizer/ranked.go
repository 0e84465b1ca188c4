package tokenizer

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// A rankedVocab is one in tiktoken's manner. It has no list of merges: any two tokens
// join if they make a third, the one with the lowest id first.
type rankedVocab struct {
	list    tokenList
	pattern string
	bos     tokenIDs // that goes before a text
	chat    string   // the name of its template, if it implies one
}

// byID is the ranker of a rankedVocab.
type byID struct{}

func (byID) rank(id int32, _ int) (float32, bool) { return float32(id), true }

// readTiktoken reads a line for each token, of its bytes in base64 and its id.
func (f *folder) readTiktoken(path string) error {
	text, err := modelfile.ReadText(path, maxTokenizerFile)
	if err != nil {
		return err
	}
	r, number := &rankedVocab{pattern: kimiWords}, 0
	for line := range strings.Lines(string(text)) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		gap := max(0, strings.IndexAny(line, " \t"))
		piece, errPiece := base64.StdEncoding.DecodeString(line[:gap])
		id, errID := strconv.ParseInt(strings.TrimSpace(line[gap:]), 10, 64)
		if errPiece != nil || errID != nil || len(piece) == 0 {
			err = damaged("this is not a token in base64 and its id")
		} else {
			err = r.list.put(id, spellByteLevel(piece), normalToken)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	// How words are split is only in the folder's Python, so the family must be known.
	first, known := int64(maxTokens), false
	for id, added := range f.config.Added {
		first, known = min(first, id), known || added.Content == kimiMarker
	}
	switch missing := slices.Index(r.list.kinds, unusedToken); {
	case !known:
		return fmt.Errorf("%s does not say how words are split, and %s is not Kimi's; write a %s with transformers' convert_tiktoken_to_fast", path, configName, fileName)
	case missing >= 0 || first > int64(len(r.list.kinds)):
		return fmt.Errorf("%s: %w", path, damaged("some of the %d tokens are missing", first))
	}
	f.ranked = r
	return nil
}

// tekkenFile is Mistral's tekken.json.
type tekkenFile struct {
	Config struct {
		Pattern, Version string
		Size             modelfile.Whole `json:"default_vocab_size"`
		Specials         modelfile.Whole `json:"default_num_special_tokens"`
	}
	Vocab    boundedList[tekkenToken]
	Specials boundedList[tekkenToken] `json:"special_tokens"`
}

type tekkenToken struct {
	Rank     modelfile.Whole
	Bytes    []byte `json:"token_bytes"`
	Spelling string `json:"token_str"`
}

// firstTekkenSpecials are those of the files that list none.
const firstTekkenSpecials = `<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS]
	[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]`

var tekkenChats = map[string]string{"v3": "mistral-v3-tekken", "v7": "mistral-v7-tekken", "v11": "mistral-v11", "v13": "mistral-v13"}

func (f *folder) readTekken(path string) error {
	var file tekkenFile
	err := modelfile.ReadJSON(path, maxTokenizerFile, &file)
	if err != nil {
		return err
	}
	if f.ranked, err = file.vocab(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if f.config.BOS.Content == "" && f.config.EOS.Content == "" {
		f.config.BOS.Content, f.config.EOS.Content = "<s>", "</s>"
	}
	return nil
}

// vocab has the special tokens first, and then as many others as the model has room for.
func (f *tekkenFile) vocab() (*rankedVocab, error) {
	size, specials := int(f.Config.Size), int(f.Config.Specials)
	if len(f.Specials) == 0 {
		for id, spelling := range strings.Fields(firstTekkenSpecials) {
			f.Specials = append(f.Specials, tekkenToken{Rank: modelfile.Whole(id), Spelling: spelling})
		}
	}
	if specials < len(f.Specials) || size <= specials || size > maxTokens || size-specials > len(f.Vocab) {
		return nil, damaged("it has %d tokens and %d special ones, and declares %d with %d special", len(f.Vocab), len(f.Specials), size, specials)
	}
	pattern, known := knownPattern(f.Config.Pattern)
	if !known || !matchesAllText(pattern) {
		return nil, errors.New("its pattern is not supported; use a model with a tokenizer that docs/text.md lists")
	}
	list := tokenList{make([]string, size), slices.Repeat([]kind{controlToken}, size)}
	for id := range specials {
		list.spellings[id] = fmt.Sprintf("<SPECIAL_%d>", id)
	}
	for _, token := range f.Specials {
		if token.Rank < 0 || int(token.Rank) >= specials {
			return nil, damaged("special token %.40q has the rank %d, of %d", token.Spelling, token.Rank, specials)
		}
		list.spellings[token.Rank] = token.Spelling
	}
	for rank, token := range f.Vocab[:size-specials] {
		if int(token.Rank) != rank || len(token.Bytes) == 0 {
			return nil, damaged("token %d is empty, or has the rank %d", rank, token.Rank)
		}
		list.spellings[specials+rank], list.kinds[specials+rank] = spellByteLevel(token.Bytes), normalToken
	}
	return &rankedVocab{list: list, pattern: pattern, bos: tokenIDs{1}, chat: tekkenChats[f.Config.Version]}, nil
}
