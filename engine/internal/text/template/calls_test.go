package template

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
	"github.com/goclust/goclust/engine/internal/text/reply"
)

var (
	longName  = "mcp__" + strings.Repeat("x", 123)
	testTools = []Tool{
		{Name: "edit.file", Description: "Edits", Parameters: []byte(`{"type": "object", "properties": {
			"text": {"type": "string"}, "digits": {"type": "string"}, "count": {"type": "integer"}, "force": {"type": "boolean"},
			"note": {"type": ["string", "null"]}, "any": {}, "mode": {"enum": ["it's", "1", 2]},
			"tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": true},
			"nested": {"type": "object", "properties": {"z": {"type": "number"}, "a b": {"type": "array", "items": {}}}}}}`)},
		{Name: longName, Description: "Waits", Parameters: []byte(`{"type": "object", "properties": {}}`)},
	}
	testCalls = []Call{
		{ID: "abcDEF123", Name: "edit.file", Arguments: `{"text": "\n  if a < b && c[\"d\"] != 'é😀' {\\n}</p>\n\n", "digits": "123", "count": -7, "force": true, ` +
			`"note": null, "any": "[x] 1", "mode": "1", "tags": ["a,", "it's", "\"<"], "nested": {"z": 1.5, "a b": [false, null, {"k": "v"}]}}`},
		{ID: "000000000", Name: longName, Arguments: `{}`},
		{ID: "111111111", Name: "edit.file", Arguments: `{"text": "", "note": "nul", "any": [1, "2"], "mode": "it's"}`},
	}
)

// asWritten returns calls as a template writes them, or else as they are put into its turns.
func asWritten(template *Template, calls []Call) (text string) {
	support := template.toolSupport()
	if support.writesCalls {
		calls = slices.Clone(calls)
		(&draft{support: support}).nameIDs(calls)
		return template.writtenCalls(support, calls...)
	}
	add := func(more string) { text += more }
	support.format.Write(calls, add, add)
	return text
}

func (d *draft) nameIDs(calls []Call) {
	named := make([]call, len(calls))
	for i, c := range calls {
		named[i].Call = c
	}
	d.nameCalls(named, 0)
	for i, c := range named {
		calls[i] = c.Call
	}
}

func TestRenderedCallsReadBack(t *testing.T) {
	eachTemplate(t, func(t *testing.T, source string) {
		for _, kind := range []markerKind{asText, asAdded, asControl} {
			template, a := over(t, source, kind), &reply.Answer{MustCall: kind == asAdded}
			g, calls := prepare(t, template, a, testTools...), testCalls
			if !strings.Contains(asWritten(template, calls), longName) || template.CallFormat() == reply.GenericCalls {
				calls = calls[:1] // it writes no more in a turn
			}
			text := asWritten(template, calls)
			checkReading(t, a, g, text, reading{Calls: calls})
			m := g.Start()
			for _, wrong := range [][2]string{{"edit.file", "edit"}, {"-7", "-7.5"}, {"count", "cont"}, {"it's", "a,"}} {
				if text := strings.Replace(text, wrong[0], wrong[1], 1); m.Completes([]byte(a.Symbolise(text))) {
					t.Errorf("the grammar accepts %q", text)
				}
			}
		}
	})
}

func TestOnlyTemplatesWithoutToolsGetTheGenericForm(t *testing.T) {
	eachPublished(t, func(t *testing.T, source string) {
		without := slices.ContainsFunc([]string{"gemma-2", "Phi-3.5", "SmolLM3", "R1-Distill"}, func(name string) bool { return strings.Contains(t.Name(), name) })
		if generic := over(t, source, asControl).CallFormat() == reply.GenericCalls; generic != without {
			t.Errorf("generic: %v", generic)
		}
	})
}

