package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A splitter cuts text into parts that no merge may cross, and emits them all
// in order.
type splitter func(text string, emit func(part string))

// splitByPatterns returns a splitter for each of the known patterns given.
func splitByPatterns(patterns []string) []splitter {
	splitters := make([]splitter, len(patterns))
	for i, pattern := range patterns {
		splitters[i] = splitByRegexp(pattern)
	}
	return splitters
}

// splitByRegexp makes a part of each match and of each stretch between two.
func splitByRegexp(pattern string) splitter {
	if pattern == trailingSpace {
		pattern = `(?<!\s)` + pattern // the same matches, without a new try at every space of a run
	}
	pattern = strings.ReplaceAll(pattern, butHan, `-[\p{Han}]`) // as this dialect subtracts
	// Not RE2 mode, in which \s would miss the no-break space.
	re := regexp2.MustCompile(pattern, regexp2.OptionMaxBacktrackingStackSize(-1))
	return func(text string, emit func(string)) {
		done, doneRunes := 0, 0
		emitUpTo := func(runes int) {
			start := done
			for ; doneRunes < runes; doneRunes++ {
				_, size := utf8.DecodeRuneInString(text[done:])
				done += size
			}
			if start < done {
				emit(text[start:done])
			}
		}
		// A list of the matches would take hundreds of times the text's size. The
		// search fails only at a limit of time or stack, and it has neither.
		_ = re.FindRunesMatches([]rune(text), 0, func(match regexp2.MatchView) bool {
			start, length, _ := match.GroupRange(0)
			emitUpTo(start)
			emitUpTo(start + length)
			return true
		})
		if done < len(text) {
			emit(text[done:])
		}
	}
}

// splitAtSpaces cuts before each space, or with keepRuns before each run of them.
func splitAtSpaces(keepRuns bool) splitter {
	return func(text string, emit func(string)) {
		start := 0
		for i := 1; i < len(text); i++ {
			if text[i] == ' ' && (!keepRuns || text[i-1] != ' ') {
				emit(text[start:i])
				start = i
			}
		}
		emit(text[start:])
	}
}

// splitWhereSafe is for SentencePiece, which merges over the whole text. Where
// no token spans two words, a word at a time gives the same ids sooner.
func splitWhereSafe(v *vocab) []splitter {
	if v.spansWords() {
		return nil
	}
	return []splitter{splitAtSpaces(true)}
}
