package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A reader turns subschemas into terms.
type reader struct {
	*meter
	*document
	lenient  leniency
	relaxed  []error
	terms    []*term
	compiled map[string]*regular.Pattern
}

// readAll returns the root's term. It reads only the subschemas that the root uses.
func (r *reader) readAll() *term {
	r.compiled = map[string]*regular.Pattern{}
	root := r.subschema(r.root)
	for done := 0; done < len(r.terms); { // reading one may add more
		r.read(r.terms[done])
		done++
	}
	heights := map[*term]int{}
	for _, t := range r.terms {
		r.checkProgress(t, heights, 0)
	}
	return root
}

// subschema returns the term for a place, which is filled in later.
func (r *reader) subschema(p *place) *term {
	switch {
	case p.value == true:
		return anything
	case p.value == false:
		return nothing
	case p.term == nil:
		p.term = &term{at: p}
		r.terms = append(r.terms, p.term)
	}
	return p.term
}

func (r *reader) subschemas(list *place) (terms []*term, err error) {
	if kindOf(list.value) != arrayKind {
		return nil, misfit(list, "a list of schemas")
	}
	for _, p := range list.each() {
		terms = append(terms, r.subschema(p))
	}
	return terms, nil
}

// checkProgress refuses references that lead back to a term within one value. It
// returns the length of the longest chain from t, which is 0 until that is known.
func (r *reader) checkProgress(t *term, heights map[*term]int, depth int) int {
	if t.at != nil {
		r.at = t.at
	}
	if height, begun := heights[t]; height > 0 {
		return height
	} else if begun {
		r.refuse("$ref leads back to itself with no object or array between")
	}
	heights[t] = 0
	longest := 0
	for _, part := range t.inPlace() {
		if depth < maxDepth {
			longest = max(longest, r.checkProgress(part, heights, depth+1))
		}
	}
	if depth+longest >= maxDepth {
		r.refuse("subschemas nest over %d deep", maxDepth)
	}
	if t.at != nil && len(t.all) == 1 && t.suggests == 0 && t.refuses == 0 && !t.integer && t.not == nil && t.only == nil && !t.relaxed {
		t.alias = t.all[0].target()
	}
	heights[t] = longest + 1
	return longest + 1
}

func (r *reader) read(t *term) {
	r.at = t.at
	keywords := t.at.each()
	r.spend(1 + len(keywords))
	if kindOf(t.at.value) != objectKind {
		r.giveUp(t, misfit(t.at, "a schema"))
		return
	}
	for _, k := range keywords {
		if err := r.keyword(t, k); err != nil {
			r.giveUp(t, fmt.Errorf("%.40s: %w", k.name, err))
		}
	}
	if patterns := t.at.children["patternProperties"]; patterns != nil && len(t.patterns) < len(patterns.children) {
		t.additional, t.unevaluated = nil, nil // they would take the names that the lost pattern matches
	}
	r.reconcileTime(t)
}

// maxNotes is how many relaxed keywords of a schema are named.
const maxNotes = 16

func (r *reader) giveUp(t *term, cause error) {
	if r.lenient == enforceAll {
		r.refuse("%v", cause)
	}
	t.relaxed = true
	if len(r.relaxed) < maxNotes {
		r.relaxed = append(r.relaxed, r.errorf("%v", cause))
	}
}

func misfit(p *place, wanted string) error {
	return fmt.Errorf("expected %s, not %.40s", wanted, orderedjson.Append(nil, p.value))
}

var errUnsupported = errors.New("the keyword is not supported; leave it out")

var conditions = []string{"not", "if", "dependencies", "dependentRequired", "dependentSchemas"}

// keyword reads one into t. Those that it does not know are annotations, as the standard says.
func (r *reader) keyword(t *term, k *place) (err error) {
	if r.lenient == skipConditions && slices.Contains(conditions, k.name) {
		return nil
	}
	switch k.name {
	case "type":
		return readType(t, k)
	case "const", "enum":
		return r.constants(t, k)
	case "$ref":
		return r.reference(t, k)
	case "allOf", "anyOf", "oneOf":
		return r.combination(t, k)
	case "not":
		t.not = r.subschema(k)
	case "if":
		test := r.subschema(k)
		passed, failed := &term{all: []*term{test, r.sibling(k, "then")}}, &term{not: test, all: []*term{r.sibling(k, "else")}}
		t.all = append(t.all, &term{any: []*term{passed, failed}})
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		t.suggests |= numberKind
		return numberKeyword(t, k)
	case "minLength", "maxLength", "pattern", "format":
		return r.stringKeyword(t, k)
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "minItems", "maxItems", "uniqueItems", "contains", "maxContains":
		t.suggests |= arrayKind
		return r.arrayKeyword(t, k)
	case "properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames", "required",
		"minProperties", "maxProperties", "dependencies", "dependentRequired", "dependentSchemas":
		t.suggests |= objectKind
		return r.objectKeyword(t, k)
	case "$dynamicRef", "$recursiveRef":
		return errUnsupported
	}
	return nil
}

// sibling returns the subschema of a keyword beside k, which by default allows anything.
func (r *reader) sibling(k *place, name string) *term {
	if p := k.parent.children[name]; p != nil {
		return r.subschema(p)
	}
	return anything
}

var kindsByName = map[string]kindSet{
	"object": objectKind, "array": arrayKind, "string": stringKind, "number": numberKind, "integer": numberKind,
	"boolean": booleanKind, "null": nullKind, "any": allKinds,
}

func readType(t *term, k *place) error {
	list := []*place{k}
	if kindOf(k.value) == arrayKind {
		list = k.each()
	}
	var allowed kindSet
	fractions := false
	for _, p := range list {
		name, _ := p.value.(string)
		if kindsByName[name] == 0 {
			return misfit(p, "a type of JSON")
		}
		allowed |= kindsByName[name]
		fractions = fractions || name == "number" || name == "any"
	}
	t.refuses, t.integer = allKinds&^allowed, allowed&numberKind != 0 && !fractions
	return nil
}

func (r *reader) constants(t *term, k *place) error {
	values, isList := k.value.([]any)
	if k.name == "const" {
		values = []any{k.value}
	} else if !isList {
		return misfit(k, "a list")
	}
	r.spend(len(values))
	if t.only == nil {
		t.only = setOf(values...)
	} else {
		t.all = append(t.all, &term{only: setOf(values...)})
	}
	return nil
}

func (r *reader) reference(t *term, k *place) error {
	reference, ok := k.value.(string)
	if !ok || reference == "" {
		return misfit(k, "a URL")
	}
	target, err := r.resolve(k, reference)
	if err != nil {
		return fmt.Errorf("%.80q: %w", reference, err)
	}
	t.all = append(t.all, r.subschema(target))
	return nil
}

func (r *reader) combination(t *term, k *place) error {
	parts, err := r.subschemas(k)
	switch {
	case err != nil:
		return err
	case k.name == "allOf":
		t.all = append(t.all, parts...)
	case len(parts) == 0:
		return misfit(k, "at least one schema")
	case k.name == "anyOf", r.lenient == skipConditions:
		t.all = append(t.all, &term{any: parts})
	default:
		t.all = append(t.all, &term{any: parts, exclusive: true})
	}
	return nil
}
