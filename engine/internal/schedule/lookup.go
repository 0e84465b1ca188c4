package schedule

// A lookup matches from so many of the last tokens down to so few.
const longestMatch, shortestMatch = 16, 2

// Lookup guesses what followed the end of a text when that last occurred in it. It is
// the more confident the longer the match.
func Lookup(text []int32) (Guess, bool) {
	longest, at := shortestMatch-1, 0
	for end := len(text) - 1; end > 0 && longest < longestMatch; end-- {
		same := 0
		for same < min(end, longestMatch) && text[end-1-same] == text[len(text)-1-same] {
			same++
		}
		if same > longest {
			longest, at = same, end
		}
	}
	return Guess{text[at], 1 - 1/float32(longest)}, at > 0 && text[at] >= 0 // and not part of an image
}
