package server

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Scripts and dashboards rely on these names, so each may only be joined by others.
func TestNamesOfFieldsAndMetrics(t *testing.T) {
	s := run(t, Config{}, tiny)
	want := func(what string, got []string, names string) {
		t.Helper()
		slices.Sort(got)
		if !slices.Equal(got, strings.Fields(names)) {
			t.Errorf("%s has %v, want %s", what, got, names)
		}
	}
	keys := func(value any) []string {
		members, _ := value.(object)
		return slices.Collect(maps.Keys(members))
	}
	get := func(path string) (body object) {
		_, _, text := s.do(path, "")
		check(t, json.Unmarshal([]byte(text), &body))
		return body
	}
	want("/health", keys(get("/health")), "status")
	cluster := get("/cluster")
	want("/cluster", keys(cluster), "answers_running answers_waiting generated_tokens has_chat_template kv_cache_tokens model ranks split status uptime_seconds")
	want("its cache", keys(cluster["kv_cache_tokens"]), "kept open")
	want("its rank", keys(cluster["ranks"].([]any)[0]), "compute_seconds experts first_layer heads host layers link rank resident_bytes wait_seconds weight_bytes")

	var families []string
	_, _, metrics := s.do("/metrics", "")
	for _, found := range regexp.MustCompile(`# TYPE goclust_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		families = append(families, found[1])
	}
	want("/metrics", families, `answers_running answers_waiting cached_prompt_tokens_total first_token_seconds generated_tokens_total goroutines
		kv_cache_tokens prompt_tokens_total rank_compute_seconds_total rank_resident_bytes rank_wait_seconds_total rank_weight_bytes
		requests_total sequences steps_total`)
}
