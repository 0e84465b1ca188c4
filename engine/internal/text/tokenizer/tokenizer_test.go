package tokenizer

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/unicode/norm"
)

var both = Options{BOS: true, Special: true}

type encodeCase struct {
	text string
	opts Options
	want string // as pieces shows it
}

func checkEncode(t *testing.T, tok *Tokenizer, cases ...encodeCase) {
	t.Helper()
	for _, c := range cases {
		if got := pieces(tok, tok.Encode(c.text, c.opts)); got != c.want {
			t.Errorf("%q with %+v: got %q, want %q", c.text, c.opts, got, c.want)
		}
	}
}

func TestSentencePiece(t *testing.T) {
	for name, tok := range map[string]*Tokenizer{
		"gguf": mustOpen(t, writeGGUF(t, sentencePieceKeys())),
		"json": mustOpenFolder(t, object{"tokenizer": legacyFile()}),
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, tok,
				encodeCase{"", Options{}, ""},
				encodeCase{"", both, "#1"},
				encodeCase{"ab  ab", Options{}, " ab| | ab"},
				encodeCase{"ab▁ab", Options{}, " ab| ab"},
				encodeCase{"aaaaa", Options{}, " |aaaa|a"},
				encodeCase{"éè\xff", Options{}, " |é|\xc3|\xa8|\xff"},
				encodeCase{"<s>", Options{BOS: true}, "#1| |<s|>"},
				encodeCase{"<s><s>ab<s>", both, "#1| ab|#1"},
				encodeCase{"<s><s>", Options{Special: true}, "#1|#1"},
				encodeCase{"ab</s>ab<|im_end|>", both, "#1| ab|#2| ab|#275"},
				encodeCase{"<tool><tool>s<tool", Options{}, "<tool>|<tool>s| |<|t|o|o|l"},
			)
			ids := tok.Encode("ab", both)
			if whole, rest := tok.Decode(ids), tok.Decode(ids[1:]); whole != "ab" || rest != " ab" {
				t.Errorf("decoded %q with BOS and %q without", whole, rest)
			}
			if got := tok.Decode([]int32{-1, 0, 2, int32(tok.Size()), 1 << 30}); got != "" {
				t.Errorf("control tokens and ids out of range decoded to %q", got)
			}
		})
	}
}

func TestByteLevel(t *testing.T) {
	for name, tok := range map[string]*Tokenizer{
		"gguf": mustOpen(t, writeGGUF(t, byteLevelKeys())),
		"json": mustOpenFolder(t, object{"tokenizer": byteLevelFile()}),
	} {
		t.Run(name, func(t *testing.T) {
			checkEncode(t, tok,
				encodeCase{"ab   ab", both, "ab|  | ab"},
				encodeCase{"aab", both, "aa|b"}, // aab is a token, but only of a and ab
				encodeCase{"é\xff\x00", both, "\xc3|\xa9|\xff|\x00"},
				encodeCase{"a<|stop|>b", both, "a|#262|b"},
			)
		})
	}
}

func TestFamilies(t *testing.T) {
	const text = "It'S camelCase\u00a0x 12345 中文a!?\n\n  "
	want := map[string]string{
		"gpt-2":          "It|'|S| camelCase|\u00a0|x| 12345| 中文a|!?|\n\n  ",
		"smollm":         "It|'|S| camelCase|\u00a0|x| |1|2|3|4|5| 中文a|!?|\n\n  ",
		"llama-bpe":      "It|'S| camelCase|\u00a0x| |123|45| 中文a|!?\n\n|  ",
		"qwen2":          "It|'S| camelCase|\u00a0x| |1|2|3|4|5| 中文a|!?\n\n|  ",
		"tekken":         "It|'S| camel|Case|\u00a0x| |1|2|3|4|5| 中文a|!?\n\n|  ",
		"gpt-4o":         "It'S| camel|Case|\u00a0x| |123|45| 中文a|!?\n\n|  ",
		"deepseek-llm":   "It|'|S| camelCase|\u00a0x| |12345| |中文|a|!?|\n|\n|  ",
		"deepseek-coder": "It|'|S| camelCase|\u00a0x| |1|2|3|4|5| |中文|a|!?|\n|\n|  ",
		"deepseek-v3":    "It|'S| camelCase|\u00a0x| |123|45| |中文|a|!?\n\n|  ",
		"falcon":         "It|'|S| camelCase|\u00a0|x| |123|45| 中文a|!?|\n\n  ",
	}
	for name, want := range want {
		family, _ := findFamily(name)
		parts := []string{text}
		for _, split := range splitByPatterns(family.patterns) {
			var finer []string
			for _, part := range parts {
				split(part, func(s string) { finer = append(finer, s) })
			}
			parts = finer
		}
		if got := strings.Join(parts, "|"); got != want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

// slowMerge is byte-pair encoding by its definition.
func slowMerge(word string, pairs []string) string {
	parts := strings.Split(word, "")
	for {
		at, best := -1, len(pairs)
		for i := range len(parts) - 1 {
			if rank := slices.Index(pairs, parts[i]+" "+parts[i+1]); rank >= 0 && rank < best {
				at, best = i, rank
			}
		}
		if at < 0 {
			return strings.Join(parts, "|")
		}
		parts = slices.Replace(parts, at, at+2, parts[at]+parts[at+1])
	}
}

func TestMergeAgreesWithItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		tokens, pairs := []string{"a", "b"}, []string(nil)
		for range 25 {
			left, right := tokens[random.IntN(len(tokens))], tokens[random.IntN(min(len(tokens), 4))]
			tokens, pairs = append(tokens, left+right), append(pairs, left+" "+right)
		}
		random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		tok := mustOpen(t, writeGGUF(t, object{"model": "gpt2", "pre": "gpt-2", "tokens": tokens, "merges": pairs}))
		for range 30 {
			word := ""
			for range 1 + random.IntN(10) {
				word += tokens[random.IntN(len(tokens))]
			}
			checkEncode(t, tok, encodeCase{word, Options{}, slowMerge(word, pairs)})
		}
	}
}