func TestWhatModelsWrite(t *testing.T) {
	one := []Call{{Name: "edit.file", Arguments: `{"text": "a", "count": 1}`}}
	const arguments, next = `{"text": "a", "count": 1}`, "<|end|><|start|>assistant"
	const tagged = "<parameter=text>\na\n</parameter>\n<parameter=count>\n1\n</parameter>\n"
	for _, c := range []struct {
		template, text string
		want           reading
	}{
		{"Qwen3-0.6B", "<think>\nUse <tool_call>?\n</think>\n\nSo: <tool\n<tool_call>\n" + `{"name": "edit.file", "arguments": ` + arguments + "}\n</tool_call>\n",
			reading{"Use <tool_call>?", "So: <tool", one}},
		{"Qwen3-0.6B", " <thin <think>a</think> \n", reading{Text: " <thin <think>a</think> \n"}},
		{"Qwen3-0.6B", "<think>cut </thi", reading{Reasoning: "cut </thi"}},
		{"Qwen3-Coder", "<tool_call>\n<function=edit.file>\n<parameter=text>\na</parameter>\n<parameter=count>\n1\n</parameter>\n</function>\n</tool_call>", reading{Calls: one}},
		{"Qwen3-Coder", "So.\n<function=edit.file>\n<parameter=text>\na\n</parameter>\n<parameter=count>\n1\n</parameter>\n</function>\n</tool_call>", reading{"", "So.", one}},
		{"Qwen3.5", "<think>Use <tool_call> and <function=f>.\n<tool_call>\n<function=edit.file>\n" + tagged + "</function>\n</tool_call>",
			reading{"Use <tool_call> and <function=f>.", "", one}},
		{"gemma-4", `<|tool_call>call:edit.file{<|"|>any<|"|>:{<|"|>test:unit<|"|>:1,b:2}}<tool_call|>`,
			reading{Calls: []Call{{Name: "edit.file", Arguments: `{"any": {"test:unit": 1, "b": 2}}`}}}},
		{"LFM2.5", `<|tool_call_start|>[edit.file(text='\"` + "\t" + `', digits="\'")]<|tool_call_end|>`,
			reading{Calls: []Call{{Name: "edit.file", Arguments: `{"text": "\"\t", "digits": "'"}`}}}},
		{"gemma-4", `<|channel>thought` + "\nHm.\n" + `<channel|>So.<|tool_call>call:edit.file{count:1,text:<|"|>a<|"|>}<tool_call|>`, reading{"Hm.", "So.", one}},
		{"gpt-oss", "<|channel|>analysis<|message|>Hm." + next + "<|channel|>final<|message|>Yes.", reading{"Hm.", "Yes.", nil}},
		{"gpt-oss", "<|channel|>analysis<|message|>A" + next + "<|channel|>analysis<|message|>B" + next + "<|channel|>commentary<|message|>So." + next +
			"<|channel|>commentary to=functions.edit.file <|constrain|>json<|message|>" + arguments, reading{"A\n\nB", "So.", one}},
		{"gpt-oss", "<|channel|>analysis to=functions.edit.file<|message|>" + arguments, reading{Calls: one}},
		{"Ministral", "[THINK]Hm.[/THINK][TOOL_CALLS]edit.file[ARGS]" + arguments, reading{"Hm.", "", one}},
		{"LFM2.5", `<|tool_call_start|>[edit.file(text='a',count=1), edit.file(text="a", count=1)]<|tool_call_end|>`, reading{Calls: slices.Repeat(one, 2)}},
		{"granite", "<|tool_call|>[\n" + `{"name":"edit.file","arguments":` + arguments + "}\n]", reading{Calls: one}},
		{"granite", "<think>Hm.</think><response>Yes.</response>", reading{"Hm.", "Yes.", nil}},
		{"Kimi", "<|tool_calls_section_begin|><|tool_call_begin|>functions.edit.file:12<|tool_call_argument_begin|>" + arguments + "<|tool_call_end|><|tool_calls_section_end|>", reading{Calls: one}},
		{"Llama-3.1", `<|python_tag|>{"type": "function", "name": "edit.file", "arguments": ` + arguments + `}; {"name": "edit.file", "parameters": ` + arguments + "}",
			reading{Calls: slices.Repeat(one, 2)}},
		{"Llama-3.1", "So. <function=edit.file>" + arguments + "</function>", reading{"", "So.", one}},
	} {
		for _, kind := range []markerKind{asText, asAdded, asControl} {
			if kind == asControl && markerSpelling.MatchString(c.want.Reasoning+c.want.Text) {
				continue // which would be hidden
			}
			a := new(reply.Answer)
			g := prepare(t, over(t, published(t, c.template), kind), a, testTools...)
			checkReading(t, a, g, c.text, c.want)
		}
	}
}

