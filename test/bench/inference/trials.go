package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A trial is one row of the table.
type trial struct {
	model                 string // the file's name without .gguf
	prompt, decode, depth int
	start                 bool // time the whole process, up to its first token
	mixture               bool // a token reads only some of the weights
}

var trials = slices.Concat(llamaTrials, mixtureTrials, familyTrials(), typeTrials())

// addShape adds the two usual rows of a model. Each module of ../shapes has a file here that calls it.
func addShape(model string, mixture bool) {
	trials = append(trials, trial{model: model, decode: 64, mixture: mixture}, trial{model: model, prompt: 512, mixture: mixture})
}

var llamaTrials = []trial{
	{model: "7b-q4_k_m", decode: 16},
	{model: "7b-q4_k_m", prompt: 256},
	{model: "7b-q4_k_m", prompt: 1, start: true},
	{model: "1.1b-q4_k_m", decode: 64},
	{model: "1.1b-q4_k_m", decode: 64, depth: 1024},
	{model: "1.1b-q4_k_m", prompt: 2},
	{model: "1.1b-q4_k_m", prompt: 4},
	{model: "1.1b-q4_k_m", prompt: 16},
	{model: "1.1b-q4_k_m", prompt: 128},
	{model: "1.1b-q4_0", decode: 64},
	{model: "1.1b-q4_0", prompt: 128},
	{model: "1.1b-q8_0", decode: 32},
	{model: "1.1b-q8_0", prompt: 128},
	{model: "1.1b-f16", decode: 16},
	{model: "1.1b-f16", prompt: 128},
	{model: "1.1b-bf16", prompt: 128},
	{model: "smollm2-q4_k_m", decode: 128},
	{model: "smollm2-q4_k_m", prompt: 512},
	{model: "smollm2-f16", decode: 128},
	{model: "smollm2-f16", prompt: 512},
}

var mixtureTrials = []trial{
	{model: "qwen3-a3b-q4_k_m", decode: 128},
	{model: "qwen3-a3b-q4_k_m", prompt: 512},
	{model: "qwen3-a3b-q4_k_m", decode: 128, depth: 8192},
}

func familyTrials() (all []trial) {
	for _, family := range []struct {
		shape  string
		prompt int
	}{{"qwen3.5-9b", 256}, {"qwen3.5-a3b", 512}, {"gemma4-e4b", 256}} {
		// Filling 8,192 tokens of a whole model takes too long, so those rows have fewer layers.
		shallow, deep := family.shape+"-q4_k_m", family.shape+"-cut-q4_k_m"
		all = append(all,
			trial{model: shallow, decode: 32},
			trial{model: shallow, prompt: family.prompt},
			trial{model: deep, decode: 64, depth: 8192},
			trial{model: deep, prompt: sweepStep, depth: 8192})
	}
	return all
}

func typeTrials() (all []trial) {
	for typ := range strings.FieldsSeq("iq3_s iq3_xxs iq2_s iq2_xs iq2_xxs iq1_s iq1_m tq1_0 tq2_0 mxfp4 nvfp4 q1_0 q2_0") {
		all = append(all, trial{model: "1.1b-" + typ, decode: 32}, trial{model: "1.1b-" + typ, prompt: 128})
	}
	return all
}

func (t trial) path(dir string) string { return filepath.Join(dir, t.model+".gguf") }

// weightType is the end of the model's name.
func (t trial) weightType() string { return t.model[strings.LastIndex(t.model, "-")+1:] }

func (t trial) isMixture() bool { return t.mixture || strings.Contains(t.model, "-a3b") }

// isLongPrompt reports whether the trial takes many seconds, and so needs no second run to warm it up.
func (t trial) isLongPrompt() bool {
	large := func(shape string) bool { return strings.HasPrefix(t.model, shape) }
	return t.prompt > 100 && slices.ContainsFunc([]string{"7b", "qwen3.5-9b", "gemma4-e4b"}, large)
}

func (t trial) String() string {
	switch {
	case t.start:
		return t.model + " first token"
	case t.prompt > 0 && t.depth > 0:
		return fmt.Sprintf("%s prompt %d at %d", t.model, t.prompt, t.depth)
	case t.prompt > 0:
		return fmt.Sprintf("%s prompt %d", t.model, t.prompt)
	case t.depth > 0:
		return fmt.Sprintf("%s decode at %d", t.model, t.depth)
	}
	return t.model + " decode"
}
