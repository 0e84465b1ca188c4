package agree

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestRanksTravelAsRuns(t *testing.T) {
	ranks := Ranks{0, 1, 2, 3, 9, 5, 6, 0, 1}
	text, err := json.Marshal(ranks)
	if err != nil || string(text) != "[0,-3,9,5,-6,0,-1]" {
		t.Fatalf("got %s, %v", text, err)
	}
}

func FuzzRanks(f *testing.F) {
	for _, seed := range []string{"[0,-3,9,5,-6,0,-1]", "null", "[-1]", "[3,-3]", "[0,-1,-2]", "[0,-9223372036854775808]", "[1,-9223372036854775807]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var ranks, again Ranks
		if json.Unmarshal(text, &ranks) != nil {
			return
		}
		text, err := json.Marshal(ranks)
		if err != nil || json.Unmarshal(text, &again) != nil || !slices.Equal(ranks, again) || len(ranks) > 0 && slices.Min(ranks) < 0 {
			t.Errorf("%v came back as %v, %v", ranks, again, err)
		}
	})
}