func TestWhatAgentsPass(t *testing.T) {
	tool := Tool{Name: "read", Parameters: []byte(`{"type": "object", "required": ["path"], "properties": {"never": false, "offset": {"type": "integer"},
		"limit": {"type": "integer", "minimum": 0}, "path": {"type": "string"}, "headers": {"type": "object", "properties": {}}}}`)}
	eachTemplate(t, func(t *testing.T, source string) {
		template, a := over(t, source, asAdded), new(reply.Answer)
		g := prepare(t, template, a, tool)
		for _, arguments := range []string{
			`{"path": "a", "limit": 1, "offset": 2}`,
			`{"path": "a", "headers": {"accept": "b"}}`,
			`{"offset": 1700000000123456789, "limit": 1700000000123456789, "path": "a"}`,
		} {
			calls := []Call{{ID: "abcDEF123", Name: "read", Arguments: arguments}}
			checkReading(t, a, g, asWritten(template, calls), reading{Calls: calls})
		}
	})
}

func TestACallEndsReasoningThatMustLeadToOne(t *testing.T) {
	template, a := over(t, published(t, "Nemotron"), asAdded), &reply.Answer{Opening: reply.OpenReasoning, MustCall: true}
	g := prepare(t, template, a, testTools...)
	for _, end := range []string{"\n", "</think>"} {
		checkReading(t, a, g, "Hm."+end+asWritten(template, testCalls), reading{"Hm.", "", testCalls})
	}
}

func TestAWithheldToolCannotBeCalled(t *testing.T) {
	eachPublished(t, func(t *testing.T, source string) {
		template := over(t, source, asControl)
		if strings.HasPrefix(template.CallFormat().Trigger(), "{") {
			return // that is then ordinary text
		}
		a := &reply.Answer{Calls: template.CallFormat()}
		if prepare(t, template, a).Start().Completes([]byte(a.Symbolise(asWritten(template, testCalls[1:2])))) {
			t.Error("the grammar accepts a call")
		}
	})
}

func TestArgumentsAreStreamedAsTheyCome(t *testing.T) {
	for name, source := range ownTemplates {
		template, a := over(t, source, asText), new(reply.Answer)
		prepare(t, template, a, testTools...)
		for _, key := range []string{"text", "any"} {
			start, _, _ := strings.Cut(asWritten(template, []Call{{Name: "edit.file", Arguments: `{"` + key + `": "so far§"}`}}), "§")
			var got reading
			got.add(a.NewReader().Push([]byte(start)))
			if len(got.Calls) != 1 || !strings.HasSuffix(got.Calls[0].Arguments, `"so far`) {
				t.Errorf("%s: %q gives %q", name, start, got)
			}
		}
	}
}

var walkedSchemas = []string{
	string(testTools[0].Parameters),
	`{}`,
	`{"properties": {"a": {"type": ["string", "integer"], "minimum": 5, "maxLength": 2}, "b:=c": {"type": "string", "pattern": "^[<\\n'\"/a]{2,4}$"}}, "required": ["a"]}`,
	`{"properties": {"a": {"type": "string", "minLength": 1, "maxLength": 2}, "b": {"const": {"y": [true, "'"], "x": null}}}, "required": ["a", "b"]}`,
	`{"oneOf": [{"properties": {"v": {"enum": ["1", "true"]}, "kind": {"const": "a"}}, "required": ["v", "kind"]},
		{"properties": {"v": {"enum": [1, true]}, "kind": {"const": "b"}}, "required": ["v", "kind"]}]}`,
	`{"minProperties": 3, "propertyNames": {"pattern": "^[a-e]$"}, "patternProperties": {"a": {"type": "null"}}, "additionalProperties": {"enum": ["1", 2]}}`,
	`{"additionalProperties": {"type": "boolean"}, "not": {"const": {}}}`,
	`{"properties": {"a": {"const": 1}, "b": false, "c": {"type": "null"}, "d": {"properties": {}}}, "required": ["c"]}`,
	`{"enum": [{"a": "1"}, {"a": 2, "b": "null"}]}`,
	`{"properties": {"s": {"type": "array", "uniqueItems": true, "minItems": 3, "items": {"enum": ["a", "'", true, 1, {"k": null}]}}}, "required": ["s"]}`,
}

// wander writes a random text of a grammar, which tends to close what it opens.
// It returns "" if that grows too long.
func wander(t *testing.T, g *grammar.Grammar, random *rand.Rand, closers []string) (text string) {
	t.Helper()
	m := g.Start()
next:
	for len(text) < 1500 {
		if m.Finished() {
			return text
		}
		start := random.IntN(256)
		for i := -random.IntN(6); i < 256; i++ {
			piece := string([]byte{byte(start + 77*i)})
			if i < 0 {
				piece = closers[random.IntN(len(closers))]
			}
			if m.Read([]byte(piece)) {
				text += piece
				continue next
			}
		}
		t.Fatalf("nothing can follow %q: %v", text, m.Err())
	}
	return ""
}

