package schema

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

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
	{`{"pattern": "^https?://|7$"}`, `"http://a"`, `"a7"`},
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
	{`{"pattern": "\\.[0-9]$"}`, `"a/b.1"`},
	{`{"pattern": "^(ab)+$", "minLength": 3, "maxLength": 7}`, `"abab"`, `"ababab"`},
	{`{"pattern": "^(?!\\.)(?!.*\\.\\.)[a-c.]+\\b$"}`, `"a.b"`},
	{`{"pattern": "^[a-z]{1,8}@[a-z]{1,8}\\.org$", "format": "email"}`, `"me@example.org"`},
	{`{"type": "string", "format": "colour", "maxLength": 3}`, `"red"`},
	{`{"type": "string", "not": {"enum": ["", "a", "ab"]}, "pattern": "^[ab]{0,2}$"}`, `"b"`, `"aa"`},
	{`{"type": "integer", "minimum": 0, "maximum": 6, "not": {"anyOf": [{"multipleOf": 2}, {"const": 3}]}}`, `1`, `5`},
	{`{"allOf": [{"minimum": 1, "multipleOf": 4}, {"minimum": 20, "multipleOf": 6}]}`, `24`},
	{`{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer", "minimum": 0, "exclusiveMinimum": true, "maximum": 2}`, `1`},
	{`{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "null"}], "additionalItems": {"const": 1}}`, `[null, 1, 1]`},
	{`{"$id": "https://example.org/a", "items": {"$ref": "b#top"}, "$defs": {"b": {"$id": "b", "$anchor": "top", "type": "null"}}}`, `[null]`},
	{`{"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 2}]}`, `1`, `2.5`},
	{`{"oneOf": [{"type": "string", "format": "date"}, {"type": "string", "format": "email"}]}`, `"2024-01-01"`, `"a@example.org"`},
	{`{"properties": {"a": {"type": "null"}, "b": {"type": "null"}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`, `{"a": null}`, `{"b": null}`},
	{`{"properties": {"n": {"enum": [1, 2]}, "v": {}}, "required": ["n", "v"], "if": {"properties": {"n": {"const": 1}}},
		"then": {"properties": {"v": {"type": "null"}}}, "else": {"properties": {"v": {"type": "boolean"}}}}`, `{"n": 1, "v": null}`, `{"n": 2, "v": true}`},
	{`{"properties": {"a": {"const": 1}, "b": {"const": 2}}, "dependentRequired": {"a": ["b"]}}`, `{"b": 2}`, `{"a": 1, "b": 2}`},
	{`{"properties": {"a": {"const": 1}, "b": {"const": 2}, "c": {"const": 3}}, "minProperties": 1, "maxProperties": 2}`, `{"b": 2}`, `{"a": 1, "c": 3}`},
	{`{"propertyNames": {"enum": ["a", "b", "c"]}, "additionalProperties": {"type": "null"}, "minProperties": 3}`, `{"c": null, "a": null, "b": null}`},
	{`{"patternProperties": {"^x.?$": {"type": "integer"}, "^.?y$": {"minimum": 5}}, "additionalProperties": false}`, `{"x": 1, "xy": 5}`},
	{`{"allOf": [{"properties": {"a": {"type": "null"}}}], "unevaluatedProperties": false}`, `{"a": null}`},
	{`{"items": {"type": "boolean"}, "contains": {"const": true}, "minContains": 2, "maxItems": 3}`, `[true, false, true]`},
	{`{"items": {"enum": ["a", "ab", "],\""]}, "uniqueItems": true, "minItems": 2}`, `["],\"", "ab", "a"]`},
	{`{"items": {"type": "number", "minimum": 0, "maximum": 2, "multipleOf": 0.5}, "uniqueItems": true}`, `[1.0, 1.5, 0, 2]`},
	{`{"items": {"properties": {"a": {"type": "boolean"}, "b": {"type": "null"}}}, "uniqueItems": true}`, `[{"a": true}, {}, {"a": true, "b": null}]`},
	{`{"items": {"items": {"type": "boolean"}, "uniqueItems": true}, "uniqueItems": true}`, `[[true], [], [true, false], [false, true]]`},
	{`{"items": {"additionalProperties": {"type": "null"}}, "uniqueItems": true}`, `[{}, {"a": null}, {"a": null, "b": null}]`},
	{`{"properties": {"b": {"type": ["integer", "string", "object", "array", "boolean", "null"], "$ref": "#/$defs/x"}, "a": {"$ref": "#/$defs/x"}},
		"required": ["b"], "$defs": {"x": {}}}`, `{"b": 1, "a": 1.5}`},
	{`{"format": "uri-reference"}`, `"../a?b#c"`, `"urn:isbn:1"`},
	{`{"format": "uri-template"}`, `"/users/{id}"`},
	{`{"format": "json-pointer"}`, `"/a~1b/0"`},
	{`{"format": "relative-json-pointer"}`, `"1/a"`},
	{`{"format": "regex"}`, `"^(a|b)+[a-z_]{2}\\d$"`},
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
		if checked, err := checkSound(row[0], grammar, 60); err != nil || checked < 20 {
			t.Errorf("%s gave %d texts: %v", row[0], checked, err)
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

func TestArgumentsComeInAnyOrder(t *testing.T) {
	const abc = `{"properties": {"a": {"const": 1}, "b": {"const": 2}, "c": false}, `
	for _, c := range []struct {
		rest, text string
		want       bool
	}{
		{`"required": ["b"]}`, `{"b": 2, "a": 1}`, true},
		{`"required": ["b"]}`, `{"a": 1}`, false},
		{`"required": ["b"]}`, `{"b": 2, "b"`, false},
		{`"required": ["b"]}`, `{"c"`, false},
		{`"required": ["b"]}`, `{"b": 2, "a": 1,`, false},
		{`"maxProperties": 1}`, `{"a": 1,`, false},
		{`"minProperties": 2}`, `{"a": 1}`, false},
	} {
		arguments, err := NewToolset(Syntax{}, nil).Strict([]byte(abc + c.rest))
		if err != nil {
			t.Fatal(err)
		}
		if grammar, err := g.New(arguments.Rule); err != nil || grammar.Start().Read([]byte(c.text)) != c.want {
			t.Errorf("with %s, %s should be %v: %v", c.rest, c.text, c.want, err)
		}
	}
	if _, err := NewToolset(Syntax{}, nil).Strict([]byte(abc + `"required": ["c"]}`)); !errors.Is(err, g.ErrEmpty) {
		t.Errorf("a required property that cannot be gives %v", err)
	}
}

func TestIntegersStayWithin64Bits(t *testing.T) {
	for _, schema := range []string{`{"type": "integer"}`, `{"type": "integer", "minimum": 0}`} {
		grammar, err := grammarOf(schema)
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range map[string]bool{"8999999999999999999": true, "9223372036854775808": false, "10000000000000000000": false} {
			if grammar.Start().Completes([]byte(text)) != want {
				t.Errorf("%s is wrong on %s", schema, text)
			}
		}
	}
}

func TestManyToolsFitOneBudget(t *testing.T) {
	parameters := `{"properties": {"p": {}`
	for i := range 40 {
		parameters += fmt.Sprintf(`, "p%d": {"type": "string", "enum": ["alpha", "beta", "gamma"]}`, i)
	}
	tools := NewToolset(Syntax{}, nil)
	for range 1024 {
		if _, err := tools.Strict([]byte(parameters + "}}")); err != nil {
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
	costly += `], "items": {"anyOf": [` + strings.Repeat(`{"maximum": -1}, `, 2000) + `{}]}}`
	for schema, phrase := range map[string]string{
		costly: "expands to over",
		`{"pattern": "` + strings.Repeat(`\\pL`, 30000) + `"}`: "expands to over",
		`{"properties": {"a": {"$dynamicRef": "#a"}}}`:         "at #/properties/a: $dynamicRef: the keyword is not supported",
		`{"type": "text"}`:        `expected a type of JSON, not "text"`,
		`{"minLength": "2"}`:      "minLength",
		`{"maxItems": -1}`:        "maxItems",
		`{"pattern": "a(?si:b)"}`: "sets a flag",
		`{"pattern": "(?i)` + strings.Repeat(`[a-\\uffff]`, 9000) + `"}`: "expands to over",
		`{"pattern": "(?<=a)b"}`:                                   "looks behind",
		`{"pattern": "(a)\\1"}`:                                    "pattern",
		`{"pattern": "^[ab]*$", "not": {"pattern": "a[ab]{30}$"}}`: "expands to over",
		`{"$ref": "other.json"}`:                                   "within the schema",
		`{"$ref": "#/$defs/a"}`:                                    "leads nowhere",
		`{"anyOf": [{"$ref": "#"}]}`:                               "back to itself",
		`{"type": "null", "$ref": "#"}`:                            "back to itself",
		`{"not": {}}`:                                              "no text",
		`{"minimum": 1e999999999}`:                                 "too large",
		`{"minimum": 2, "maximum": 1}`:                             "no text",
		`{"properties": {"a": {"$ref": "#"}}, "required": ["a"]}`:  "no text",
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

func TestCostlySchemasMeetTheLimit(t *testing.T) {
	many := func(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }
	var numbers []string
	for i := range 20_000 {
		numbers = append(numbers, fmt.Sprint(i))
	}
	nested := "(?!c)"
	for range 40 {
		nested = "(?:(?!a)|(?!b))(?=" + nested + ")"
	}
	for name, schema := range map[string]string{
		"owed items":     `{"contains": {}, "minContains": 1000000, "allOf": [` + many("{}", 2000) + `]}`,
		"later items":    `{"uniqueItems": true, "prefixItems": [{}], "items": {"pattern": "^[ab]{0,28}c*$", "minLength": 100000000}}`,
		"look-aheads":    `{"const": "z", "pattern": "^` + nested + `"}`,
		"large constant": `{"const": [` + strings.Join(numbers, ",") + `], "not": {"anyOf": [` + many(`{"const": 1}`, 5000) + `]}}`,
		"bounds":         `{"allOf": [` + many(`{"minimum": 1e-300, "multipleOf": 1e-300}`, 1000) + `], "anyOf": [` + many("{}", 20_000) + `]}`,
	} {
		if _, err := Compile([]byte(schema)); err == nil || !strings.Contains(err.Error(), "expands to over") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLocalTimesAreTimes(t *testing.T) {
	grammar, err := grammarOf(`{"format": "time", "pattern": "^[\\da:]{1,8}$"}`)
	if err != nil || !grammar.Start().Completes([]byte(`"10:30:00"`)) || grammar.Start().Completes([]byte(`"a"`)) {
		t.Errorf("a time is refused, or a word allowed: %v", err)
	}
}

func TestRelaxingForbidsNothing(t *testing.T) {
	for _, schema := range []string{
		`{"anyOf": [{"required": ["x"], "properties": {"x": {"enum": ["x"], "anyOf": [{"pattern": "(?<!a)x"}]}}}]}`,
		`{"patternProperties": {"(?<!a)x": {}}, "additionalProperties": false}`,
	} {
		arguments, relaxed := NewToolset(Syntax{}, nil).Relaxed([]byte(schema))
		if grammar, _ := g.New(arguments.Rule); strings.Contains(fmt.Sprint(relaxed), "any object") || !grammar.Start().Completes([]byte(`{"x": "x"}`)) {
			t.Errorf("%s is dropped, or too strict", schema)
		}
	}
}

func TestOnlyTheKeywordIsRelaxed(t *testing.T) {
	const schema = `{"properties": {"a": {"type": "string", "pattern": "(?<=x)y", "maxLength": 1}, "b": {"not": {"$ref": "b.json"}, "type": "null"}},
		"required": ["a", "b"]}`
	if _, err := NewToolset(Syntax{}, nil).Strict([]byte(schema)); err == nil {
		t.Error("a strict schema was relaxed")
	}
	arguments, relaxed := NewToolset(Syntax{}, nil).Relaxed([]byte(schema))
	if got := fmt.Sprint(relaxed); len(relaxed) != 2 || !strings.Contains(got, "#/properties/a: pattern") || !strings.Contains(got, "#/properties/b/not: $ref") {
		t.Errorf("relaxed %s", got)
	}
	grammar, err := g.New(arguments.Rule)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{`{"a": "z", "b": null}`: true, `{"a": "zz", "b": null}`: false, `{"a": "z", "b": 1}`: false, `{"": ""}`: false} {
		if grammar.Start().Completes([]byte(text)) != want {
			t.Errorf("%s is allowed: %v", text, !want)
		}
	}
}

func TestEqualItemsAreRefusedInAnySpelling(t *testing.T) {
	grammar, err := grammarOf(`{"type": "array", "uniqueItems": true}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{`[1, 1.0]`, `[1e1, 10]`, `["\u0061", "a"]`, `["a", "\u0061"]`, `[{"a": 1, "b": 2}, {"b":2,"a":1}]`, `[[null], 0, [ null ]]`} {
		if grammar.Start().Completes([]byte(text)) {
			t.Errorf("%s is allowed", text)
		}
	}
}

func TestWorkForOneTokenIsBounded(t *testing.T) {
	alternative := `{"uniqueItems": true, "items": {"pattern": "^[a-z]{0,1000}(-[0-9]{1000}[a-z]{1000})?$"}}`
	grammar, err := grammarOf(`{"anyOf": [` + strings.Repeat(alternative+", ", 500) + `false]}`)
	if err != nil {
		t.Fatal(err)
	}
	m := grammar.Start()
	m.Read([]byte(`["",`))
	if m.Err() == nil || !strings.Contains(m.Err().Error(), "too long") {
		t.Errorf("got %v", m.Err())
	}
}

// beyondECMAScript finds the parts of patterns that the validator reads as plain characters.
var beyondECMAScript = regexp.MustCompile(`\\[AzZQ]|\[:|x\{`)

func FuzzCompile(f *testing.F) {
	for _, row := range schemas {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if grammar, err := grammarOf(schema); err == nil && utf8.ValidString(schema) && !beyondECMAScript.MatchString(schema) {
			if _, err := checkSound(schema, grammar, 3); err != nil && !errors.Is(err, errStuck) {
				t.Fatal(err)
			}
		}
	})
}

func TestMatchersShareAGrammar(t *testing.T) {
	const schema = `{"items": {"items": {"pattern": "^[0-9]+$"}, "uniqueItems": true}, "uniqueItems": true, "minItems": 2}`
	grammar, err := grammarOf(schema)
	if err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if checked, err := checkSound(schema, grammar, 10); err != nil || checked == 0 {
				t.Errorf("%d texts: %v", checked, err)
			}
		})
	}
	all.Wait()
}

func TestTooFewNamesAreNoDeadEnd(t *testing.T) {
	for _, names := range []string{`"patternProperties": {"^[a-c]$": {}}, "additionalProperties": false`, `"propertyNames": {"enum": ["a", "b", "é"]}`} {
		for least, want := range map[string]error{"3": nil, "4": g.ErrEmpty} {
			if _, err := grammarOf(`{"type": "object", "minProperties": ` + least + `, ` + names + `}`); !errors.Is(err, want) {
				t.Errorf("%s of %s gives %v", least, names, err)
			}
		}
	}
}
