package reply

import "unicode/utf8"

// A TextStream turns the bytes of one sequence's tokens into text that is safe to
// show: whole, valid UTF-8 that ends before the first stop string. The joined
// output depends only on the joined input, not on where tokens cut it. It is not
// safe for concurrent use.
type TextStream struct {
	stops   []matcher
	partial []byte // the start of a character whose end has not come
	text    []byte // valid text that has not been returned
	stop    string // that has ended it
}

// NewTextStream returns a stream that ends at the first of stops to be completed. Empty
// stop strings are ignored.
func NewTextStream(stops []string) *TextStream {
	s := new(TextStream)
	for _, stop := range stops {
		if stop != "" {
			// Repaired like the text, a stop string only matches whole characters.
			s.stops = append(s.stops, newMatcher(string([]rune(stop))))
		}
	}
	return s
}

// Push adds a token's bytes and returns the text that is now certain. Each
// invalid byte becomes U+FFFD, as in string([]rune(s)). Once stopped is true,
// the stream returns no more text.
func (s *TextStream) Push(piece []byte) (text string, stopped bool) {
	if s.stop != "" {
		return "", true
	}
	s.partial = append(s.partial, piece...)
	s.decode(false)
	held := 0
	if s.stop == "" {
		for i := range s.stops {
			held = max(held, s.stops[i].matched)
		}
	}
	return s.take(len(s.text) - held), s.stop != ""
}

// Stop returns the stop string that has ended the stream, or "".
func (s *TextStream) Stop() string { return s.stop }

// Flush returns what was held back. Call it when generation ends.
func (s *TextStream) Flush() string {
	s.decode(true)
	for i := range s.stops {
		s.stops[i].matched = 0
	}
	return s.take(len(s.text))
}

// decode moves characters from partial to text, up to a stop string.
func (s *TextStream) decode(final bool) {
	rest := s.partial
	for len(rest) > 0 && s.stop == "" && (final || utf8.FullRune(rest)) {
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		s.add(r)
	}
	s.partial = append(s.partial[:0], rest...)
}

func (s *TextStream) add(r rune) {
	start := len(s.text)
	s.text = utf8.AppendRune(s.text, r)
	for i := range s.stops {
		if m := &s.stops[i]; m.feed(s.text[start:]) && len(m.stop) > len(s.stop) {
			s.stop = m.stop
		}
	}
	s.text = s.text[:len(s.text)-len(s.stop)]
}

func (s *TextStream) take(n int) string {
	text := string(s.text[:n])
	if n == len(s.text) {
		s.text = s.text[:0]
	} else {
		s.text = s.text[n:]
	}
	return text
}

// A matcher follows one stop string through the text by Knuth-Morris-Pratt, so
// a long stop string costs no more for each byte than a short one.
type matcher struct {
	stop    string
	border  []int // border[i]: the longest proper prefix of stop[:i+1] that also ends it
	matched int   // how much of stop the text ends with
}

func newMatcher(stop string) matcher {
	m := matcher{stop: stop, border: make([]int, len(stop))}
	for i := 1; i < len(stop); i++ {
		m.border[i] = m.advance(m.border[i-1], stop[i])
	}
	return m
}

func (m *matcher) advance(matched int, b byte) int {
	for matched > 0 && m.stop[matched] != b {
		matched = m.border[matched-1]
	}
	if m.stop[matched] == b {
		matched++
	}
	return matched
}

// feed takes one character and reports whether it completes the stop string.
func (m *matcher) feed(char []byte) bool {
	for _, b := range char {
		m.matched = m.advance(m.matched, b)
	}
	return m.matched == len(m.stop)
}
