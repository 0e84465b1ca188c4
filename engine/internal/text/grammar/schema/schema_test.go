package schema

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// Each schema is followed by texts that its grammar must have.
var schemas = [][]string{
	{`{}`, `{"a": [1, -2.5e3, true, null, "\u00e9\n😀"]}`, "{\n  \"a\": {}\n}", `[]`},
	{`{"type": "object"}`, `{}`, `{"a":1,"b":{}}`},
	{`{"type": ["integer", "null"], "title": "T", "x-note": 1}`, `null`, `-12`},
	{`{"properties": {"b": {"type": "boolean"}, "a\"": {"type": "null"}, "c": {"const": 1}}, "required": ["a\""]}`, `{"a\"": null}`, `{"b": true, "a\"": null, "c": 1}`},
	{`{"type": "object", "properties": {"a": false, "b": true, "c": {"type": "null"}}}`, `{}`, `{"c": null}`},
	{`{"type": "object", "required": ["k"], "additionalProperties": {"type": "integer"}}`, `{"k": 1}`},
	{`{"type": "object", "additionalProperties": false}`, `{}`},
	{`{"type": "array", "items": {"enum": ["a", 1, null, {"b": [2]}]}, "minItems": 2, "maxItems": 3}`, `["a", {"b": [2]}]`, `[1,1,1]`},
	{`{"type": "array", "prefixItems": [{"type": "null"}, {"type": "boolean"}], "items": false, "minItems": 1}`, `[null]`, `[null, true]`},
	{`{"prefixItems": [{"const": 0}], "items": {"const": 1}, "minItems": 3, "maxItems": 4}`, `[0, 1, 1]`, `[0, 1, 1, 1]`},
	{`{"type": "array", "maxItems": 0}`, `[]`},
	{`{"type": "string", "minLength": 2, "maxLength": 3}`, `"😀😀😀"`, `"\n\u0041"`},
	{`{"type": "string", "enum": ["a", null, ["b"]]}`, `"a"`},
	{`{"type": "string", "enum": ["a", "bcd", 5], "maxLength": 2}`, `"a"`},
	{`{"type": "string", "pattern": "^[A-Z]{2}-\\d+(\\.[^a-z\"]|\\s\"|\\\\)?$"}`, `"AB-12"`, `"AB-1\t\""`, `"AB-1\\"`, `"AB-1.é"`},
	{`{"pattern": "^https?://|x$"}`, `"http://a"`, `"x"`},
	{`{"pattern": "^id-[a-zα-ω]+\\d{2}$", "minLength": 7, "maxLength": 8}`, `"id-aβ12"`, `"id-abc12"`},
	{`{"type": "integer", "minimum": -15, "exclusiveMaximum": 230.5, "multipleOf": 7}`, `-14`, `0`, `224`},
	{`{"type": "number", "exclusiveMinimum": 0, "maximum": 1}`, `1`, `1.0`, `0.000000001`},
	{`{"type": "number", "minimum": -2.75, "maximum": -2.5e-1, "multipleOf": 0.25}`, `-0.25`, `-2.750`, `-1`},
	{`{"type": "integer", "minimum": 1e17}`, `100000000000000000`},
	{`{"type": "object", "properties": {"next": {"anyOf": [{"type": "null"}, {"$ref": "#"}]}}, "required": ["next"]}`, `{"next": {"next": null}}`},
	{`{"$ref": "#/$defs/a~1b", "maximum": 3, "$defs": {"a/b": {"type": "integer", "minimum": 2}}}`, `2`, `3`},
	{`{"allOf": [{"$ref": "#/$defs/a"}, {"$ref": "#/$defs/b"}], "$defs": {"a": {"properties": {"x": {"type": "integer"}}, "required": ["x"]},
		"b": {"properties": {"x": {"minimum": 5}, "y": {"type": "null"}}, "required": ["y"]}}}`, `{"x": 5, "y": null}`},
	{`{"type": "integer", "anyOf": [{"maximum": -5}, {"minimum": 5}]}`, `-5`, `50`},
	{`{"oneOf": [{"$ref": "#/$defs/cat"}, {"type": "object", "properties": {"kind": {"const": "dog"}}, "required": ["kind"]}, {"type": "null"}],
		"$defs": {"cat": {"type": "object", "properties": {"kind": {"enum": ["cat"]}}, "required": ["kind"]}}}`, `{"kind": "cat"}`, `null`},
	{`{"format": "date"}`, `"2024-02-29"`, `"1999-12-31"`},
	{`{"format": "time"}`, `"23:59:59.5+01:00"`},
	{`{"format": "date-time"}`, `"2025-01-15T08:00:00Z"`},
	{`{"format": "duration"}`, `"P1DT2H"`},
	{`{"format": "email"}`, `"a.b@example.org"`},
	{`{"format": "hostname"}`, `"my-host.example.org"`},
	{`{"format": "ipv4"}`, `"192.0.2.255"`},
	{`{"format": "ipv6"}`, `"2001:db8::1"`},
	{`{"format": "uri"}`, `"https://example.org/a?b=c"`},
	{`{"format": "uuid"}`, `"123e4567-e89b-12d3-a456-426614174000"`},
}

