package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

const keyPrefix = "tokenizer.ggml."

// What GGUF calls two of the kinds of tokenizer.
const (
	wordPieceModel = "bert"
	unigramModel   = "t5"
)

// FromGGUF reads the tokenizer in a file's metadata. The file may be closed afterwards.
func FromGGUF(f *gguf.File) (*Tokenizer, error) { return FitGGUF(f, math.MaxInt) }

// FitGGUF is [FromGGUF] for an embedding of so many rows.
func FitGGUF(f *gguf.File, rows int) (*Tokenizer, error) {
	t, err := fromMetadata(f, rows)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return t, nil
}

func fromMetadata(f *gguf.File, rows int) (*Tokenizer, error) {
	model, err := f.String(keyPrefix + "model")
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"llama", "gpt2", "gemma4", wordPieceModel, unigramModel}, model) {
		return nil, fmt.Errorf(`tokenizer %.40q is not supported; use a model with SentencePiece ("llama"), byte-level BPE ("gpt2"), "gemma4", WordPiece ("bert") or Unigram ("t5")`, model)
	}
	if err := refuseUnread(f, model); err != nil {
		return nil, err
	}
	byteLevel, gemma4 := model == "gpt2", isGemma4(f, model)
	list, err := readTokenList(f, byteLevel)
	if err != nil {
		return nil, err
	}
	if gemma4 {
		list.repairGemma4Kinds()
	} else {
		list.repairKinds(f)
	}
	t := new(Tokenizer)
	eos, separator, err := t.readSpecialIDs(f, list, model, gemma4)
	if err != nil {
		return nil, err
	}
	if nfc, err := gguf.Optional(f.Bool, keyPrefix+"normalizer.nfc", byteLevel && impliesNFC(f, list)); err != nil {
		return nil, err
	} else if nfc {
		t.normalizers = []normalizer{norm.NFC.String}
	}
	inFile := len(list.spellings)
	if list, err = t.fit(list, rows); err != nil {
		return nil, err
	}
	if t.vocab, err = newVocab(list, alphabetOf(byteLevel)); err != nil {
		return nil, err
	}
	switch {
	case byteLevel:
		err = t.readByteLevel(f, list)
	case model == wordPieceModel:
		err = t.readWordPiece(f, list)
	case model == unigramModel:
		err = t.readUnigram(f, list, inFile)
	case gemma4:
		t.splitters = splitWhereSafe(t.vocab)
		err = t.readMergeList(f, list)
	default:
		err = t.readSentencePiece(f, list, inFile)
	}
	if err != nil {
		return nil, err
	}
	if t.wantsBOS, err = gguf.Optional(f.Bool, keyPrefix+"add_bos_token", t.wantsBOS && t.bos != none); err != nil {
		return nil, err
	}
	t.wantsBOS = t.wantsBOS || gemma4 // its first files say otherwise
	if t.wantsBOS && t.bos == none {
		return nil, damaged("the model needs a BOS token, but there is no bos_token_id")
	}
	suppressed, err := gguf.Optional(f.Ints, keyPrefix+"suppress_tokens", nil)
	if err != nil {
		return nil, err
	}
	t.suppressed = list.existing(suppressed)
	t.added = newAddedTokens(list, impliedRules(f, list, byteLevel))
	if err := t.readFrames(f, model, eos, separator); err != nil {
		return nil, err
	}
	return t, t.frames.check(list)
}

// kindOfType is indexed by GGUF's token types: undefined, normal, unknown,
// control, user-defined, unused and byte.
var kindOfType = [...]kind{unusedToken, normalToken, controlToken, controlToken, userToken, unusedToken, byteToken}

func readTokenList(f *gguf.File, byteLevel bool) (tokenList, error) {
	spellings, err := f.Strings(keyPrefix + "tokens")
	if err != nil {
		return tokenList{}, err
	}
	list := tokenList{spellings, slices.Repeat([]kind{normalToken}, len(spellings))}
	types, err := f.Ints(keyPrefix + "token_type")
	switch {
	case errors.Is(err, gguf.ErrNoKey):
		if !byteLevel {
			list.markByteTokens()
		}
	case err != nil:
		return list, err
	case len(types) != len(spellings):
		return list, damaged("there are %d token types for %d tokens", len(types), len(spellings))
	}
	for id, number := range types {
		if number < 0 || number >= int64(len(kindOfType)) {
			return list, damaged("token %d has the unknown type %d", id, number)
		}
		if kind := kindOfType[number]; kind != byteToken || !byteLevel {
			list.kinds[id] = kind
		}
	}
	return list, nil
}

