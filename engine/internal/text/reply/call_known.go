package reply

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
)

// knownFormats cannot be learnt: their templates write no calls, or write fewer
// forms of them than their models do. Each has the texts that its templates hold.
var knownFormats = []struct {
	signs  []string
	format *CallFormat
}{
	{[]string{"<|channel|>commentary", "functions."}, harmony},
	{[]string{"<|tool_call_argument_begin|>"}, kimi},
	{[]string{"List of tools: ", "<|im_start|>"}, liquid},
	{[]string{"<|tool_call|>", "<|start_of_role|>"}, granite},
}

// KnownCalls returns the format of a chat template's family, or nil.
func KnownCalls(source string) *CallFormat {
next:
	for _, known := range knownFormats {
		for _, sign := range known.signs {
			if !strings.Contains(source, sign) {
				continue next
			}
		}
		return known.format
	}
	return nil
}

// GenericCalls is taught to models that have no format of their own. Many have
// seen it, in the data of Hermes and Qwen. A small one would repeat its call without end.
var GenericCalls = withExample(CallFormat{oneCall: true, frames: genericFrames})

var genericFrames = []frame{{
	trigger: []string{"<tool_call>"}, open: "\n" + `{"name": "`, middle: []string{`", "arguments": `},
	between: []string{"}\n</tool_call>\n<tool_call>\n" + `{"name": "`}, close: "}\n</tool_call>",
}}

// The recipient may come before or after the channel.
var harmony = withExample(CallFormat{frames: []frame{
	{atStart: true, trigger: []string{"to=functions."}, middle: harmonyHeaderEnds("<|channel|>commentary")},
	{atStart: true, trigger: []string{"<|channel|>commentary to=functions.", "<|channel|>analysis to=functions."}, middle: harmonyHeaderEnds("")},
}})

func harmonyHeaderEnds(channel string) (ends []string) {
	for _, contentType := range []string{" json", " <|constrain|>json", "<|constrain|>json", ""} {
		ends = append(ends, channel+contentType+"<|message|>")
	}
	return ends
}

var kimi = withExample(CallFormat{IDs: NumberedIDs, frames: []frame{{
	trigger: []string{"<|tool_calls_section_begin|>"}, open: "<|tool_call_begin|>functions.",
	middle:  []string{":" + numberMark + "<|tool_call_argument_begin|>"},
	between: []string{"<|tool_call_end|><|tool_call_begin|>functions."}, close: "<|tool_call_end|><|tool_calls_section_end|>",

	inReasoning: "<|tool_calls_section_begin|>",
}}})

var pythonCalls = schema.Syntax{Keywords: true, PythonWords: true, SingleQuotes: true}

var liquid = withExample(CallFormat{syntax: pythonCalls, frames: []frame{{
	trigger: []string{"<|tool_call_start|>"}, open: "[", middle: []string{""}, between: []string{", ", ","}, close: "]<|tool_call_end|>",
}}})

var granite = withExample(CallFormat{frames: []frame{{
	trigger: []string{"<|tool_call|>"}, open: `[{"name": "`, middle: []string{`", "arguments": `},
	between: []string{`}, {"name": "`}, close: "}]", anySpacing: true,
}}})

// withLlamaSpellings adds those that Llama 3 writes, though its templates do not.
func withLlamaSpellings(f frame) []frame {
	const pythonTag, name, typed = "<|python_tag|>", `{"name"`, `{"type": "function", "name"`
	f.trigger = []string{name, typed, pythonTag + name, pythonTag + typed}
	f.middle = append(f.middle, `", "arguments": `, `", "parameters": `)
	f.between = append(f.between, "}; "+name+f.open, "}; "+typed+f.open)
	return []frame{f, {trigger: []string{functionTag}, middle: []string{">"}, between: []string{"</function><function="}, close: "</function>"}}
}