// wander writes a random text of a grammar, which tends to close what it opens.
func wander(t *testing.T, grammar *g.Grammar, random *rand.Rand) (text []byte, finished bool) {
	t.Helper()
	const common = `"]}0123456789-.,`
	m := grammar.Start()
next:
	for len(text) < 400 {
		if m.Exhausted() || m.Finished() && random.IntN(3) == 0 {
			return text, m.Finished()
		}
		start := random.IntN(256)
		for i := -4; i < 256; i++ {
			b := byte(start + 77*i)
			if i < 0 {
				b = common[random.IntN(len(common))]
			}
			if m.Read([]byte{b}) {
				text = append(text, b)
				continue next
			}
		}
		if m.Finished() || m.Err() != nil {
			return text, m.Finished()
		}
		t.Fatalf("nothing can follow %q", text)
	}
	return text, false
}

// checkSound holds random texts of a grammar to another's validator, and
// returns how many it tried.
func checkSound(t *testing.T, schema string, grammar *g.Grammar, tries int) (checked int) {
	t.Helper()
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	_ = c.AddResource("schema.json", document)
	validator, err := c.Compile("schema.json")
	if err != nil {
		return 0
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range tries {
		text, finished := wander(t, grammar, random)
		if !finished {
			continue
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		checked++
		if err == nil {
			err = validator.Validate(value)
		}
		if err != nil && !strings.Contains(err.Error(), "infinite loop") || !utf8.Valid(text) {
			t.Fatalf("%s allows %s: %v", schema, text, err)
		}
	}
	return checked
}

func grammarOf(schema string) (*g.Grammar, error) {
	rule, err := Compile([]byte(schema))
	if err != nil {
		return nil, err
	}
	return g.New(rule)
}

func TestGrammarsKeepToTheirSchemas(t *testing.T) {
	for _, row := range schemas {
		grammar, err := grammarOf(row[0])
		if err != nil {
			t.Errorf("%s: %v", row[0], err)
			continue
		}
		for _, text := range row[1:] {
			if !grammar.Start().Completes([]byte(text)) {
				t.Errorf("%s lacks %s", row[0], text)
			}
		}
		if checked := checkSound(t, row[0], grammar, 60); checked < 20 {
			t.Errorf("%s gave only %d texts", row[0], checked)
		}
	}
}

func TestBoundedIntegersAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		lo, step := random.IntN(300)-200, 1+random.IntN(12)
		hi := lo + step + random.IntN(100)
		grammar, err := grammarOf(fmt.Sprintf(`{"type": "integer", "exclusiveMinimum": %d, "maximum": %d, "multipleOf": %d}`, lo, hi, step))
		if err != nil {
			t.Fatal(err)
		}
		m := grammar.Start()
		for n := -220; n <= 220; n++ {
			if m.Completes(fmt.Append(nil, n)) != (lo < n && n <= hi && n%step == 0) {
				t.Fatalf("multiples of %d in (%d, %d] are wrong on %d", step, lo, hi, n)
			}
		}
	}
}

