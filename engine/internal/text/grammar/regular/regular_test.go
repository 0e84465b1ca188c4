package regular

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"

	"github.com/goclust/goclust/engine/internal/text/grammar"
)

func free(int) {}

func parse(t *testing.T, source string) *Pattern {
	t.Helper()
	p, err := Parse(source, free)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

func randomPattern(random *rand.Rand, depth int) string {
	forms := []string{"a", "b", ".", "[^a]", `\w`, `\S`, "^", "$", `\b`, `\B`, ""}
	if depth > 0 {
		forms = []string{"XX", "XXX", "(X|X)", "(?:X)*", "(X)+", "(X)?", "(X){1,2}", "(?=X)X", "(?!X)X", "^X$"}
	}
	var pattern strings.Builder
	for _, r := range forms[random.IntN(len(forms))] {
		if r == 'X' {
			pattern.WriteString(randomPattern(random, random.IntN(depth)))
		} else {
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

func TestLanguagesAgreeWithABacktracker(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 4; i++ {
		texts = append(texts, texts[i]+"a", texts[i]+"b", texts[i]+" ")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		wanted, unwanted := randomPattern(random, 4), "^"+randomPattern(random, 2)+"$"
		l := Language{
			Match: []*Pattern{parse(t, wanted)}, Avoid: []*Pattern{parse(t, unwanted)},
			Except: []string{texts[random.IntN(13)]}, MinLength: random.IntN(3), MaxLength: 2 + random.IntN(3),
		}
		rule := l.Rule(grammar.Characters, free)
		g, err := grammar.New(grammar.Choice(slices.DeleteFunc([]*grammar.Rule{rule}, func(r *grammar.Rule) bool { return r == nil })...))
		first, second := regexp2.MustCompile(wanted, regexp2.ECMAScript), regexp2.MustCompile(unwanted, regexp2.ECMAScript)
		for _, text := range texts {
			matches, _ := first.MatchString(text)
			avoided, _ := second.MatchString(text)
			if l.Match[0].Matches(text, free) != matches {
				t.Fatalf("%s matches %q: %v", wanted, text, !matches)
			}
			want := matches && !avoided && text != l.Except[0] && l.MinLength <= len(text) && len(text) <= l.MaxLength
			if got := err == nil && g.Start().Completes([]byte(text)); got != want {
				t.Fatalf("%s without %s and %q, of %d to %d, has %q: %v", wanted, unwanted, l.Except, l.MinLength, l.MaxLength, text, got)
			}
		}
	}
}

func TestECMAScriptsSpellings(t *testing.T) {
	for _, c := range []struct{ pattern, matched, unmatched string }{
		{`\u00e9\u{1F600}\ud83d\ude00`, "é😀😀", "é😀"},
		{`\s[\S]`, "\u00a0a", " \ufeff"},
		{`.`, "\t", "\r"},
		{`(?s).`, "\n", ""},
		{`(?i)a[b-c][^d]`, "ACe", "abD"},
		{`[cC]x|[cC]y`, "Cy", "CY"},
		{`(?s:.).\Q.[\E`, "\na.[", "\n\n.["},
		{`[^]|[]`, "\n", ""},
		{`[[a][\b]`, "[\b", "[b"},
		{`[[:digit:]x]`, "7", ":"},
		{`(?<name>\/\-\é\a)`, "/-éa", "/-é\a"},
		{`\p{Script=Greek}\P{L}`, "β1", "ββ"},
		{`(\p{Extended_Pictographic}|\p{Emoji_Component})+`, "👩\u200d🚀", "a"},
	} {
		flags := leadingFlags.FindString(c.pattern)
		source := flags + "^(" + c.pattern[len(flags):] + ")$"
		if p := parse(t, source); !p.Matches(c.matched, free) || p.Matches(c.unmatched, free) {
			t.Errorf("%s is misread", c.pattern)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`^(?!\.)[\w.\u00e9]{1,3}\b|\p{Greek}$`, "a.é")
	f.Fuzz(func(t *testing.T, source, text string) {
		type spent struct{}
		defer func() {
			if p := recover(); p != nil && p != (spent{}) {
				panic(p)
			}
		}()
		total := 0
		spend := func(work int) {
			total += work
			if total > 100_000 {
				panic(spent{})
			}
		}
		p, err := Parse(source, spend)
		if err != nil {
			return
		}
		text = strings.ToValidUTF8(text, "")
		has := false
		if rule := (Language{Match: []*Pattern{p}, MaxLength: grammar.Unbounded}).Rule(grammar.Characters, spend); rule != nil {
			g, _ := grammar.New(rule)
			has = g.Start().Completes([]byte(text))
		}
		if has != p.Matches(text, spend) {
			t.Errorf("%q has %q: %v", source, text, has)
		}
	})
}
