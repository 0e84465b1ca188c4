package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Limits on the normalizer, the pre-tokenizer and the post-processor, each with
// all that is nested in it. A step takes a hundred times the size of its text.
const (
	maxSteps        = 32
	maxStageBytes   = 64 << 10
	maxCharMapBytes = 1 << 20 // beside those
)

// tokenizerFile is tokenizer.json. Its decoder is implied by the rest, and its
// padding and truncation are for training.
type tokenizerFile struct {
	Added         boundedList[addedEntry] `json:"added_tokens"`
	Normalizer    stage                   `json:"normalizer"`
	PreTokenizer  stage                   `json:"pre_tokenizer"`
	PostProcessor stage                   `json:"post_processor"`
	Model         modelSection            `json:"model"`
}

var charMapText = regexp.MustCompile(`"precompiled_charsmap"\s*:\s*"[^"]*"`)

// A stage is a step that may be null.
type stage struct{ root *step }

func (s *stage) UnmarshalJSON(data []byte) error {
	if len(data) > maxStageBytes+min(len(charMapText.Find(data)), maxCharMapBytes) {
		return damaged("a normalizer, pre-tokenizer or post-processor is over the limit of %d KiB", maxStageBytes>>10)
	}
	return json.Unmarshal(data, &s.root)
}

// A boundedList counts its tokens as they are read, since each may be as short as {}.
type boundedList[T any] []T

func (a *boundedList[T]) UnmarshalJSON(data []byte) error {
	in := json.NewDecoder(bytes.NewReader(data))
	if opener, _ := in.Token(); opener != nil && opener != json.Delim('[') {
		return damaged("vocab, special_tokens or added_tokens is not a list")
	}
	for in.More() {
		if len(*a) == maxTokens {
			return damaged("the vocabulary or the added tokens are over the limit of %d", maxTokens)
		}
		*a = append(*a, *new(T))
		if err := in.Decode(&(*a)[len(*a)-1]); err != nil {
			return err
		}
	}
	return nil
}

type addedEntry struct {
	ID      int64
	Content string
	Special bool
	matchRules
}

type modelSection struct {
	Type          string
	Vocab, Merges rawJSON
	Unknown       string `json:"unk_token"`
	Prefix        string `json:"continuing_subword_prefix"`
	Suffix        string `json:"end_of_word_suffix"`
	ByteFallback  bool   `json:"byte_fallback"`
	IgnoreMerges  bool   `json:"ignore_merges"`
	UnknownID     *int64 `json:"unk_id"`                   // Unigram
	WordChars     int    `json:"max_input_chars_per_word"` // WordPiece
}

// A step has the fields of every supported part of the pipeline.
type step struct {
	Type                                   string
	Normalizers, PreTokenizers, Processors []step // Sequence

	Prepend          string
	Pattern          struct{ String, Regex string } // Replace, Split
	Content          string                         // Replace
	Behavior         string                         // Split, Punctuation
	Invert           bool                           // Split
	IndividualDigits bool                           `json:"individual_digits"`
	UseRegex         *bool                          `json:"use_regex"`        // ByteLevel
	AddPrefixSpace   *bool                          `json:"add_prefix_space"` // ByteLevel, older Metaspace

	// Metaspace
	Replacement   string
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool

	// BertNormalizer
	CleanText    bool  `json:"clean_text"`
	Ideographs   bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool

	StripLeft  bool   `json:"strip_left"`
	StripRight bool   `json:"strip_right"`
	CharMap    []byte `json:"precompiled_charsmap"`

	Cls, Sep [2]any // BertProcessing, RobertaProcessing: a spelling and its id

	// TemplateProcessing
	Single, Pair  []templateItem
	SpecialTokens map[string]struct{ IDs tokenIDs } `json:"special_tokens"`
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("tokenizer.json has %s, which is not supported; use a model with a tokenizer that docs/text.md lists", fmt.Sprintf(format, args...))
}