// usualIDs are for files that do not say.
var usualIDs = map[string]map[string]int64{
	"llama":        {"unknown": 0, "bos": 1, "eos": 2},
	wordPieceModel: {"unknown": 100, "bos": 101, "seperator": 102}, //nolint:misspell // so GGUF has it
	unigramModel:   {"eos": 1, "unknown": 2},
}

func (t *Tokenizer) readSpecialIDs(f *gguf.File, list tokenList, model string, gemma4 bool) (eos, separator int32, err error) {
	var eot, eom int32
	for _, special := range []struct {
		name string
		id   *int32
	}{{"unknown", &t.unknown}, {"bos", &t.bos}, {"eos", &eos}, {"eot", &eot}, {"eom", &eom}, {"seperator", &separator}} { //nolint:misspell // so GGUF has it
		usual, known := usualIDs[model][special.name]
		if !known || gemma4 || !list.has(usual) {
			usual = none
		}
		key := keyPrefix + special.name + "_token_id"
		if cls := keyPrefix + "cls_token_id"; special.id == &t.bos && model == wordPieceModel && f.Has(cls) {
			key = cls
		}
		id, err := gguf.Optional(f.Int, key, usual)
		switch {
		case err != nil:
			return none, none, err
		case id == none || id == math.MaxUint32:
			id = none
		case !list.has(id) && (special.id == &eot || special.id == &eom || special.id == &separator):
			id = none // old converters wrote Code Llama's into models that lack it
		case !list.has(id):
			return none, none, damaged("%s is %d, but there are %d tokens", key, id, len(list.spellings))
		case !f.Has(keyPrefix + "token_type"):
			list.kinds[id] = controlToken
		}
		*special.id = int32(id)
	}
	if model == "gpt2" {
		t.unknown = none // files name their end token here, which a stray byte must not become
	}
	more, err := gguf.Optional(f.Ints, keyPrefix+"eos_token_ids", nil) // Ollama's
	if err != nil {
		return none, none, err
	}
	t.ends = list.markEnds(append(list.existing(more), eos, eot, eom), t.bos)
	t.chat = chatFromGGUF(f, list, list.spelling(t.bos), list.spelling(eos))
	return eos, separator, nil
}

func readScores(f *gguf.File, tokens int) ([]float32, error) {
	values, err := f.Floats(keyPrefix + "scores")
	if err != nil {
		return nil, err
	}
	if len(values) != tokens {
		return nil, damaged("there are %d scores for %d tokens", len(values), tokens)
	}
	if id := slices.IndexFunc(values, func(v float32) bool { return math.IsNaN(float64(v)) }); id >= 0 {
		return nil, damaged("the score of token %d is NaN", id)
	}
	return values, nil
}

func (t *Tokenizer) readSentencePiece(f *gguf.File, list tokenList, inFile int) error {
	values, err := readScores(f, inFile)
	if err != nil {
		return err
	}
	t.ranks, t.splitters, t.wantsBOS = scores(values), splitWhereSafe(t.vocab), true
	prefix, err := gguf.Optional(f.Bool, keyPrefix+"add_space_prefix", !isGemma(f))
	switch {
	case prefix && list.isMistral():
		t.prefix = prefixIfMissing // its templates spell the space after a marker
	case prefix:
		t.prefix = prefixAll
	}
	return err
}

func (t *Tokenizer) readByteLevel(f *gguf.File, list tokenList) error {
	name, err := gguf.Optional(f.String, keyPrefix+"pre", "")
	if err != nil {
		return err
	}
	// Converters write "default" for a vocabulary that they do not know.
	if arch := architecture(f); name == "" || name == "default" || arch == "gptoss" {
		name = cmp.Or(impliedFamilies[arch], list.familyName())
	}
	if name == "" {
		return errors.New("the file does not say how its tokenizer splits words; convert the model again, or name one of the pre-tokenizers in docs/text.md with gguf-new-metadata --pre-tokenizer")
	}
	family, known := findFamily(name)
	if !known {
		return fmt.Errorf("pre-tokenizer %.40q is not supported; use a model with one of those in docs/text.md", name)
	}
	t.splitters, t.wholeWords, t.wantsBOS = splitByPatterns(list.repairPatterns(family.patterns)), family.wholeWords, family.wantsBOS
	if family.ranked {
		t.ranks = byID{}
		return nil
	}
	return t.readMergeList(f, list)
}

func (t *Tokenizer) readMergeList(f *gguf.File, list tokenList) error {
	pairs, err := f.Strings(keyPrefix + "merges")
	if err != nil {
		return err
	}
	merges := newMergeReader(t.vocab, list, len(pairs))
	for _, pair := range pairs {
		left, right, _ := strings.Cut(pair, " ")
		if err := merges.add(left, right); err != nil {
			return err
		}
	}
	t.ranks = merges.table
	return nil
}
