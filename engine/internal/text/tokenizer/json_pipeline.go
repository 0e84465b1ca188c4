package tokenizer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// Limits on the normalizer, the pre-tokenizer and the post-processor, each with
// all that is nested in it. A step takes a hundred times the size of its text.
const (
	maxSteps      = 32
	maxStageBytes = 64 << 10
)

// tokenizerFile is tokenizer.json. Its decoder is implied by the rest, and its
// padding and truncation are for training.
type tokenizerFile struct {
	Added         addedEntries `json:"added_tokens"`
	Normalizer    stage        `json:"normalizer"`
	PreTokenizer  stage        `json:"pre_tokenizer"`
	PostProcessor stage        `json:"post_processor"`
	Model         modelSection `json:"model"`
}

// A stage is a step that may be null.
type stage struct{ root *step }

func (s *stage) UnmarshalJSON(data []byte) error {
	if len(data) > maxStageBytes {
		return damaged("a normalizer, pre-tokenizer or post-processor is over the limit of %d KiB", maxStageBytes>>10)
	}
	return json.Unmarshal(data, &s.root)
}

// addedEntries are counted as they are read, since each may be as short as {}.
type addedEntries []addedEntry

func (a *addedEntries) UnmarshalJSON(data []byte) error {
	in := json.NewDecoder(bytes.NewReader(data))
	if opener, _ := in.Token(); opener != nil && opener != json.Delim('[') {
		return damaged("added_tokens is not a list")
	}
	for in.More() {
		if len(*a) == maxTokens {
			return damaged("the added tokens are over the limit of %d", maxTokens)
		}
		*a = append(*a, addedEntry{})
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

	// TemplateProcessing
	Single        []struct{ SpecialToken *struct{ ID string } }
	SpecialTokens map[string]struct{ IDs tokenIDs } `json:"special_tokens"`
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("tokenizer.json has %s, which is not supported; use a model with a tokenizer that docs/text.md lists", fmt.Sprintf(format, args...))
}

func (m *modelSection) check() error {
	switch {
	case m.Type != "BPE" && m.Type != "": // older files name no type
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
	byteLevel, marksSpaces bool
	nfc, splitAtSpaces     bool
	prefix                 prefixRule
	patterns               []string
	bos                    tokenIDs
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
	if p.byteLevel == p.marksSpaces || p.marksSpaces && len(p.patterns) > 0 {
		return nil, unsupported("a pipeline that is neither plain byte-level BPE nor plain SentencePiece")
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
	switch {
	case s.Type == "NFC":
		p.nfc = true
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

// postProcessor finds the token that goes before a text. What goes after one
// is left out, since a prompt is to be flowContinue.
func (p *pipeline) postProcessor(s *step) error {
	if s.Type != "TemplateProcessing" && s.Type != "ByteLevel" {
		return unsupported("the post-processor %.40q", s.Type)
	}
	for _, item := range s.Single {
		if item.SpecialToken == nil {
			break
		}
		ids := s.SpecialTokens[item.SpecialToken.ID].IDs
		if len(ids) == 0 {
			return damaged("the post-processor in tokenizer.json gives no id for %.40q", item.SpecialToken.ID)
		}
		p.bos = append(p.bos, ids...)
		if len(p.bos) > 1 {
			return unsupported("several tokens before each text")
		}
	}
	return nil
}
