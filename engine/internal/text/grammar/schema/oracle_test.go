package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

func grammarOf(schema string) (*g.Grammar, error) {
	rule, err := Compile([]byte(schema))
	if err != nil {
		return nil, err
	}
	return g.New(rule)
}

var errStuck = errors.New("nothing can follow")

// wander writes a random text of a grammar, which tends to close what it opens.
// It returns nil if that grows too long.
func wander(grammar *g.Grammar, random *rand.Rand) (text []byte, err error) {
	const common = `"]}0123456789-.,@:/`
	m := grammar.Start()
next:
	for len(text) < 2000 {
		if m.Finished() && (m.Exhausted() || random.IntN(3) == 0) {
			return text, nil
		}
		start, hurry := random.IntN(256), random.IntN(4)*(2+len(text)/100)
		for i := -hurry; i < 256; i++ {
			b := byte(start + 77*i)
			if i < 0 {
				b = common[random.IntN(len(common))]
			}
			if m.Read([]byte{b}) {
				text = append(text, b)
				continue next
			}
		}
		if m.Finished() {
			return text, nil
		}
		return nil, errors.Join(fmt.Errorf("%w %q", errStuck, text), m.Err())
	}
	return nil, nil
}

type ecmaPattern struct{ *regexp2.Regexp }

func (p ecmaPattern) MatchString(s string) bool {
	found, _ := p.Regexp.MatchString(s)
	return found
}

// validatorOf returns another's validator, or nil if that refuses the schema.
func validatorOf(schema string) *jsonschema.Schema {
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
		if err != nil {
			re, err = regexp2.Compile(source, regexp2.ECMAScript)
		}
		return ecmaPattern{re}, err
	})
	_ = c.AddResource("schema.json", document)
	validator, _ := c.Compile("schema.json")
	return validator
}

func validate(validator *jsonschema.Schema, text []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil || !utf8.Valid(text) {
		return errors.Join(errors.New("it is not JSON"), err)
	}
	return validator.Validate(value)
}

// checkSound holds random texts of a grammar to the validator, and returns how many it tried.
func checkSound(schema string, grammar *g.Grammar, tries int) (checked int, err error) {
	validator := validatorOf(schema)
	if validator == nil {
		return 0, nil
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range tries {
		text, err := wander(grammar, random)
		if err != nil {
			return checked, err
		}
		if text == nil {
			continue
		}
		checked++
		if err := validate(validator, text); err != nil {
			return checked, fmt.Errorf("it allows %s: %w", text, err)
		}
	}
	return checked, nil
}