func TestLongListsOfConstantsAreKept(t *testing.T) {
	for _, c := range []struct{ rest, item string }{{`"minLength": 1`, `"item %d"`}, {`"minimum": 0`, "%d"}} {
		items := make([]string, 8000)
		for i := range items {
			items[i] = fmt.Sprintf(c.item, i)
		}
		grammar, err := grammarOf(`{` + c.rest + `, "enum": [` + strings.Join(items, ",") + `]}`)
		if err != nil || !grammar.Start().Completes([]byte(items[len(items)-1])) {
			t.Errorf("with %s, the last is lost: %v", c.rest, err)
		}
	}
}

func TestManyToolsFitOneBudget(t *testing.T) {
	parameters := `{"properties": {"p": {}`
	for i := range 40 {
		parameters += fmt.Sprintf(`, "p%d": {"type": "string", "enum": ["alpha", "beta", "gamma"]}`, i)
	}
	var budget Budget
	for range 128 {
		if _, err := budget.Arguments([]byte(parameters + "}}")); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRefusals(t *testing.T) {
	doubling := `{"$ref": "#/$defs/0", "$defs": {"40": {}`
	for i := range 40 {
		doubling += fmt.Sprintf(`, "%d": {"minimum": 0, "anyOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	costly := `{"enum": [[0]`
	for i := range 2000 {
		costly += fmt.Sprintf(", [%d]", i)
	}
	costly += `], "items": {"anyOf": [{}` + strings.Repeat(`, {"minimum": 0}`, 2000) + `]}}`
	for schema, phrase := range map[string]string{
		costly: "expands to over",
		`{"pattern": "` + strings.Repeat(`\\pL`, 30000) + `"}`:    "expands to over",
		`{"properties": {"a": {"not": {}}}}`:                      "at #/properties/a: the keyword not",
		`{"uniqueItems": true}`:                                   "uniqueItems",
		`{"type": "text"}`:                                        `"text" is not a type`,
		`{"minLength": "2"}`:                                      "minLength",
		`{"maxItems": -1}`:                                        "maxItems",
		`{"format": "colour"}`:                                    "colour",
		`{"pattern": "a(?si:b)"}`:                                 "ignore case",
		`{"pattern": "(?=a)"}`:                                    "pattern",
		`{"pattern": "a\\b"}`:                                     "pattern",
		`{"pattern": "^(ab)+$", "maxLength": 5}`:                  "put the length in the pattern",
		`{"oneOf": [{"type": "integer"}, {"minimum": 2}]}`:        "may overlap",
		`{"allOf": [{"minimum": 1}, {"minimum": 2}]}`:             "cannot be combined",
		`{"$ref": "other.json"}`:                                  "within the schema",
		`{"$ref": "#/$defs/a"}`:                                   "leads nowhere",
		`{"anyOf": [{"$ref": "#"}]}`:                              "back to itself",
		`{"type": "null", "$ref": "#"}`:                           "nest over",
		`{"minimum": 1e999999999}`:                                "too large",
		`{"minimum": 2, "maximum": 1}`:                            "no text",
		`{"properties": {"a": {"$ref": "#"}}, "required": ["a"]}`: "no text",
		`{`:             "not valid JSON",
		doubling + `}}`: "expands to over",
		strings.Repeat(`{"items": `, 70) + "{}" + strings.Repeat("}", 70): "nested more than 64",
		`{"title": "` + strings.Repeat("x", MaxBytes) + `"}`:              "over the limit",
	} {
		if _, err := Compile([]byte(schema)); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.60s: got %v, want %q", schema, err, phrase)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, row := range schemas {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if grammar, err := grammarOf(schema); err == nil && utf8.ValidString(schema) {
			checkSound(t, schema, grammar, 3)
		}
	})
}