// check also names the type, which older files leave out.
func (m *modelSection) check() error {
	isList := strings.HasPrefix(string(m.Vocab), "[")
	switch {
	case m.Type != "":
	case isList:
		m.Type = "Unigram"
	case m.WordChars > 0:
		m.Type = "WordPiece"
	default:
		m.Type = "BPE"
	}
	switch {
	case m.Type == "Unigram" && m.ByteFallback:
		return unsupported("a Unigram model with byte_fallback")
	case m.Type == "Unigram" && !isList:
		return damaged("model.vocab in tokenizer.json is not a list")
	case m.Type == "WordPiece" && (m.WordChars > maxWordChars || m.Prefix == ""):
		return unsupported("a WordPiece model with no prefix, or words of over %d characters", maxWordChars)
	case m.Type == "Unigram" || m.Type == "WordPiece":
	case m.Type != "BPE":
		return unsupported("the model %.40q", m.Type)
	case m.Prefix != "":
		return unsupported("the continuing_subword_prefix %.40q", m.Prefix)
	case m.Suffix != "":
		return unsupported("the end_of_word_suffix %.40q", m.Suffix)
	case m.Vocab == "" || m.Merges == "":
		return damaged("tokenizer.json lacks model.vocab or model.merges")
	}
	return nil
}

// A pipeline is what the steps around the model come to.
type pipeline struct {
	byteLevel, marksSpaces                   bool
	splitAtSpaces, splitsAsBERT, dropsSpaces bool
	mapsChars                                bool // as SentencePiece does, which may also tidy spaces
	normalizers                              []normalizer
	frames                                   frames
	prefix                                   prefixRule
	patterns                                 []string
	bos                                      tokenIDs
}

func (f *tokenizerFile) pipeline() (*pipeline, error) {
	p := new(pipeline)
	for _, s := range []struct {
		stage
		apply func(*step) error
	}{{f.Normalizer, p.normalizer}, {f.PreTokenizer, p.preTokenizer}, {f.PostProcessor, p.postProcessor}} {
		budget := maxSteps
		if err := s.root.walk(&budget, s.apply); err != nil {
			return nil, err
		}
	}
	plain := !p.dropsSpaces || p.splitAtSpaces && p.prefix == prefixIfMissing
	switch f.Model.Type {
	case "WordPiece":
		plain = plain && p.splitsAsBERT && !p.byteLevel && !p.marksSpaces
	case "Unigram":
		plain = plain && p.marksSpaces && !p.byteLevel && !p.splitsAsBERT
	default:
		plain = plain && p.byteLevel != p.marksSpaces && !p.splitsAsBERT
	}
	if !plain || !p.byteLevel && len(p.patterns) > 0 {
		return nil, unsupported("a pipeline that is neither plain byte-level BPE nor plain SentencePiece or WordPiece")
	}
	return p, nil
}

// walk applies each step in order, looking inside sequences.
func (s *step) walk(budget *int, apply func(*step) error) error {
	if s == nil {
		return nil
	}
	*budget--
	if *budget < 0 {
		return unsupported("a sequence of over %d steps", maxSteps)
	}
	if s.Type != "Sequence" {
		return apply(s)
	}
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors) {
		if err := inner.walk(budget, apply); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) normalizer(s *step) error {
	add := func(steps ...normalizer) { p.normalizers = append(p.normalizers, steps...) }
	switch {
	case s.Type == "NFC":
		add(norm.NFC.String)
	case s.Type == "BertNormalizer":
		add(bertNormalizers(s.CleanText, s.Ideographs, *cmp.Or(s.StripAccents, &s.Lowercase), s.Lowercase)...)
	case s.Type == "Precompiled" && !p.mapsChars:
		chars, err := readCharMap(s.CharMap)
		if err != nil {
			return err
		}
		add(chars.apply)
		p.mapsChars = true
	case s.Type == "Strip" && p.mapsChars:
		if s.StripLeft {
			add(trimStart)
		}
		if s.StripRight {
			add(trimEnd)
		}
	case s.Type == "Replace" && s.Pattern.Regex == spaceRun.String() && p.mapsChars && (s.Content == " " || s.Content == spaceMark):
		add(collapseSpaces)
	case s.Type == "Prepend" && s.Prepend == spaceMark:
		p.prefix, p.marksSpaces = prefixAll, true
	case s.Type == "Replace" && s.Pattern.String == " " && s.Content == spaceMark:
		p.marksSpaces = true
	default:
		return unsupported("the normalizer %.40q", s.Type)
	}
	return nil
}

