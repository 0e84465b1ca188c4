package schema

import (
	"encoding/json"
	"math/big"
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

// The keywords that apply to one type alone.

func numberKeyword(t *term, k *place) error {
	if kindOf(k.value) == booleanKind && k.name[0] == 'e' {
		return nil // until draft 4 these qualified minimum and maximum
	}
	number, _ := k.value.(json.Number)
	value, ok := rational(number)
	isSet := func(name string) bool { return k.parent.children[name] != nil && k.parent.children[name].value == true }
	switch {
	case !ok:
		return misfit(k, "a number that is neither too large nor too small")
	case k.name == "multipleOf" && value.Sign() <= 0:
		return misfit(k, "a number above 0")
	case k.name == "multipleOf":
		t.multipleOf = value
	case k.name == "minimum", k.name == "exclusiveMinimum":
		t.lower = append(t.lower, bound{value, k.name != "minimum" || isSet("exclusiveMinimum")})
	default:
		t.upper = append(t.upper, bound{value, k.name != "maximum" || isSet("exclusiveMaximum")})
	}
	return nil
}

// count reads a keyword that is a length.
func count(k *place) (int, error) {
	const endless = 1 << 30
	number, _ := k.value.(json.Number)
	n, ok := rational(number)
	switch {
	case !ok || !n.IsInt() || n.Sign() < 0:
		return 0, misfit(k, "a whole number of 0 or more")
	case n.Cmp(big.NewRat(endless, 1)) > 0:
		return endless, nil
	}
	return int(n.Num().Int64()), nil
}

// narrow reads a keyword that begins with min or max.
func (s *span) narrow(k *place) error {
	n, err := count(k)
	switch {
	case err != nil:
		return err
	case k.name[:3] == "min":
		s.least = n
	default:
		*s = s.and(atMost(n))
	}
	return nil
}

func (r *reader) pattern(source string) (p *regular.Pattern, err error) {
	if r.compiled[source] == nil {
		r.compiled[source], err = regular.Parse(source, r.spend)
	}
	return r.compiled[source], err
}

func (r *reader) stringKeyword(t *term, k *place) (err error) {
	text, isText := k.value.(string)
	switch {
	case k.name == "minLength", k.name == "maxLength":
		err = t.length.narrow(k)
	case !isText:
		return misfit(k, "a string")
	case k.name == "pattern":
		t.pattern, err = r.pattern(text)
	case formats[text] == nil:
		return nil // an annotation, such as int64
	default:
		t.format = formats[text]()
	}
	t.suggests |= stringKind
	return err
}

// reconcileTime lets a pattern of local times win over the format, which needs a zone.
func (r *reader) reconcileTime(t *term) {
	if t.pattern != nil && t.format != nil && t.format == formats["time"]() {
		both := regular.Language{Match: []*regular.Pattern{t.pattern, t.format.usual}, MaxLength: t.format.maxLength}
		if both.Rule(g.Characters, r.spend) == nil {
			t.format = localTime()
		}
	}
}

func (r *reader) arrayKeyword(t *term, k *place) (err error) {
	siblings := k.parent.children
	switch k.name {
	case "minItems", "maxItems":
		return t.itemCount.narrow(k)
	case "uniqueItems":
		if kindOf(k.value) != booleanKind {
			return misfit(k, "true or false")
		}
		t.unique = k.value == true
	case "prefixItems":
		t.prefix, err = r.subschemas(k)
	case "items":
		if kindOf(k.value) != arrayKind {
			t.items = r.subschema(k)
			return nil
		}
		t.prefix, err = r.subschemas(k)
		t.items = r.sibling(k, "additionalItems")
	case "unevaluatedItems":
		if siblings["items"] != nil && kindOf(siblings["items"].value) != arrayKind {
			return nil
		}
		if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "if", "contains", "items"}, func(name string) bool { return siblings[name] != nil }) {
			return errUnsupported
		}
		t.items = r.subschema(k)
	case "contains":
		t.minContains = 1
		if siblings["minContains"] != nil {
			t.minContains, err = count(siblings["minContains"])
		}
		if t.minContains > 0 {
			t.contains = r.subschema(k)
		}
	case "maxContains":
		if siblings["contains"] != nil {
			return errUnsupported
		}
	}
	return err
}

func (r *reader) objectKeyword(t *term, k *place) (err error) {
	switch k.name {
	case "minProperties", "maxProperties":
		return t.propertyCount.narrow(k)
	case "required":
		t.required, err = r.names(k)
		return err
	case "additionalProperties":
		t.additional = r.subschema(k)
	case "unevaluatedProperties":
		t.unevaluated = r.subschema(k)
	case "propertyNames":
		t.propertyNames = r.subschema(k)
	default:
		return r.keywordByName(t, k)
	}
	return nil
}

func (r *reader) names(list *place) (names []string, err error) {
	if kindOf(list.value) != arrayKind {
		return nil, misfit(list, "a list of names")
	}
	r.spend(len(list.children))
	for _, p := range list.each() {
		name, ok := p.value.(string)
		if !ok {
			return nil, misfit(p, "the name of a property")
		}
		names = append(names, name)
	}
	return names, nil
}

// keywordByName reads one that says something for each of some names of properties.
func (r *reader) keywordByName(t *term, k *place) error {
	if kindOf(k.value) != objectKind {
		return misfit(k, "an object")
	}
	r.spend(len(k.children))
	if k.name == "properties" {
		t.declares, t.properties = true, map[string]*term{}
	}
	var mistakes error
	for _, p := range k.each() {
		switch k.name {
		case "properties":
			t.names, t.properties[p.name] = append(t.names, p.name), r.subschema(p)
		case "patternProperties":
			pattern, err := r.pattern(p.name)
			if err != nil {
				mistakes = err
				continue
			}
			t.patterns = append(t.patterns, patternProperty{pattern, r.subschema(p)})
		default:
			present := &term{required: []string{p.name}, refuses: allKinds &^ objectKind}
			if kindOf(p.value) != arrayKind {
				present.all = []*term{r.subschema(p)}
			} else if others, err := r.names(p); err == nil {
				present.required = append(present.required, others...)
			} else {
				mistakes = err
				continue
			}
			t.all = append(t.all, &term{any: []*term{withProperty(p.name, nothing), present}})
		}
	}
	return mistakes
}
