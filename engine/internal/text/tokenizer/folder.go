package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

const (
	maxTokenizerFile = 128 << 20
	maxConfigFile    = 16 << 20
)

// The files of a folder that are read. It needs only one of the first three.
const (
	fileName       = "tokenizer.json"
	tekkenName     = "tekken.json"
	tiktokenName   = "tiktoken.model"
	configName     = "tokenizer_config.json"
	generationName = "generation_config.json"
	modelName      = "config.json"
	templateName   = "chat_template.jinja"
	toolsName      = "additional_chat_templates/tool_use.jinja"
)

// VocabularyFile returns the one that is read of those that a folder has. If it has
// none, that is the usual one.
func VocabularyFile(has func(name string) bool) string {
	names := []string{fileName, tekkenName, tiktokenName}
	return names[max(0, slices.IndexFunc(names, has))]
}

// FolderFiles lists what [FromFolder] reads of a folder, sorted. It has the
// vocabulary's even if the folder does not.
func FolderFiles(has func(name string) bool) []string {
	optional := []string{toolsName, templateName, modelName, generationName, configName}
	names := append(slices.DeleteFunc(optional, func(name string) bool { return !has(name) }), VocabularyFile(has))
	slices.Sort(names)
	return names
}

// InFolder returns the argument of [FolderFiles] for a folder on this host.
func InFolder(dir string) func(name string) bool {
	return func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}
}

// FromFolder reads the vocabulary of a Hugging Face folder. It takes the
// BOS and end tokens from tokenizer_config.json, generation_config.json and
// config.json, any of which may be absent.
func FromFolder(dir string) (*Tokenizer, error) { return FitFolder(dir, math.MaxInt) }

// FitFolder is [FromFolder] for an embedding of so many rows.
func FitFolder(dir string, rows int) (*Tokenizer, error) {
	var f folder
	for _, config := range []struct {
		name string
		into any
	}{{configName, &f.config}, {generationName, &f.generation}, {modelName, &f.model}} {
		err := modelfile.ReadJSON(filepath.Join(dir, config.name), maxConfigFile, config.into)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := f.readVocabulary(dir); err != nil {
		return nil, err
	}
	t, err := f.build(f.chat(dir), rows)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return t, nil
}

func (f *folder) readVocabulary(dir string) error {
	name := VocabularyFile(InFolder(dir))
	path := filepath.Join(dir, name)
	switch name {
	case tekkenName:
		return f.readTekken(path)
	case tiktokenName:
		return f.readTiktoken(path)
	}
	err := modelfile.ReadJSON(path, maxTokenizerFile, &f.tokenizer)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no tokenizer.json; download it, or write one with save_pretrained of transformers' AutoTokenizer", dir)
	}
	return err
}

// A folder is the content of its four files.
type folder struct {
	tokenizer tokenizerFile
	ranked    *rankedVocab // in its place, or nil
	config    struct {
		AddBOS *bool                `json:"add_bos_token"`
		AddEOS bool                 `json:"add_eos_token"`
		BOS    tokenName            `json:"bos_token"`
		EOS    tokenName            `json:"eos_token"`
		Added  map[int64]addedEntry `json:"added_tokens_decoder"`
		Chat   json.RawMessage      `json:"chat_template"`
	}
	generation, model modelConfig
}

// A modelConfig is what config.json or generation_config.json says of tokens.
type modelConfig struct {
	BOS        tokenIDs `json:"bos_token_id"`
	EOS        tokenIDs `json:"eos_token_id"`
	Suppressed tokenIDs `json:"suppress_tokens"`
	Type       any      `json:"model_type"`
	// A model that also sees or hears has its ids here.
	Text struct {
		BOS tokenIDs `json:"bos_token_id"`
		EOS tokenIDs `json:"eos_token_id"`
	} `json:"text_config"`
}

// A tokenName is a string, or an object that holds one.
type tokenName struct{ Content string }

func (n *tokenName) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, (*struct{ Content string })(n))
	}
	return json.Unmarshal(data, &n.Content)
}

// tokenIDs is a number or a list of them. Negative ones mean no token.
type tokenIDs []int64

func (ids *tokenIDs) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	var numbers []modelfile.Whole
	err := json.Unmarshal(data, &numbers)
	*ids = nil
	for _, id := range numbers {
		if id >= 0 {
			*ids = append(*ids, int64(id))
		}
	}
	return err
}

func (f *folder) build(chat Chat, rows int) (*Tokenizer, error) {
	model := &f.tokenizer.Model
	p, list, scores, err := f.vocabulary()
	if err != nil {
		return nil, err
	}
	rules, err := f.addTokens(&list, p.byteLevel)
	if err != nil {
		return nil, err
	}
	gemma4 := !p.byteLevel && list.isGemma4()
	if gemma4 {
		list.repairGemma4Kinds()
	}
	t := &Tokenizer{normalizers: p.normalizers, prefix: p.prefix, wholeWords: model.IgnoreMerges, unknown: none, chat: chat}
	if model.Unknown != "" {
		t.unknown = int32(slices.Index(list.spellings, model.Unknown))
	} else if id := model.UnknownID; id != nil && list.has(*id) {
		t.unknown = int32(*id)
	}
	if err := f.setBOS(t, list, p.bos); err != nil {
		return nil, err
	}
	t.wantsBOS = t.wantsBOS || gemma4 && t.bos != none
	if err := f.setEnds(t, list); err != nil {
		return nil, err
	}
	if list, err = t.fit(list, rows); err != nil {
		return nil, err
	}
	if f.ranked != nil {
		t.vocab, err = newVocab(list, spelledBytes)
		t.ranks, t.wholeWords = byID{}, true
	} else {
		err = model.use(t, list, scores, alphabetOf(p.byteLevel))
	}
	if err != nil {
		return nil, err
	}
	t.chat.Template = cmp.Or(chat.Template, f.impliedChat(list))
	plain := newFrames(onlyIf(t.wantsBOS, t.bos), onlyIf(f.config.AddEOS && f.config.EOS.Content != "", int32(slices.Index(list.spellings, f.config.EOS.Content))), none, 0)
	t.frames = p.frames.or(plain)
	t.suppressed = list.existing(f.generation.Suppressed)
	t.added = newAddedTokens(list, func(id int32) matchRules { return rules[id] })
	switch {
	case p.splitsAsBERT:
	case p.byteLevel:
		t.splitters = splitByPatterns(list.repairPatterns(p.patterns))
	case p.splitAtSpaces:
		t.splitters = []splitter{splitAtSpaces(false)}
	case !t.wholeWords:
		t.splitters = splitWhereSafe(t.vocab)
	}
	return t, t.frames.check(list)
}