func TestRandomCallsSatisfyTheirSchema(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(ownTemplates)) {
		random, checked := rand.New(rand.NewPCG(1, 2)), 0
		for i, parameters := range slices.Concat(walkedSchemas, walkedSchemas) {
			document, err := jsonschema.UnmarshalJSON(strings.NewReader(parameters))
			check(t, err)
			compiler := jsonschema.NewCompiler()
			check(t, compiler.AddResource("schema.json", document))
			validator := compiler.MustCompile("schema.json")

			template, a := over(t, ownTemplates[name], []markerKind{asText, asControl}[i/len(walkedSchemas)]), &reply.Answer{MustCall: true, OneCall: true}
			g := prepare(t, template, a, Tool{Name: "f", Parameters: []byte(parameters)})
			closers := strings.Split(a.Symbolise(`" ' ] } ) , : = > < 1 5 [ { null True <|"|> </parameter> </arg_value> </arg_key> </arg> </call> `+"\n \n</function>"), " ")
			for range 8 {
				text := wander(t, g, random, closers)
				if text == "" {
					continue
				}
				got := read(a, text, 1+random.IntN(5))
				if len(got.Calls) != 1 || got.Text != "" {
					t.Fatalf("%s: %q gives %q", name, text, got)
				}
				value, err := jsonschema.UnmarshalJSON(strings.NewReader(got.Calls[0].Arguments))
				if err != nil || validator.Validate(value) != nil {
					t.Fatalf("%s: %q gives %s, which is not %s", name, text, got.Calls[0].Arguments, parameters)
				}
				checked++
			}
		}
		if checked < 100 {
			t.Errorf("%s: only %d calls were checked", name, checked)
		}
	}
}

func TestASchemaBesideTools(t *testing.T) {
	rule, err := schema.Compile([]byte(`{"properties": {"name": {"type": "string"}}, "required": ["name"]}`))
	check(t, err)
	eachTemplate(t, func(t *testing.T, source string) {
		template, a := over(t, source, asAdded), &reply.Answer{Schema: rule}
		g := prepare(t, template, a, testTools...)
		var thought, reasoning, header string
		if r := template.Reasoning(); r != nil {
			thought, reasoning = r.Open+"\n{Hm.\n"+r.Close+"\n", "{Hm."
			if r.HasHeaders() {
				header = "<|channel|>final<|message|>"
			}
		}
		call := asWritten(template, testCalls[:1])
		checkReading(t, a, g, thought+call, reading{reasoning, "", testCalls[:1]})
		for _, name := range []string{"edit.file", a.Symbolise(template.CallFormat().Trigger()) + "</think>"} {
			quoted, err := json.Marshal(name)
			check(t, err)
			answer := `{"name": ` + strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(quoted)) + "}"
			checkReading(t, a, g, thought+header+answer, reading{reasoning, answer, nil})
		}
		if g.Start().Completes([]byte(a.Symbolise(thought + header + "Yes."))) {
			t.Error("the grammar accepts prose")
		}
	})
}

// FuzzReader holds that no text upsets a reader, and that each of the grammar's gives JSON.
func FuzzReader(f *testing.F) {
	var answers []*reply.Answer
	var grammars []*grammar.Grammar
	for i, name := range slices.Sorted(maps.Keys(ownTemplates)) {
		source := ownTemplates[name]
		if source != "chatml" {
			source += "{# </think> #}"
		}
		template, a := over(f, source, asText), new(reply.Answer)
		answers, grammars = append(answers, a), append(grammars, prepare(f, template, a, testTools...))
		f.Add(uint(i), "<think>a</think>b"+asWritten(template, testCalls))
		f.Add(uint(i), asWritten(template, testCalls[2:]))
	}
	f.Fuzz(func(t *testing.T, i uint, text string) {
		a, g := answers[i%uint(len(answers))], grammars[i%uint(len(answers))]
		whole, cut := read(a, text, 1<<20), read(a, text, 1)
		if whole.Text != cut.Text || whole.Reasoning != cut.Reasoning || len(whole.Calls) != len(cut.Calls) {
			t.Fatalf("whole %q, and cut %q", whole, cut)
		}
		if utf8.ValidString(text) && g.Start().Completes([]byte(text)) && !whole.equals(cut) {
			t.Fatalf("whole %q, and cut %q", whole, cut)
		}
	})
}
