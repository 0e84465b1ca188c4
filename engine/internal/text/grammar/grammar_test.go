package grammar

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"unicode/utf8"

	"github.com/goclust/goclust/engine/internal/text/trie"
)

func compile(t *testing.T, r *Rule) *Grammar {
	t.Helper()
	g, err := New(r)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestCharactersAreExactlyTheirRange(t *testing.T) {
	edges := []rune{0, 0x7f, 0x80, 0xbf, 0xc0, 0x7ff, 0x800, 0xfff, 0x1000, 0x1234, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x3ffff, 0x40001, 0x10ffff}
	for i, lo := range edges {
		for _, hi := range edges[i:] {
			g := compile(t, Characters(lo, hi))
			for _, edge := range edges {
				for c := edge - 1; c <= edge+1; c++ {
					if utf8.ValidRune(c) && g.Start().Completes([]byte(string(c))) != (lo <= c && c <= hi) {
						t.Fatalf("%U to %U is wrong on %U", lo, hi, c)
					}
				}
			}
			for _, bad := range []string{"\x80", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xc3"} {
				if g.Start().Completes([]byte(bad)) {
					t.Fatalf("%U to %U has %q", lo, hi, bad)
				}
			}
		}
	}
}

func TestDeadEndsAreNotEntered(t *testing.T) {
	endless := Choice()
	endless.Add(Sequence(Literal("("), endless))
	if _, err := New(endless); !errors.Is(err, ErrEmpty) {
		t.Errorf("got %v", err)
	}
	m := compile(t, Choice(Sequence(Literal("a"), endless), Sequence(Literal("b"), Repeat(endless, 0, 3)))).Start()
	if m.Read([]byte("a")) || !m.Read([]byte("b")) || !m.Exhausted() || !m.Finished() {
		t.Error("only b can be finished")
	}
}

func TestLongTextsKeepMemoryBounded(t *testing.T) {
	const n = 30000
	m := compile(t, Sequence(Literal("["), Repeat(Range('a', 'z'), n, n), Literal("]"))).Start()
	for i, b := range []byte("[" + strings.Repeat("x", n) + "]") {
		if i == n && m.Read([]byte("]")) || !m.Read([]byte{b}) || m.kept > maxKept/2 {
			t.Fatalf("at byte %d, keeping %d", i, m.kept)
		}
	}
	if !m.Finished() {
		t.Error("not finished")
	}
}

func TestAmbiguityIsRefused(t *testing.T) {
	nested := Choice(Literal("x"))
	nested.Add(Sequence(Literal("["), nested, Literal("a")))
	nested.Add(Sequence(Literal("["), nested, Literal("b")))
	if m := compile(t, nested).Start(); m.Read([]byte(strings.Repeat("[", 60))) || !errors.Is(m.Err(), ErrAmbiguous) {
		t.Errorf("got %v", m.Err())
	}
}

// The first of the words ends the text.
type words []string

func (w words) Symbols(id int32) []byte { return []byte(w[id]) }
func (words) IsEnd(id int32) bool       { return id == 0 }
func (w words) Trie() *trie.Trie {
	return trie.New(len(w), w.Symbols, w.IsEnd)
}

func TestMaskAgreesWithTake(t *testing.T) {
	random, vocabulary := rand.New(rand.NewPCG(1, 2)), words{"", "", "(", ")"}
	for range 200 {
		word := ""
		for range 1 + random.IntN(5) {
			word += string("()ab"[random.IntN(4)])
		}
		vocabulary = append(vocabulary, word)
	}
	balanced := Choice(Literal("ab"))
	balanced.Add(Sequence(Literal("("), Repeat(balanced, 0, 2), Literal(")")))
	balanced.Add(Dependent('b', func(before []byte, _ *int) (*Rule, error) {
		if len(before)%3 == 0 {
			return Choice(), nil
		}
		return Choice(Sequence(Literal("("), Choice()), Literal("aa"[:len(before)%3])), nil
	}))
	g, text := compile(t, Repeat(balanced, 1, Unbounded)), ""
	m := g.Start()
	for range 20 {
		logits, allowed := make([]float32, len(vocabulary)), []int32{}
		m.Mask(vocabulary, logits)
		for id := range int32(len(vocabulary)) {
			fresh := g.Start()
			if want := fresh.Read([]byte(text)) && fresh.Take(vocabulary, id); want == math.IsInf(float64(logits[id]), -1) {
				t.Fatalf("after %q, %q has %v", text, vocabulary[id], logits[id])
			} else if want {
				allowed = append(allowed, id)
			}
		}
		id := allowed[random.IntN(len(allowed))]
		m.Take(vocabulary, id)
		text += vocabulary[id]
	}
}
