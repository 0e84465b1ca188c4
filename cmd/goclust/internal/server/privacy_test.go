package server

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"
)

func (s *running) cachedTokens(path, key, members string) int {
	s.t.Helper()
	status, _, text := s.do(path, `{"max_tokens": 1, `+members+`}`, "Authorization", "Bearer "+key)
	var answer struct{ Usage usage }
	if err := json.Unmarshal([]byte(text), &answer); err != nil || status != http.StatusOK {
		s.t.Fatalf("%s gives %d: %s", members, status, text)
	}
	return answer.Usage.Details.Cached
}

func TestPromptsAreSharedOnlyWithinOneUser(t *testing.T) {
	for path, prompt := range map[string]string{
		textPath: `"prompt": "My PIN is 4711"`,
		chatPath: `"messages": [{"role": "user", "content": "My PIN is 4711"}]`,
	} {
		for _, keyed := range []bool{false, true} {
			one, two := rand.Text(), rand.Text() // the model keeps what earlier keys have sent
			var config Config
			if keyed {
				config.Keys = []string{one, two}
			}
			s := run(t, config, tiny)
			users := [][2]string{
				{one, `"user": "ab"`}, {one, `"user": "a"`}, {two, `"user": "ab"`}, {one, `"user": null`}, {two, `"user": null`},
				{one, `"safety_identifier": "ab"`}, {one, `"cache_salt": "ab"`}, {one, `"user": "a", "cache_salt": "b"`},
				{one, `"user": 1, "cache_salt": 23`}, {one, `"user": 12, "cache_salt": 3`},
				{one, `"user": 9007199254740992`}, {one, `"user": 9007199254740993`},
			}
			var first []int
			for _, user := range users {
				first = append(first, s.cachedTokens(path, user[0], prompt+", "+user[1]))
			}
			for i, user := range users {
				again := s.cachedTokens(path, user[0], prompt+", "+user[1])
				if first[i] != 0 || again == 0 {
					t.Errorf("%s: %q finds %d tokens cached, and then %d", path, user, first[i], again)
				}
			}
		}
	}
}

func TestOnlyTheFirstKeySeesTheLoad(t *testing.T) {
	s := run(t, Config{Keys: []string{"operator", "guest"}}, tiny)
	for key, want := range map[string]int{"operator": http.StatusOK, "guest": http.StatusForbidden} {
		if status, _, text := s.do("/metrics", "", "Authorization", "Bearer "+key); status != want {
			t.Errorf("the %s gets %d: %s", key, status, text)
		}
		var view object
		_, _, text := s.do("/cluster", "", "Authorization", "Bearer "+key)
		check(t, json.Unmarshal([]byte(text), &view))
		bare := slices.Equal(slices.Sorted(maps.Keys(view)), []string{"has_chat_template", "model", "status"})
		if bare != (key == "guest") {
			t.Errorf("the %s is shown %s", key, text)
		}
	}
}
