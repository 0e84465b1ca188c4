package regular

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
)

// Go's parser knows no look-ahead, so it is given groups of these names.
const (
	aheadGroup    = "ahead"
	notAheadGroup = "notAhead"
)

var lookAheads = map[string]string{"?=": "(?P<" + aheadGroup + ">", "?!": "(?P<" + notAheadGroup + ">"}

// lexeme is a part of a pattern that Go may read otherwise than ECMAScript does.
var lexeme = regexp.MustCompile(`(?s)\\Q.*?(\\E|$)|\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\[upP]\{[\w=]*\}|\\.|.`)

// leadingFlags are Python's way to set them.
var leadingFlags = regexp.MustCompile(`^\(\?[is]+\)`)

var groupOpener = regexp.MustCompile(`^\?(s?:|=|!|P?<\w+>)`)

// posixClass is no part of ECMAScript, but means this to all who write it.
var posixClass = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)

var spaces = &class{[]rune{
	'\t', '\r', ' ', ' ', 0xa0, 0xa0, 0x1680, 0x1680, 0x2000, 0x200a, 0x2028, 0x2029, 0x202f, 0x202f, 0x205f, 0x205f, 0x3000, 0x3000, 0xfeff, 0xfeff,
}}

// emoji has the properties that package unicode lacks, and validators of emoji use.
var emoji = func() map[string]func() *class {
	classes := map[string]func() *class{}
	for _, name := range []string{"Emoji", "Emoji_Component", "Emoji_Modifier", "Emoji_Presentation", "Extended_Pictographic", "Regional_Indicator"} {
		classes[name] = sync.OnceValue(func() *class { return property(name) })
	}
	return classes
}()

func property(name string) *class {
	const lastTag = 0xe007f
	has := regexp2.MustCompile(`\p{` + name + `}`)
	var ranges []rune
	for r := rune(0); r <= lastTag+1; r++ {
		inside, _ := has.MatchRunes([]rune{r}) // it fails only by a timeout
		if wasInside := len(ranges)%2 == 1; inside && !wasInside {
			ranges = append(ranges, r)
		} else if wasInside && !inside {
			ranges = append(ranges, r-1)
		}
	}
	return &class{ranges}
}

// translate rewrites a pattern of ECMAScript in Go's syntax.
func translate(source string) (string, error) {
	var out strings.Builder
	inClass, dots := false, []*class{withinLine} // what a dot means in each open group
	flags := leadingFlags.FindString(source)
	source = source[len(flags):]
	out.WriteString(flags)
	if strings.Contains(flags, "s") {
		dots[0] = anything
	}
	for source != "" {
		part := lexeme.FindString(source)
		source = source[len(part):]
		switch {
		case part[0] == '\\':
			part = escape(part, inClass)
		case inClass && posixClass.MatchString(part+source[:min(len(source), 12)]):
			name, rest, _ := strings.Cut(source, "]")
			part, source = "["+name+"]", rest
		case inClass:
			inClass = part != "]"
			part = strings.ReplaceAll(part, "[", `\[`)
		case part == ".":
			part = dots[len(dots)-1].spell(false)
		case part == "[" && strings.HasPrefix(source, "^]"):
			part, source = anything.spell(false), source[2:]
		case part == "[" && strings.HasPrefix(source, "]"):
			part, source = `[^\x00-\x{10ffff}]`, source[1:]
		case part == "[":
			inClass = true
		case part == ")" && len(dots) > 1:
			dots = dots[:len(dots)-1]
		case part == "(":
			opener, dot := groupOpener.FindString(source), dots[len(dots)-1]
			if opener == "" && strings.HasPrefix(source, "?") {
				return "", errors.New("it looks behind, or sets a flag other than (?i) or (?s) at its start")
			}
			if opener == "?s:" {
				dot = anything
			}
			part, source, dots = cmp.Or(lookAheads[opener], "(?:"), source[len(opener):], append(dots, dot)
		}
		out.WriteString(part)
	}
	return out.String(), nil
}

func escape(part string, inClass bool) string {
	name := strings.Trim(part[min(2, len(part)):], "{}")
	switch {
	case part == `\s`:
		return spaces.spell(inClass)
	case part == `\S`:
		return spaces.complement().spell(inClass)
	case part == `\b` && inClass:
		return `\x08`
	case part == `\Z`:
		return `\z`
	case part == `\a`, len(part) > 1 && part[1] > unicode.MaxASCII:
		return part[1:]
	case name == "", part[1] == 'Q':
		return part
	case part[1] == 'u' && strings.Contains(name, `\`):
		high, _ := strconv.ParseUint(name[:4], 16, 16)
		low, _ := strconv.ParseUint(name[6:], 16, 16)
		return fmt.Sprintf(`\x{%x}`, utf16.DecodeRune(rune(high), rune(low)))
	case part[1] == 'u':
		return `\x{` + name + `}`
	case emoji[name] != nil && part[1] == 'p':
		return emoji[name]().spell(inClass)
	case emoji[name] != nil:
		return emoji[name]().complement().spell(inClass)
	}
	return part[:2] + "{" + name[strings.Index(name, "=")+1:] + "}" // as in Script=Greek
}

func (c *class) complement() *class {
	ranges := []rune{0}
	for i, r := range c.ranges {
		ranges = append(ranges, r-1+2*rune(i%2))
	}
	return &class{append(ranges, unicode.MaxRune)}
}

// spell writes a class in Go's syntax, as part of another or by itself.
func (c *class) spell(inClass bool) string {
	var text strings.Builder
	for i := 0; i < len(c.ranges); i += 2 {
		fmt.Fprintf(&text, `\x{%x}-\x{%x}`, c.ranges[i], c.ranges[i+1])
	}
	if inClass {
		return text.String()
	}
	return "[" + text.String() + "]"
}
