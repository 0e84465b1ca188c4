package schema

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// In these, § stands for a subschema.
var (
	scalarKeywords = []string{
		`"type": "string"`, `"type": "integer"`, `"type": ["number", "null"]`, `"type": ["boolean", "string"]`,
		`"enum": [1, 2.5, "a", "ab", null, true]`, `"const": "b"`, `"minimum": 1`, `"exclusiveMaximum": 3`, `"multipleOf": 2`,
		`"minLength": 1`, `"maxLength": 1`, `"pattern": "^[ab]*$"`, `"pattern": "b"`,
	}
	logicKeywords     = []string{`"not": §`, `"allOf": [§, §]`, `"anyOf": [§, §]`, `"oneOf": [§, §]`, `"oneOf": [§, §, §]`, `"if": §, "then": §, "else": §`}
	containerKeywords = []string{
		`"type": "object"`, `"type": "array"`, `"enum": [[], [1], {}, {"a": 1}]`,
		`"properties": {"a": §, "b": §}`, `"properties": {"b": §, "c": §}`, `"required": ["a"]`, `"required": ["b", "c"]`,
		`"additionalProperties": §`, `"patternProperties": {"^[ab]": §}`, `"propertyNames": §`, `"unevaluatedProperties": §`,
		`"minProperties": 1`, `"maxProperties": 2`, `"dependentRequired": {"a": ["b"]}`, `"dependentSchemas": {"b": §}`,
		`"items": §`, `"prefixItems": [§]`, `"contains": §`, `"minItems": 1`, `"maxItems": 2`, `"uniqueItems": true`,
	}
)

func randomSchema(random *rand.Rand, depth int, groups ...[]string) string {
	if depth == 0 {
		groups = [][]string{scalarKeywords}
	}
	if random.IntN(12) == 0 {
		return fmt.Sprint(random.IntN(2) == 0)
	}
	var members []string
	for range 1 + random.IntN(3) {
		group := groups[random.IntN(len(groups))]
		parts := strings.Split(group[random.IntN(len(group))], "§")
		member := parts[0]
		for _, part := range parts[1:] {
			member += randomSchema(random, depth-1, groups...) + part
		}
		members = append(members, member)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func TestRandomSchemasAllowNothingInvalid(t *testing.T) {
	random, checked := rand.New(rand.NewPCG(5, 6)), 0
	for range 600 {
		schema := randomSchema(random, 3, scalarKeywords, logicKeywords, containerKeywords, containerKeywords)
		grammar, err := grammarOf(schema)
		if errors.Is(err, g.ErrEmpty) {
			continue
		} else if err != nil {
			t.Errorf("%s: %v", schema, err)
			continue
		}
		n, err := checkSound(schema, grammar, 8)
		if err != nil {
			t.Errorf("%s: %v", schema, err)
		}
		checked += n
	}
	if checked < 2000 {
		t.Errorf("only %d texts were checked", checked)
	}
}

func TestRandomSchemasOfScalarsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 600 {
		schema := `{"type": ["string", "number", "boolean", "null"], "allOf": [` + randomSchema(random, 3, scalarKeywords, logicKeywords) + `]}`
		grammar, err := grammarOf(schema)
		if err != nil && !errors.Is(err, g.ErrEmpty) {
			t.Fatalf("%s: %v", schema, err)
		}
		validator := validatorOf(schema)
		for text := range strings.FieldsSeq(`null true false 0 1 2 2.5 3 4 -0.5 "" "a" "b" "ab" "c" "cb"`) {
			want := validate(validator, []byte(text)) == nil
			if got := err == nil && grammar.Start().Completes([]byte(text)); got != want {
				t.Fatalf("%s allows %s: %v", schema, text, got)
			}
		}
	}
}
