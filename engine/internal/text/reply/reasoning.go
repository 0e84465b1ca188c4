package reply

import (
	"slices"
	"strings"
)

// A Reasoning is the markers that set a model's reasoning apart from its answer.
type Reasoning struct {
	Open, Close string
	Gap         string // that the model leaves after Open
	// Some models also mark the answer's text.
	textOpen  []string
	textClose string
	// Under headers an answer is several messages, each of which says first what it is.
	headerOpen, headerClose string
	sign                    string // by which a template is known, if not Close
}

const harmonyNextMessage = "<|end|><|start|>assistant"

var reasonings = []Reasoning{
	{ // gpt-oss
		sign: "<|channel|>analysis", headerOpen: "<|channel|>", headerClose: "<|message|>",
		Open: "<|channel|>analysis<|message|>", Close: harmonyNextMessage, textClose: harmonyNextMessage,
		textOpen: []string{"<|channel|>final<|message|>", "<|channel|>final <|constrain|>json<|message|>", "<|channel|>commentary<|message|>"},
	},
	{Open: "<|channel>thought", Close: "<channel|>", Gap: "\n"}, // Gemma 4
	{ // Granite 3
		sign: "<response></response>", Open: "<think>", Close: "</think>",
		textOpen: []string{"<response>"}, textClose: "</response>",
	},
	{ // Command R7B and A
		sign: "<|START_RESPONSE|>", Open: "<|START_THINKING|>", Close: "<|END_THINKING|>",
		textOpen: []string{"<|START_RESPONSE|>"}, textClose: "<|END_RESPONSE|>",
	},
	{Open: "<|START_THINKING|>", Close: "<|END_THINKING|>", textOpen: []string{"<|START_TEXT|>"}, textClose: "<|END_TEXT|>"},
	{Open: "Here are my reasoning steps:", Gap: "\n", Close: "[BEGIN FINAL RESPONSE]", textClose: "[END FINAL RESPONSE]"}, // Apriel
	{Open: "[THINK]", Close: "[/THINK]"},                  // Mistral
	{Open: "<seed:think>", Close: "</seed:think>"},        // Seed-OSS
	{Open: "<|inner_prefix|>", Close: "<|inner_suffix|>"}, // Apertus
	{Open: "◁think▷", Close: "◁/think▷"},                  // Kimi VL
	{Open: "<thought>", Close: "</thought>"},              // EXAONE Deep
	{Open: "<think>", Close: "</think>", Gap: "\n"},
	{sign: "<think>", Open: "<think>", Close: "</think>", Gap: "\n"},
}

// FindReasoning returns the markers that a chat template mentions, or nil.
func FindReasoning(source string) *Reasoning {
	i := slices.IndexFunc(reasonings, func(r Reasoning) bool {
		if r.sign != "" {
			return strings.Contains(source, r.sign)
		}
		return strings.Contains(source, r.Close)
	})
	if i < 0 {
		return nil
	}
	return &reasonings[i]
}

// HasHeaders reports whether an answer is several messages. Close then ends any
// of them, so a prompt that ends with it leaves the reasoning to the model.
func (r *Reasoning) HasHeaders() bool { return r != nil && r.headerOpen != "" }

// Preamble returns what stands around text that comes before calls.
func (r *Reasoning) Preamble() (before, after string) {
	if !r.HasHeaders() {
		return "", ""
	}
	return r.textOpen[len(r.textOpen)-1], r.textClose
}
