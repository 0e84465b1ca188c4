package reply

import (
	"regexp"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
)

// What a probe's calls are made of.
const (
	ProbeName      = "probe_tool"
	ProbeID        = "probe0id0" // as long as Mistral's templates demand
	ProbeArguments = `{"probe_key": "probe_text"}`

	probeOfKinds = `{"probe_key": "probe_text", "probe_list": ["probe_item"], "probe_word": true}`
)

var (
	jsonArguments   = regexp.MustCompile(`\{\s*"probe_key":\s*"probe_text"\s*\}`)
	pythonArguments = regexp.MustCompile(`\(probe_key=["']probe_text["']\)`)
	quotedArguments = regexp.MustCompile(`\{probe_key:(<[^>]+>)probe_text<[^>]+>\}`)
	taggedArguments = regexp.MustCompile(`(?s)probe_key(.+?)probe_text(\s*)(<[^<>"']+>)(.+?)probe_list(.+?)\[(["'])probe_item["']\]`)

	// A marker runs to the end of a tag or word.
	marker  = regexp.MustCompile(`^[^\s{\]>]+[\]>]?`)
	bareKey = regexp.MustCompile(`^[\[{\s]+"\w+"`)
	number  = regexp.MustCompile(`\b\d+\b`)
)

// HasProbeArguments reports whether a template wrote ProbeArguments out, and did not
// leave them out, quote them as a string, or print them as a dict of Python.
func HasProbeArguments(written string) bool {
	return strings.Contains(written, "probe_key") && !strings.Contains(written, `\"probe_key`) && !strings.Contains(written, "{'probe_key'")
}

// LearnCalls finds a format from what a template writes for an answer of nothing
// but calls, which is "" if it refuses them. It returns nil if there is none to find.
func LearnCalls(written func(...Call) string) *CallFormat {
	probe := Call{ID: ProbeID, Name: ProbeName, Arguments: ProbeArguments}
	one, two := written(probe), written(probe, probe)
	format := &CallFormat{Example: written(example)}
	if strings.Contains(one, ProbeID) {
		format.IDs = ShortIDs
	}
	one, two = withMarks(one), withMarks(two)
	probe.Arguments = probeOfKinds
	syntax, arguments := learnSyntax(one, written(probe))

	open, rest, _ := strings.Cut(one, ProbeName)
	middle, closing, found := strings.Cut(rest, arguments)
	if after := middle + arguments; arguments == "" || !found || isNameByte(after[0]) || after[:1] == idMark || after[:1] == numberMark {
		return nil
	}
	call, between := ProbeName+middle+arguments, ""
	if strings.Count(two, arguments) == 2 {
		rest, begins := strings.CutPrefix(two, open+call)
		between, found = strings.CutSuffix(rest, call+closing)
		if !begins || !found || strings.HasPrefix(closing, between) {
			return nil
		}
	}
	if tags := &syntax.Tags; syntax.IsTagged() {
		tags.Close = closing
		if between != "" {
			tags.Close = SharedStart(closing, between)
		}
		if eitherBegins(tags.Close, tags.Key) || tags.Close == between {
			return nil
		}
		closing, between = closing[len(tags.Close):], strings.TrimPrefix(between, tags.Close)
	}
	f := frame{middle: []string{middle}, close: closing}
	// Mistral's models are shown the ids of earlier calls, and write none themselves.
	if without, found := strings.CutPrefix(middle, "[CALL_ID]"+strings.Repeat(idMark, len(ProbeID))); found {
		f.middle = append(f.middle, without)
	}
	if between != "" {
		f.between = []string{between}
	}
	format.syntax, format.frames = syntax, f.withOpening(open)
	if format.frames == nil {
		return nil
	}
	return format
}

const functionTag = "<function="

func withMarks(text string) string {
	return number.ReplaceAllLiteralString(strings.ReplaceAll(text, ProbeID, strings.Repeat(idMark, len(ProbeID))), numberMark)
}

// learnSyntax returns the syntax of two probes' arguments, and those of the first as they are written.
func learnSyntax(one, ofKinds string) (_ schema.Syntax, arguments string) {
	if arguments := jsonArguments.FindString(one); arguments != "" {
		return schema.Syntax{}, arguments
	}
	if arguments := pythonArguments.FindString(one); arguments != "" {
		return pythonCalls, arguments
	}
	if found := quotedArguments.FindStringSubmatch(one); found != nil && strings.Count(found[0], found[1]) == 2 {
		return schema.Syntax{Quote: found[1], PythonWords: true}, found[0]
	}
	found := taggedArguments.FindStringSubmatch(ofKinds)
	if found == nil {
		return schema.Syntax{}, ""
	}
	tags := schema.Tags{Text: found[1], Gap: found[2], End: found[3], Key: found[4], Value: found[5]}
	if tags.Text != tags.Value && eitherBegins(tags.Text, tags.Value) || isNameByte(tags.Text[0]) || isNameByte(tags.Value[0]) {
		return schema.Syntax{}, ""
	}
	syntax := schema.Syntax{Tags: tags, SingleQuotes: found[6] == "'", PythonWords: strings.Contains(ofKinds, "True")}
	return syntax, tags.Key + "probe_key" + tags.Text + "probe_text" + tags.Gap + tags.End
}

// withOpening finds the trigger in the text before the first name. It returns nil if there is none.
func (f frame) withOpening(open string) []frame {
	trigger := bareKey.FindString(open)
	f.anySpacing = trigger != ""
	if trigger == "" {
		trigger = marker.FindString(open)
	}
	f.atStart = f.anySpacing || trigger == "["
	f.trigger, f.open = []string{trigger}, open[len(trigger):]
	switch {
	case len(trigger) < 3 && !f.atStart, strings.Contains(trigger, idMark), strings.Contains(trigger, numberMark):
		return nil
	case trigger == `{"name"` && f.close == "}":
		return withLlamaSpellings(f)
	case strings.TrimSpace(f.open) == functionTag: // Qwen3-Coder often leaves out what comes before
		short := f
		short.trigger, short.open = []string{functionTag}, ""
		short.inReasoning = open // all of it, since reasoning may mention either tag
		return []frame{f, short}
	}
	return []frame{f}
}

func eitherBegins(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// SharedStart returns what two texts both begin with, short of any marker in which they differ.
func SharedStart(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	if opened := strings.LastIndexAny(a[:n], "<["); opened >= 0 && !strings.ContainsAny(a[opened:n], ">] \n") {
		return a[:opened]
	}
	return a[:n]
}
