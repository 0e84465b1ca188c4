package main

import "testing"

// Repacking helps ik_llama.cpp decode, and slows its prompts.
func TestAPeerGetsItsBestSettingsForEachCase(t *testing.T) {
	t.Setenv("LLAMA_BENCH", "")
	t.Setenv("IK_BENCH", "sh testdata/peer.sh")
	for c, want := range map[trial]float64{{prompt: 256}: 25, {decode: 16}: 8} {
		peer := engines("goclust", 2)[1]
		for round := range 2 {
			if got, err := peer.measureBest(t.Context(), c, "testdata/peer.sh"); got.value != want || err != nil {
				t.Errorf("%v, round %d: got %v and %v, want %v", c, round, got.value, err, want)
			}
		}
	}
}
