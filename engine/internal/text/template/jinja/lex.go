package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	endOfSource kind = iota
	data             // text outside the tags
	openPrint
	openBlock
	closeTag
	word
	symbol
	quoted
	numeral
)

type token struct {
	kind kind
	text string
	line int
}

type lexer struct {
	rest      string
	line      *int
	lineStart bool // rest begins a line
	tokens    []token
}

var (
	tagStart       = regexp.MustCompile(`\{[{%#][-+]?`)
	rawStart       = regexp.MustCompile(`^\s*raw\s*(-%\}\s*|%\})`)
	rawEnd         = regexp.MustCompile(`(\{%[-+]?)\s*endraw\s*([-+]?%\})`)
	wordPattern    = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	numeralPattern = regexp.MustCompile(`^\d+(_\d+)*(\.\d+)?([eE][-+]?\d+)?`)
	symbolPattern  = regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+*/%~<>=.,:|()\[\]{}])`)
)

func lex(source string, line *int) []token {
	*line = 1
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	l := lexer{rest: strings.TrimSuffix(source, "\n"), line: line, lineStart: true}
	for {
		at := tagStart.FindStringIndex(l.rest)
		if at == nil {
			l.emit(data, l.take(len(l.rest)))
			l.emit(endOfSource, "the end of the template")
			return l.tokens
		}
		opener := l.rest[at[0]:at[1]]
		l.data(at[0], opener)
		l.take(len(opener))
		switch {
		case opener[1] == '{':
			l.emit(openPrint, opener)
			l.tag("}}")
		case opener[1] == '#':
			l.comment()
		case rawStart.MatchString(l.rest):
			l.raw()
		default:
			l.emit(openBlock, opener)
			l.tag("%}")
		}
	}
}

func (l *lexer) emit(k kind, text string) {
	if k != data || text != "" {
		l.tokens = append(l.tokens, token{k, text, *l.line})
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest, l.lineStart = l.rest[n:], strings.HasSuffix(taken, "\n")
	*l.line += strings.Count(taken, "\n")
	return taken
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func (l *lexer) skipSpace() { l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

// data emits the n bytes before a tag, less the space that the tag strips.
func (l *lexer) data(n int, opener string) {
	lineStart := l.lineStart
	text := l.take(n)
	indent := strings.LastIndexByte(text, '\n') + 1
	switch {
	case strings.HasSuffix(opener, "-"):
		text = strings.TrimRightFunc(text, isSpace)
	case strings.HasSuffix(opener, "+") || opener == "{{":
	case (indent > 0 || lineStart) && strings.TrimFunc(text[indent:], isSpace) == "":
		text = text[:indent]
	}
	l.emit(data, text)
}

// close takes n bytes that end in a tag's closer, and the space that it strips.
func (l *lexer) close(n int) {
	taken := l.take(n)
	switch sign := taken[:n-2]; {
	case strings.HasSuffix(sign, "-"):
		l.skipSpace()
	case !strings.HasSuffix(sign, "+") && !strings.HasSuffix(taken, "}}") && strings.HasPrefix(l.rest, "\n"):
		l.take(1)
	}
}

func (l *lexer) comment() {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		fail("a comment has no end")
	}
	l.close(end + 2)
}

func (l *lexer) raw() {
	l.take(len(rawStart.FindString(l.rest)))
	at := rawEnd.FindStringSubmatchIndex(l.rest)
	if at == nil {
		fail("raw has no endraw")
	}
	l.data(at[0], l.rest[at[2]:at[3]])
	l.close(at[1] - at[0])
}

func (l *lexer) tag(closer string) {
	for braces := 0; ; {
		l.skipSpace()
		if l.rest == "" {
			fail("a tag has no %s", closer)
		}
		for _, sign := range []string{"", "-", "+"} {
			if braces == 0 && strings.HasPrefix(l.rest, sign+closer) {
				l.emit(closeTag, closer)
				l.close(len(sign + closer))
				return
			}
		}
		if text := wordPattern.FindString(l.rest); text != "" {
			l.emit(word, l.take(len(text)))
		} else if text := numeralPattern.FindString(l.rest); text != "" {
			l.emit(numeral, l.take(len(text)))
		} else if text := symbolPattern.FindString(l.rest); text != "" {
			braces += strings.Count(text, "{") - strings.Count(text, "}")
			l.emit(symbol, l.take(len(text)))
		} else {
			l.quoted()
		}
	}
}

func (l *lexer) quoted() {
	quote, rest := l.rest[0], l.rest[1:]
	if quote != '"' && quote != '\'' {
		fail("unexpected %.1q", l.rest)
	}
	var text []byte
	for ; rest != "" && rest[0] != quote; rest = rest[1:] {
		if rest[0] != '\\' || len(rest) == 1 {
			text = append(text, rest[0])
		} else if r, _, tail, err := strconv.UnquoteChar(rest, rest[1]); err == nil {
			text, rest = utf8.AppendRune(text, r), rest[len(rest)-len(tail)-1:]
		} else if rest[1] == '\n' {
			rest = rest[1:]
		} else {
			text = append(text, '\\') // Python keeps an escape that it does not know
		}
	}
	if rest == "" {
		fail("a string has no closing quote")
	}
	l.emit(quoted, string(text))
	l.take(len(l.rest) - len(rest) + 1)
}
