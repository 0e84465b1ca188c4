package template

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

// withCalls makes a template that lists tools, and writes each call c by an expression.
func withCalls(calls string) string {
	return `{{ tools | tojson }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% for c in m.tool_calls or [] %}{% set c = c.function %}` +
		calls + `{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}`
}

// ownTemplates have one syntax each, and need no outside data.
var ownTemplates = map[string]string{
	"generic": "chatml",
	"bare":    withCalls(`{"name": "{{ c.name }}", "parameters": {{ c.arguments | tojson }}}`),
	"xml": withCalls(`<call>{{ "\n" }}<function={{ c.name }}>{% for k, v in c.arguments | items %}` +
		`{{ "\n<parameter=" ~ k ~ ">\n" ~ v ~ "\n</parameter>" }}{% endfor %}{{ "\n" }}</function></call>`),
	"key and value": withCalls(`<call>{{ c.name }}{% for k, v in c.arguments | items %}` +
		`<arg_key>{{ k }}</arg_key><arg_value>{{ v if v is string else v | tojson }}</arg_value>{% endfor %}</call>`),
	"typed tags": withCalls(`<call name="{{ c.name }}">{% for k, v in c.arguments | items %}` +
		`<arg name="{{ k }}" text="{{ v is string }}">{{ v if v is string else v | tojson }}</arg>{% endfor %}</call>`),
	"python": withCalls(`{{ "<|calls|>[" if loop.first else ", " }}{{ c.name }}({% for k, v in c.arguments | items %}` +
		`{{ ", " if not loop.first }}{{ k }}={{ v | tojson }}{% endfor %}){{ "]" if loop.last }}`),
	"marked strings": `{% macro spell(v) %}{% if v is string %}<|"|>{{ v }}<|"|>{% elif v is mapping %}{{ "{" }}{% for k, w in v | dictsort %}` +
		`{{ "," if not loop.first }}{{ k }}:{{ spell(w) }}{% endfor %}}{% elif v is sequence %}[{% for w in v %}{{ "," if not loop.first }}{{ spell(w) }}` +
		`{% endfor %}]{% else %}{{ v }}{% endif %}{% endmacro %}` + withCalls(`<|call>{{ c.name }}{{ spell(c.arguments) }}<call|>`),
}

// eachPublished runs a test on the source of each outside template.
func eachPublished(t *testing.T, test func(t *testing.T, source string)) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(need.Shared(t, "data/templates"), "..", "templates*", "*.jinja"))
	check(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(t, err)
		t.Run(strings.TrimSuffix(filepath.Base(file), ".jinja"), func(t *testing.T) { test(t, string(source)) })
	}
}

func eachTemplate(t *testing.T, test func(t *testing.T, source string)) {
	t.Helper()
	for name, source := range ownTemplates {
		t.Run(name, func(t *testing.T) { test(t, source) })
	}
	t.Run("published", func(t *testing.T) { eachPublished(t, test) })
}

func published(t *testing.T, name string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(need.Shared(t, "data/templates"), "..", "templates*", "*"+name+"*.jinja"))
	check(t, err)
	source, err := os.ReadFile(files[0])
	check(t, err)
	return string(source)
}

// A markerKind is a type of token in a GGUF file.
type markerKind int32

const (
	asText    markerKind = 0
	asControl markerKind = 3
	asAdded   markerKind = 4
)

var markerSpelling = regexp.MustCompile(`<[|｜][\w▁"]+[|｜]?>|<\w+\|>|\[/?[A-Z_]{4,}\]|｜DSML｜|</?(think|tool_call|arg_key|arg_value)>`)

// over returns a template over a vocabulary of bytes, in which its markers are tokens of a kind.
func over(t testing.TB, source string, kind markerKind) *Template {
	t.Helper()
	tokens, kinds := []string{"<s>", "</s>"}, []int32{3, 3}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, 6)
	}
	for _, marker := range markerSpelling.FindAllString(source+"<|tool_call_start|><|tool_call_end|><|constrain|><|python_tag|>", -1) {
		if kind != asText && !slices.Contains(tokens, marker) {
			tokens, kinds = append(tokens, marker), append(kinds, int32(kind))
		}
	}
	return fromMetadata(t, map[string]any{
		"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": kinds,
		"tokenizer.ggml.scores": make([]float32, len(tokens)), "tokenizer.ggml.add_space_prefix": false,
		"tokenizer.ggml.bos_token_id": uint32(0), "tokenizer.ggml.eos_token_id": uint32(1), "tokenizer.chat_template": source,
	})
}

