package tokenizer

import (
	"bytes"
	"slices"
	"sync"
)

// A gapFormat is how a family of models marks a gap in a file.
type gapFormat struct {
	prefix, suffix, middle string // middle may be ""
	suffixFirst            bool
}

var gapFormats = []gapFormat{
	{prefix: "<|fim_prefix|>", suffix: "<|fim_suffix|>", middle: "<|fim_middle|>"},                    // Qwen, CodeGemma, Granite 4
	{prefix: "<fim_prefix>", suffix: "<fim_suffix>", middle: "<fim_middle>"},                          // StarCoder, Granite 3
	{prefix: "<fim-prefix>", suffix: "<fim-suffix>", middle: "<fim-middle>"},                          // SantaCoder
	{prefix: "<｜fim▁begin｜>", suffix: "<｜fim▁hole｜>", middle: "<｜fim▁end｜>"},                          // DeepSeek
	{prefix: "<|code_prefix|>", suffix: "<|code_suffix|>", middle: "<|code_middle|>"},                 // GLM
	{prefix: "<PRE>", suffix: "<SUF>", middle: "<MID>"},                                               // Code Llama
	{prefix: "<[fim-prefix]>", suffix: "<[fim-suffix]>", middle: "<[fim-middle]>", suffixFirst: true}, // Seed-Coder
	{prefix: "[PREFIX]", suffix: "[SUFFIX]", suffixFirst: true},                                       // Codestral
}

// infill is found when first asked for.
type infill struct {
	finding                sync.Once
	found, suffixFirst     bool
	prefix, suffix, middle int32
	repository, file       int32
}

func (t *Tokenizer) gapMarks() *infill {
	f := &t.infill
	f.finding.Do(func() {
		// Files differ in whether they mark these as special, and Code Llama's begin with a space.
		ids := map[string]int32{}
		for id := range int32(t.Size()) {
			symbols := t.Symbols(id)
			if bytes.IndexByte(symbols, '<') < 0 && bytes.IndexByte(symbols, '[') < 0 {
				continue // as nearly all do, and trimming them would slow a server's start
			}
			spelling := bytes.TrimLeft(bytes.Trim(symbols, ControlMark), " "+spaceMark)
			if len(spelling) > len("<..>") && (spelling[0] == '<' || spelling[0] == '[') {
				ids[string(spelling)] = id
			}
		}
		find := func(spellings ...string) int32 {
			for _, spelling := range spellings {
				if id, ok := ids[spelling]; ok {
					return id
				}
			}
			return none
		}
		f.repository, f.file = find("<|repo_name|>", "<repo_name>"), find("<|file_sep|>", "<file_sep>", "<|file_separator|>")
		for _, format := range gapFormats {
			f.prefix, f.suffix, f.middle, f.suffixFirst = find(format.prefix), find(format.suffix), find(format.middle), format.suffixFirst
			f.found = f.prefix != none && f.suffix != none && (f.middle != none || format.middle == "")
			if f.found {
				return
			}
		}
	})
	return f
}

// FillsGaps reports whether the vocabulary has the tokens that EncodeGap needs.
func (t *Tokenizer) FillsGaps() bool { return t.gapMarks().found }

// A File is shown to a model beside the one that has a gap.
type File struct{ Name, Text string }

// EncodeGap returns the prompt that asks for what lies between two texts. None
// of the texts can spell one of its marks.
func (t *Tokenizer) EncodeGap(before, after string, others []File) []int32 {
	f := t.gapMarks()
	marks := []int32{f.prefix, f.suffix, f.middle, f.repository, f.file}
	ids := t.Encode("", Options{BOS: true})
	add := func(mark int32, text string) {
		if mark != none {
			ids = append(ids, mark)
		}
		ids = append(ids, t.encode(text, false, func(token *addedToken, _ string) bool { return !token.control && !slices.Contains(marks, token.id) })...)
	}
	if len(others) > 0 && f.repository != none {
		add(f.repository, "project\n")
	}
	for _, other := range others {
		add(f.file, other.Name+"\n"+other.Text+"\n")
	}
	if len(others) > 0 && f.file != none {
		add(f.file, "file\n")
	}
	if f.suffixFirst {
		add(f.suffix, after)
		add(f.prefix, before)
	} else {
		add(f.prefix, before)
		add(f.suffix, after)
	}
	add(f.middle, "")
	return ids
}
