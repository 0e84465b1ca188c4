package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/transform"
)

// Lines is [Text] for a stream, a line at a time.
type Lines struct {
	scanner     *bufio.Scanner
	limit, line int
}

// NewLines reads lines of up to limit bytes, with their ends.
func NewLines(r io.Reader, limit int) *Lines {
	scanner := bufio.NewScanner(transform.NewReader(r, decoder()))
	scanner.Buffer(nil, limit)
	return &Lines{scanner: scanner, limit: limit}
}

// Next returns a line without its end, or io.EOF.
func (l *Lines) Next() (string, error) {
	l.line++
	more := l.scanner.Scan()
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", tooLarge(fmt.Sprint("line ", l.line), int64(l.limit))
	case err != nil:
		return "", err
	case !more:
		return "", io.EOF
	}
	if err := check(l.scanner.Bytes(), l.line); err != nil {
		return "", err
	}
	return l.scanner.Text(), nil
}