func fromMetadata(t testing.TB, metadata map[string]any) *Template {
	t.Helper()
	f, err := gguf.Open(gguftest.Write(t, gguftest.File{Metadata: metadata}))
	check(t, err)
	defer f.Close()
	vocab, err := tokenizer.FromGGUF(f)
	check(t, err)
	template, err := New(vocab, "")
	check(t, err)
	return template
}

func promptOf(t testing.TB, template *Template, chat *Chat) *Prompt {
	t.Helper()
	prompt, err := template.Prompt(chat)
	check(t, err)
	return prompt
}

// prepare completes an answer with a template's formats and some tools, and returns its grammar, if any.
func prepare(t testing.TB, template *Template, a *reply.Answer, tools ...Tool) *grammar.Grammar {
	t.Helper()
	a.Symbolise, a.Reasoning = template.vocab.Symbolise, template.Reasoning()
	if tools != nil {
		a.Calls = template.CallFormat()
		set := a.NewToolset()
		for _, tool := range tools {
			arguments, err := set.Strict(tool.Parameters)
			check(t, err)
			a.Tools = append(a.Tools, reply.Tool{Name: tool.Name, Arguments: arguments})
		}
	}
	rule := a.Prepare()
	if rule == nil {
		return nil
	}
	g, err := grammar.New(rule)
	check(t, err)
	return g
}

// A reading is the joined deltas of an answer.
type reading struct {
	Reasoning, Text string
	Calls           []Call
}

func (r *reading) add(delta reply.Delta) {
	r.Reasoning, r.Text = r.Reasoning+string(delta.Reasoning), r.Text+string(delta.Text)
	for _, part := range delta.Calls {
		if part.Name != "" {
			r.Calls = append(r.Calls, Call{Name: part.Name})
		}
		r.Calls[part.Index].Arguments += string([]rune(part.Arguments)) // which spoils part of a character
	}
}

// read cuts symbols into tokens of a size, apart from control tokens.
func read(a *reply.Answer, symbols string, size int) (r reading) {
	reader := a.NewReader()
	for i, stretch := range strings.Split(symbols, tokenizer.ControlMark) {
		if i%2 == 1 {
			r.add(reader.Push([]byte(tokenizer.ControlMark + stretch + tokenizer.ControlMark)))
			continue
		}
		for token := range slices.Chunk([]byte(stretch), size) {
			r.add(reader.Push(token))
		}
	}
	r.add(reader.Flush())
	return r
}

func (r reading) equals(other reading) bool {
	return r.Reasoning == other.Reasoning && r.Text == other.Text && slices.EqualFunc(r.Calls, other.Calls, func(a, b Call) bool {
		var x, y any
		return a.Name == b.Name && json.Unmarshal([]byte(a.Arguments), &x) == nil && json.Unmarshal([]byte(b.Arguments), &y) == nil && reflect.DeepEqual(x, y)
	})
}

// checkReading wants a grammar to accept a text, and the text to read the same wherever tokens cut it.
func checkReading(t *testing.T, a *reply.Answer, g *grammar.Grammar, text string, want reading) {
	t.Helper()
	symbols := a.Symbolise(text)
	if g != nil && !g.Start().Completes([]byte(symbols)) {
		m, n := g.Start(), 0
		for n < len(symbols) && m.Read([]byte{symbols[n]}) {
			n++
		}
		t.Errorf("the grammar takes %q, but not then %q", symbols[:n], symbols[n:])
		return
	}
	for _, size := range []int{1, 3, 1 << 20} {
		if got := read(a, symbols, size); !got.equals(want) {
			t.Errorf("%q in tokens of %d bytes:\n got %q\nwant %q", text, size, got, want)
			return
		}
	}
}