func (f *folder) vocabulary() (p *pipeline, list tokenList, scores []float32, err error) {
	if r := f.ranked; r != nil {
		return &pipeline{byteLevel: true, patterns: []string{r.pattern}, bos: r.bos}, r.list, nil, nil
	}
	if err := f.tokenizer.Model.check(); err != nil {
		return nil, list, nil, err
	}
	if p, err = f.tokenizer.pipeline(); err != nil {
		return nil, list, nil, err
	}
	list, scores, err = f.tokenizer.Model.readVocab()
	return p, list, scores, err
}

func (m *modelSection) readVocab() (list tokenList, scores []float32, err error) {
	if m.Type == "Unigram" {
		return readScoredVocab(m.Vocab)
	}
	list, err = readVocab(m.Vocab)
	return list, nil, err
}

// use gives t its vocabulary, and its way to cut a word into tokens.
func (m *modelSection) use(t *Tokenizer, list tokenList, scores []float32, a alphabet) (err error) {
	if m.Type == "WordPiece" {
		return t.useWordPiece(list, cmp.Or(m.WordChars, usualWordChars), func(spelling string) (string, bool) {
			text, continues := strings.CutPrefix(spelling, m.Prefix)
			return text, !continues
		})
	}
	if t.vocab, err = newVocab(list, a); err != nil {
		return err
	}
	if m.Type == "Unigram" {
		return t.useUnigram(list, scores)
	}
	t.ranks, err = readMerges(m.Merges, t.vocab, list)
	return err
}

// addTokens puts the added tokens among the model's.
func (f *folder) addTokens(list *tokenList, byteLevel bool) (rules map[int32]matchRules, err error) {
	if !byteLevel && f.tokenizer.Model.ByteFallback {
		list.markByteTokens()
	}
	// Fine-tunes sometimes list their new tokens in tokenizer_config.json alone.
	// Those go first, so that tokenizer.json has the last word.
	var added []addedEntry
	for _, id := range slices.Sorted(maps.Keys(f.config.Added)) {
		entry := f.config.Added[id]
		entry.ID = id
		added = append(added, entry)
	}
	rules = make(map[int32]matchRules)
	for _, entry := range append(added, f.tokenizer.Added...) {
		kind := userToken
		if entry.Special {
			kind = controlToken
		}
		if err := list.put(entry.ID, entry.Content, kind); err != nil {
			return nil, err
		}
		rules[int32(entry.ID)] = entry.matchRules
	}
	return rules, nil
}

func (f *folder) setBOS(t *Tokenizer, list tokenList, fromTemplate tokenIDs) error {
	named, err := list.named("bos_token", f.config.BOS)
	if err != nil {
		return err
	}
	t.bos, t.wantsBOS = none, len(fromTemplate) > 0
	if f.config.AddBOS != nil {
		t.wantsBOS = *f.config.AddBOS
	}
	ids := slices.Concat(fromTemplate, named, f.generation.BOS, f.model.BOS, f.model.Text.BOS)
	switch {
	case len(ids) == 0 && t.wantsBOS:
		return damaged("add_bos_token is set in tokenizer_config.json but there is no bos_token")
	case len(ids) == 0:
	case !list.has(ids[0]):
		return damaged("the BOS token's id is %d, but there are %d tokens", ids[0], len(list.spellings))
	default:
		t.bos = int32(ids[0])
	}
	return nil
}

func (f *folder) setEnds(t *Tokenizer, list tokenList) error {
	named, err := list.named("eos_token", f.config.EOS)
	if err != nil {
		return err
	}
	// As in transformers, config.json counts only if generation_config.json is
	// silent: it often keeps a default that is an ordinary token here.
	ids, file := f.generation.EOS, generationName
	if len(ids) == 0 {
		ids, file = f.model.EOS, modelName
	}
	if len(ids) == 0 {
		ids = f.model.Text.EOS
	}
	var ends []int32
	for _, id := range slices.Concat(named, ids) {
		if !list.has(id) {
			return damaged("eos_token_id in %s is %d, but there are %d tokens", file, id, len(list.spellings))
		}
		ends = append(ends, int32(id))
	}
	t.ends = list.markEnds(ends, t.bos)
	return nil
}

// named finds the token that tokenizer_config.json gives for key, if it gives
// one. Being named there makes it a control token.
func (l tokenList) named(key string, name tokenName) (tokenIDs, error) {
	if name.Content == "" {
		return nil, nil
	}
	id := slices.Index(l.spellings, name.Content)
	if id < 0 {
		return nil, damaged("%s in tokenizer_config.json is %.40q, which is not in tokenizer.json", key, name.Content)
	}
	l.kinds[id] = controlToken
	return tokenIDs{int64(id)}, nil
}
