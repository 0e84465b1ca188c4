package reply

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDeltas(t *testing.T) {
	for _, c := range []struct {
		name          string
		stops, pieces []string
		want          []string // one for each piece, then Flush's
		stopped       bool
	}{
		{"emoji over two tokens", nil, []string{"a\xf0\x9f", "\xa6\x99b"}, []string{"a", "🦙b", ""}, false},
		{"token ends inside a Cyrillic letter", nil, []string{"д\xd0", "\xb0"}, []string{"д", "а", ""}, false},
		{"invalid byte is not held", nil, []string{"\xff", "\xe2", "x"}, []string{"\ufffd", "", "\ufffdx", ""}, false},
		{"ends inside a character", nil, []string{"a\xe2\x82"}, []string{"a", "\ufffd\ufffd"}, false},
		{"stop across tokens", []string{"\nUser:"}, []string{"Hi\n", "Us", "er: x", "y"}, []string{"Hi", "", "", "", ""}, true},
		{"false alarm", []string{"END"}, []string{"an E", "N", "TRY"}, []string{"an ", "", "ENTRY", ""}, false},
		{"held at the end", []string{"END"}, []string{"the EN"}, []string{"the ", "EN"}, false},
		{"stop overlaps itself", []string{"aab"}, []string{"aa", "a", "b"}, []string{"", "a", "", ""}, true},
		{"first to complete wins", []string{"abcd", "bc"}, []string{"abcd"}, []string{"a", ""}, true},
		{"longest of those that end together", []string{"c", "bc"}, []string{"abc"}, []string{"a", ""}, true},
		{"shared first byte is not held", []string{"é"}, []string{"è"}, []string{"è", ""}, false},
		{"empty stop", []string{""}, []string{"a", ""}, []string{"a", "", ""}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := NewTextStream(c.stops)
			var got []string
			var text string
			var stopped bool
			for _, piece := range c.pieces {
				text, stopped = s.Push([]byte(piece))
				got = append(got, text)
			}
			got = append(got, s.Flush())
			if !slices.Equal(got, c.want) || stopped != c.stopped {
				t.Errorf("got %q, stopped %v; want %q, %v", got, stopped, c.want, c.stopped)
			}
		})
	}
}

// unstreamed is the plain definition of a stream's output.
func unstreamed(raw string, stops []string) string {
	text := string([]rune(raw))
	for end := range len(text) + 1 {
		cut := end
		for _, stop := range stops {
			stop = string([]rune(stop))
			if strings.HasSuffix(text[:end], stop) {
				cut = min(cut, end-len(stop))
			}
		}
		if cut < end {
			return text[:cut]
		}
	}
	return text
}

func checkAnyCuts(t *testing.T, raw string, stops []string, seed uint64) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 1))
	s := NewTextStream(stops)
	var joined strings.Builder
	for rest := raw; rest != ""; {
		n := min(random.IntN(5), len(rest))
		text, stopped := s.Push([]byte(rest[:n]))
		rest = rest[n:]
		if !utf8.ValidString(text) {
			t.Fatalf("%q with stops %q: delta %q is not UTF-8", raw, stops, text)
		}
		begins := func(stop string) bool { return strings.HasPrefix(string([]rune(stop)), string(s.text)) }
		if !stopped && len(s.text) > 0 && !slices.ContainsFunc(stops, begins) {
			t.Fatalf("%q with stops %q: holds %q for no reason", raw, stops, s.text)
		}
		joined.WriteString(text)
	}
	if got, want := joined.String()+s.Flush(), unstreamed(raw, stops); got != want {
		t.Fatalf("%q with stops %q: got %q, want %q", raw, stops, got, want)
	}
}

func TestJoinedDeltasEqualUnstreamedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "a", "b", "é", "è", "🦙", "\xf0\x9f", "\xa9", "\xff", "\ufffd"}
	text := func(n int) (s string) {
		for range n {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	for seed := range uint64(5000) {
		checkAnyCuts(t, text(20), []string{text(random.IntN(4)), text(2 + random.IntN(4))}, seed)
	}
}

func FuzzStream(f *testing.F) {
	f.Add("aaab🦙\xf0\x9f", "aab", "\xf0", uint64(1))
	f.Fuzz(func(t *testing.T, raw, stop1, stop2 string, seed uint64) {
		checkAnyCuts(t, raw, []string{stop1, stop2}, seed)
	})
}
