package schedule

import "testing"

func TestLookUp(t *testing.T) {
	for text, want := range map[string]string{"abcdab": "cda", "xabyzabwxab": "yza", "abc": "", "abca": "", "aaa": "a", "a": ""} {
		if got := string(lookUp([]rune(text), 3)); got != want {
			t.Errorf("%q goes on with %q, want %q", text, got, want)
		}
	}
}
