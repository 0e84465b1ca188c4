package tokenizer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
)

const keyPrefix = "tokenizer.ggml."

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
	if model != "llama" && model != "gpt2" && model != "gemma4" {
		return nil, fmt.Errorf(`tokenizer %.40q is not supported; use a model with SentencePiece ("llama"), byte-level BPE ("gpt2") or "gemma4"`, model)
	}
	if err := refuseUnread(f); err != nil {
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
	if err := t.readSpecialIDs(f, list, byteLevel, gemma4); err != nil {
		return nil, err
	}
	inFile := len(list.spellings)
	if list, err = t.fit(list, rows); err != nil {
		return nil, err
	}
	if t.vocab, err = newVocab(list, byteLevel); err != nil {
		return nil, err
	}
	switch {
	case byteLevel:
		err = t.readByteLevel(f, list)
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
	return t, nil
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

func (t *Tokenizer) readSpecialIDs(f *gguf.File, list tokenList, byteLevel, gemma4 bool) error {
	var eos, eot, eom int32
	for _, special := range []struct {
		name  string
		id    *int32
		usual int64 // in SentencePiece, if the file does not say
	}{{"unknown", &t.unknown, 0}, {"bos", &t.bos, 1}, {"eos", &eos, 2}, {"eot", &eot, none}, {"eom", &eom, none}} {
		if byteLevel || gemma4 || !list.has(special.usual) {
			special.usual = none
		}
		key := keyPrefix + special.name + "_token_id"
		id, err := gguf.Optional(f.Int, key, special.usual)
		switch {
		case err != nil:
			return err
		case id == none || id == math.MaxUint32:
			id = none
		case !list.has(id) && (special.id == &eot || special.id == &eom):
			id = none // old converters wrote Code Llama's into models that lack it
		case !list.has(id):
			return damaged("%s is %d, but there are %d tokens", key, id, len(list.spellings))
		case !f.Has(keyPrefix + "token_type"):
			list.kinds[id] = controlToken
		}
		*special.id = int32(id)
	}
	if byteLevel {
		t.unknown = none // files name their end token here, which a stray byte must not become
	}
	more, err := gguf.Optional(f.Ints, keyPrefix+"eos_token_ids", nil) // Ollama's
	if err != nil {
		return err
	}
	t.ends = list.markEnds(append(list.existing(more), eos, eot, eom), t.bos)
	t.chat = chatFromGGUF(f, list.spelling(t.bos), list.spelling(eos))
	return nil
}

func (t *Tokenizer) readSentencePiece(f *gguf.File, list tokenList, inFile int) error {
	values, err := f.Floats(keyPrefix + "scores")
	if err != nil {
		return err
	}
	if len(values) != inFile {
		return damaged("there are %d scores for %d tokens", len(values), inFile)
	}
	if id := slices.IndexFunc(values, func(v float32) bool { return math.IsNaN(float64(v)) }); id >= 0 {
		return damaged("the score of token %d is NaN", id)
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
	if name == "" || name == "default" {
		name = list.familyName()
	}
	if name == "" {
		return errors.New("the file does not say how its tokenizer splits words; convert the model again, or name one of the pre-tokenizers in docs/text.md with gguf-new-metadata --pre-tokenizer")
	}
	family, known := findFamily(name)
	if !known {
		return fmt.Errorf("pre-tokenizer %.40q is not supported; use a model with one of those in docs/text.md", name)
	}
	t.splitters, t.wholeWords, t.wantsBOS = splitByPatterns(family.patterns), family.wholeWords, family.wantsBOS
	t.nfc = list.isQwen() || name == "qwen35" // GGUF has no key for it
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
