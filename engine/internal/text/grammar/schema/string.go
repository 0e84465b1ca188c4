package schema

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

const (
	leapYear    = `([12]\d(0[48]|[2468][048]|[13579][26])|2000)`
	datePattern = `([12]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|` + leapYear + `-02-29)`
	timePattern = `([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`
	hostPattern = `([a-z0-9]{1,30}(-[a-z0-9]{1,30})?\.){0,3}[a-z]{2,30}`
	octet       = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	hextet      = `[0-9a-f]{1,4}`
	hextets     = `(` + hextet + `(:` + hextet + `){0,2})?`
	clockSpan   = `T(\d{1,9}H(\d{1,9}M(\d{1,9}S)?)?|\d{1,9}M(\d{1,9}S)?|\d{1,9}S)`
)

// formats holds, for each, a pattern of its usual forms.
var formats = map[string]string{
	"date":      datePattern,
	"time":      timePattern,
	"date-time": datePattern + "T" + timePattern,
	"duration":  `P((\d{1,9}Y(\d{1,9}M(\d{1,9}D)?)?|\d{1,9}M(\d{1,9}D)?|\d{1,9}D)(` + clockSpan + `)?|` + clockSpan + `|\d{1,9}W)`,
	"email":     `[\w+-]{1,20}(\.[\w+-]{1,20}){0,2}@[a-z0-9]{1,30}\.([a-z0-9]{1,30}\.){0,2}[a-z]{2,30}`,
	"hostname":  hostPattern,
	"ipv4":      octet + `(\.` + octet + `){3}`,
	"ipv6":      hextet + `(:` + hextet + `){7}|` + hextets + `::` + hextets,
	"uri":       `[a-z]{2,10}://` + hostPattern + `(:[1-9]\d{1,3})?(/[\w.~+-]*)*(\?[\w.~+=&-]*)?`,
	"uuid":      `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
}

// unicodeEscape is how ECMAScript spells what Go spells \x{...}.
var unicodeEscape = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.`)

var ignoreCase = regexp.MustCompile(`(^|[^\\])(\\\\)*\(\?[a-zA-Z-]*i`)

func (c *compiler) text(s object) *g.Rule {
	least, most := c.count(s, "minLength", 0), c.count(s, "maxLength", g.Unbounded)
	pattern, hasPattern := keyword[string](c, s, "pattern")
	if format, ok := keyword[string](c, s, "format"); ok {
		switch {
		case hasPattern:
			c.refuse("format cannot be combined with pattern; keep one")
		case formats[format] == "":
			c.refuse("the format %.40q is not supported; use a pattern, or one of %s", format, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
		}
		pattern = "^(" + formats[format] + ")$"
	}
	if pattern == "" {
		return quoted(g.Repeat(anyCharacter, least, most))
	}
	// Parsing spells out each class such as \p{L} in thousands of bytes.
	c.spend(len(pattern) + 100*strings.Count(strings.ToLower(pattern), `\p`))
	// Go folds the case of each character of a range, which can take hours.
	if ignoreCase.MatchString(pattern) {
		c.refuse("a pattern cannot ignore case; list both, as in [aA]")
	}
	tree, err := syntax.Parse(unicodeEscape.ReplaceAllStringFunc(pattern, func(escape string) string {
		if len(escape) < len(`\u0000`) {
			return escape
		}
		return `\x{` + escape[2:] + `}`
	}), syntax.Perl)
	if err != nil {
		c.refuse("the pattern is not supported: %.200v", err)
	}
	rule := c.pattern(tree, true, true)
	if least > 0 || most != g.Unbounded {
		rule = c.measured(tree, least, most)
	}
	return quoted(rule)
}

// pattern returns the strings that match from their first character. If the
// part is last, and no $ follows, anything may come after the match.
func (c *compiler) pattern(re *syntax.Regexp, first, last bool) *g.Rule {
	c.spend(1 + len(re.Rune))
	var parts []*g.Rule
	switch re.Op {
	case syntax.OpCapture:
		return c.pattern(re.Sub[0], first, last)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			parts = append(parts, c.pattern(sub, first, last))
		}
		return g.Choice(parts...)
	case syntax.OpConcat:
		for i, sub := range re.Sub {
			parts = append(parts, c.pattern(sub, first && i == 0, last && i == len(re.Sub)-1))
		}
		return g.Sequence(parts...)
	case syntax.OpEndText:
		if last {
			return g.Literal("")
		}
	case syntax.OpBeginText:
		if first {
			parts = append(parts, g.Literal(""))
		}
	case syntax.OpEmptyMatch:
		parts = append(parts, g.Literal(""))
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, characters(r, r))
		}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		parts = append(parts, class(re))
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		least, most := repeats(re)
		parts = append(parts, g.Repeat(c.pattern(re.Sub[0], false, false), least, most))
	}
	if parts == nil {
		c.refuse("the pattern is not supported: it has %.40s; only ^ at its start and $ at its end can assert a place", re)
	}
	if last {
		parts = append(parts, g.Repeat(anyCharacter, 0, g.Unbounded))
	}
	return g.Sequence(parts...)
}

// class returns nil if re is not one character.
func class(re *syntax.Regexp) *g.Rule {
	switch {
	case re.Op == syntax.OpCharClass:
		return characters(re.Rune...)
	case re.Op == syntax.OpAnyChar, re.Op == syntax.OpAnyCharNotNL: // less what ends a line in ECMAScript
		return characters(0, '\n'-1, '\n'+1, '\r'-1, '\r'+1, 0x2027, 0x202a, unicode.MaxRune)
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return characters(re.Rune[0], re.Rune[0])
	}
	return nil
}

// repeats returns 1, 1 if re is not a repetition.
func repeats(re *syntax.Regexp) (least, most int) {
	switch re.Op {
	case syntax.OpStar:
		return 0, g.Unbounded
	case syntax.OpPlus:
		return 1, g.Unbounded
	case syntax.OpQuest:
		return 0, 1
	case syntax.OpRepeat:
		return re.Min, re.Max
	}
	return 1, 1
}

// measured is a pattern with a bounded length. That is exact where one repeated
// character is all that varies, as in ^id-[a-z]+$.
func (c *compiler) measured(re *syntax.Regexp, least, most int) *g.Rule {
	subs := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		subs = re.Sub
	}
	var parts []*g.Rule
	fixed, varying := 0, -1
	for i, sub := range subs {
		lo, hi := repeats(sub)
		switch ofClass := len(sub.Sub) == 1 && sub.Op != syntax.OpCapture && class(sub.Sub[0]) != nil; {
		case sub.Op == syntax.OpBeginText, sub.Op == syntax.OpEndText:
			parts = append(parts, g.Literal(""))
			continue
		case sub.Op == syntax.OpLiteral:
			fixed += len(sub.Rune)
		case class(sub) != nil, ofClass && lo == hi:
			fixed += lo
		case ofClass && varying < 0:
			varying = i
		default:
			c.refuse("minLength and maxLength cannot be combined with this pattern or format; put the length in the pattern")
		}
		parts = append(parts, c.pattern(sub, false, false))
	}
	if most != g.Unbounded && fixed > most || varying < 0 && fixed < least {
		return g.Choice()
	}
	if varying >= 0 {
		lo, hi := repeats(subs[varying])
		if most != g.Unbounded && (hi == g.Unbounded || hi > most-fixed) {
			hi = most - fixed
		}
		parts[varying] = g.Repeat(class(subs[varying].Sub[0]), max(lo, least-fixed), hi)
	}
	return g.Sequence(parts...)
}
