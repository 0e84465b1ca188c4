package hostfile

import (
	"fmt"
	"strings"
	"unicode"
)

// stripComments removes #, // and /* */ comments, and keeps the line numbers.
func stripComments(text string) (string, error) {
	var out strings.Builder
	for i := 0; i < len(text); {
		rest := text[i:]
		inURL := i > 0 && text[i-1] == ':'
		switch {
		case rest[0] == '#', strings.HasPrefix(rest, "//") && !inURL:
			comment, _, _ := strings.Cut(rest, "\n")
			i += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return "", fmt.Errorf("line %d: the comment that /* opens has no */", 1+strings.Count(text[:i], "\n"))
			}
			out.WriteString(" " + strings.Repeat("\n", strings.Count(comment, "\n")))
			i += len(comment) + len("/**/")
		default:
			out.WriteByte(rest[0])
			i++
		}
	}
	return out.String(), nil
}

// word is a host, a count or a key=value option.
type word struct {
	text       string
	afterComma bool
}

// splitWords cuts a line at spaces, commas and semicolons outside brackets.
func splitWords(line string) []word {
	sides := strings.Split(line, "=")
	for i := range sides {
		sides[i] = strings.TrimSpace(sides[i])
	}
	line = strings.Join(sides, "=")

	var words []word
	start, inBrackets, afterComma := 0, false, false
	end := func(at int) {
		if text := strings.Trim(line[start:at], `"'`); text != "" {
			words = append(words, word{text, afterComma})
			afterComma = false
		}
	}
	for i, r := range line {
		switch {
		case r == '[' || r == ']':
			inBrackets = r == '['
		case inBrackets:
		case r == ',' && strings.HasPrefix(line[start:], "binding="): // Hydra's list of cores
		case r == ',' || r == ';' || unicode.IsSpace(r):
			end(i)
			start = i + len(string(r))
			afterComma = afterComma || !unicode.IsSpace(r)
		}
	}
	end(len(line))
	return words
}