// smallTokenizers has SentencePiece and each family of byte-level BPE.
func smallTokenizers(t testing.TB) map[string]*Tokenizer {
	all := map[string]*Tokenizer{"sentencepiece": mustOpen(t, writeGGUF(t, sentencePieceKeys()))}
	for _, family := range families {
		name := strings.Fields(family.names)[0]
		all[name] = mustOpen(t, writeGGUF(t, with(byteLevelKeys(), object{"pre": name})))
	}
	return all
}

func checkRoundTrip(t testing.TB, name string, tok *Tokenizer, text string) {
	t.Helper()
	want := text
	if name == "qwen35" {
		want = norm.NFC.String(text)
	}
	if !tok.vocab.byteLevel() {
		// SentencePiece cannot tell its mark from a space, and adds one after added tokens.
		want = strings.ReplaceAll(text, spaceMark, " ")
		if strings.Contains(text, "<tool>") {
			return
		}
	}
	if got := tok.Decode(tok.Encode(text, Options{BOS: true})); got != want {
		t.Errorf("%s: %.100q came back as %.100q", name, text, got)
	}
}

// Anything quadratic in the length of a run would not finish here.
func TestLongRuns(t *testing.T) {
	for name, tok := range smallTokenizers(t) {
		size := 1 << 16
		if name == "sentencepiece" || name == "llama-bpe" {
			size = 1 << 18
		}
		checkRoundTrip(t, name, tok, strings.Repeat("a", size))
		checkRoundTrip(t, name, tok, strings.Repeat(" ", size)+"7")
		checkRoundTrip(t, name, tok, strings.Repeat("A", 1<<16)+strings.Repeat("<", 1<<16))
	}
}

func TestManyWordsTakeLittleMemory(t *testing.T) {
	tok := mustOpen(t, writeGGUF(t, with(byteLevelKeys(), object{"pre": "qwen2"})))
	digits := strings.Repeat("1", 1<<16)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ids := tok.Encode(digits, Options{})
	runtime.ReadMemStats(&after)
	if each := int(after.TotalAlloc-before.TotalAlloc) / len(digits); len(ids) != len(digits) || each > 40 {
		t.Errorf("got %d tokens, for %d bytes each", len(ids), each)
	}
}

func TestWordOverTheLimit(t *testing.T) {
	tok := mustOpen(t, writeGGUF(t, sentencePieceKeys()))
	checkRoundTrip(t, "cut inside a character", tok, strings.Repeat("🦙", maxWordBytes/4+1))
}

func TestConcurrentRoundTrips(t *testing.T) {
	texts := variedTexts(1, 100)
	var group sync.WaitGroup
	for name, tok := range smallTokenizers(t) {
		for range 3 {
			group.Go(func() {
				for _, text := range texts {
					checkRoundTrip(t, name, tok, text[len(text)/2:]+text) // often cut inside a character
				}
			})
		}
	}
	group.Wait()
}

func FuzzRoundTrip(f *testing.F) {
	all := smallTokenizers(f)
	for _, text := range append(variedTexts(2, 10), "\xff\xfe a\xc3", "\xed\xa0\x80é\xf0\x9f 1") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, tok := range all {
			checkRoundTrip(t, name, tok, text)
			checkInRange(t, tok, tok.Encode(text, both))
		}
	})
}

func checkInRange(t *testing.T, tok *Tokenizer, ids []int32) {
	t.Helper()
	for _, id := range ids {
		if id < 0 || int(id) >= tok.Size() {
			t.Fatalf("id %d is outside a vocabulary of %d", id, tok.Size())
		}
	}
}