func (p *pipeline) preTokenizer(s *step) error {
	switch {
	// After ByteLevel, a step sees the spelled bytes, where only ASCII is unchanged.
	case p.byteLevel && s.Pattern.Regex != threeDigits:
		return unsupported("the pre-tokenizer %.40q after ByteLevel", s.Type)
	case s.Type == "ByteLevel":
		return p.byteLevelStep(s)
	case s.Type == "BertPreTokenizer":
		p.splitsAsBERT = true
	case s.Type == "WhitespaceSplit" && !p.marksSpaces:
		p.normalizers, p.dropsSpaces = append(p.normalizers, joinWords(unicode.IsSpace)), true
	case s.Type == "Metaspace":
		return p.metaspace(s)
	case s.Type == "Split" && s.Pattern.String == " " && p.marksSpaces:
		// Gemma has this, but by then every space is a mark, so it cuts nothing.
	case s.Type == "Split":
		return p.splitStep(s)
	case s.Type == "Digits" && s.IndividualDigits:
		p.patterns = append(p.patterns, eachDigit)
	case s.Type == "Digits":
		p.patterns = append(p.patterns, digitRuns)
	case s.Type == "Punctuation" && s.Behavior == "Contiguous":
		p.patterns = append(p.patterns, punctuationRun)
	default:
		return unsupported("the pre-tokenizer %.40q", s.Type)
	}
	return nil
}

func (p *pipeline) byteLevelStep(s *step) error {
	if s.AddPrefixSpace != nil && *s.AddPrefixSpace {
		if len(p.patterns) > 0 {
			return unsupported("add_prefix_space after a split")
		}
		p.prefix = prefixIfMissing
	}
	if s.UseRegex == nil || *s.UseRegex {
		p.patterns = append(p.patterns, gpt2Words)
	}
	p.byteLevel = true
	return nil
}

func (p *pipeline) splitStep(s *step) error {
	pattern, known := knownPattern(s.Pattern.Regex)
	if !known {
		return unsupported("the Split pattern %.200q", s.Pattern.Regex+s.Pattern.String)
	}
	keepsOnlyMatches := s.Behavior == "Removed" && s.Invert
	if s.Behavior != "Isolated" && (!keepsOnlyMatches || !matchesAllText(pattern)) {
		return unsupported("the Split behavior %.40q", s.Behavior)
	}
	p.patterns = append(p.patterns, pattern)
	return nil
}

func (p *pipeline) metaspace(s *step) error {
	if s.Replacement != spaceMark {
		return unsupported("the Metaspace replacement %.40q", s.Replacement)
	}
	rule, known := map[string]prefixRule{
		"": prefixIfMissing, "always": prefixIfMissing, "first": prefixFirstIfMissing, "never": prefixNone,
	}[s.PrependScheme]
	if !known {
		return unsupported("the prepend_scheme %.40q", s.PrependScheme)
	}
	if p.prefix == prefixNone && (s.AddPrefixSpace == nil || *s.AddPrefixSpace) {
		p.prefix = rule
	}
	p.marksSpaces, p.splitAtSpaces = true, s.Split == nil || *s.Split
	return nil
}

// postProcessor finds the frames, and the token that goes before a prompt. What goes
// after a text is left out of a prompt, which is to be continued.
func (p *pipeline) postProcessor(s *step) (err error) {
	cls, hasCls := s.Cls[1].(float64)
	sep, hasSep := s.Sep[1].(float64)
	hasBoth := hasCls && hasSep && min(cls, sep) >= 0 && max(cls, sep) < maxTokens
	switch {
	case s.Type == "ByteLevel":
		return nil
	case p.frames.single != nil:
		return unsupported("two post-processors that add tokens")
	case s.Type == "BertProcessing" && hasBoth:
		p.frames = newFrames(int32(cls), int32(sep), none, 1)
	case s.Type == "RobertaProcessing" && hasBoth:
		p.frames = newFrames(int32(cls), int32(sep), int32(sep), 0)
	case s.Type == "TemplateProcessing":
		if p.frames.single, err = s.frame(s.Single); err != nil {
			return err
		}
		if p.frames.pair, err = s.frame(s.Pair); err != nil {
			return err
		}
	default:
		return unsupported("the post-processor %.40q", s.Type)
	}
	for _, slot := range p.frames.single {
		if slot.id < 0 {
			break
		}
		p.bos = append(p.bos, int64(slot.id))
	}
	if len(p.bos) > 1 {
		return unsupported("several tokens before each text")
	}
	return nil
}
