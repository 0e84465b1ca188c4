package server

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/status"
)

func twoHosts() status.Cluster {
	now := time.Now()
	return status.Cluster{
		Hosts: []status.Host{
			{Name: "node1", State: status.Working, Since: now, Ranks: []int{0}},
			{Name: "node2", State: status.Lost, Since: now, Ranks: []int{}, Why: "it is off", RetryAt: now, Losses: 2, Returns: 1},
		},
		Events: []status.Event{{At: now, Host: "node2", Text: "it is off"}},
	}
}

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
	want("/health", keys(get("/health")), "hosts status")
	want("its hosts", keys(get("/health")["hosts"]), "idle leaving loading lost returning silent working")
	cluster := get("/cluster")
	want("/cluster", keys(cluster), "answers_running answers_waiting events generated_tokens has_chat_template hosts kv_cache_tokens model ranks slowest split status uptime_seconds")
	want("its host", keys(cluster["hosts"].([]any)[1]), "host losses ranks retry_at returns since state why")
	want("its event", keys(cluster["events"].([]any)[0]), "at host text")
	want("its cache", keys(cluster["kv_cache_tokens"]), "kept open")
	want("its rank", keys(cluster["ranks"].([]any)[0]), "compute_seconds experts first_layer heads host layers link paused_seconds rank resident_bytes wait_seconds weight_bytes")

	var families []string
	_, _, metrics := s.do("/metrics", "")
	for _, found := range regexp.MustCompile(`# TYPE goclust_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		families = append(families, found[1])
	}
	want("/metrics", families, `accepted_tokens_total answers_running answers_waiting cached_prompt_tokens_total encoded_tokens_total first_token_seconds generated_tokens_total goroutines guessed_tokens_total
		host_losses_total host_returns_total host_slowest host_state kv_cache_tokens prompt_tokens_total rank_compute_seconds_total rank_resident_bytes rank_wait_seconds_total rank_weight_bytes
		requests_total sequences steps_total`)
}

func TestHostsAreShownBeforeTheModelHasRoom(t *testing.T) {
	var fits atomic.Bool
	load := func(context.Context, func() bool) (Model, *engine.Template, error) {
		if !fits.Load() {
			return nil, nil, engine.ErrNoRoom
		}
		return tiny, nil, nil
	}
	s := run(t, Config{Models: []Source{{Names: []string{tinyName}, Load: load}}}, nil)
	want := func(code int, state string) {
		t.Helper()
		wantMembers(t, s.documents("/cluster", "")[0], map[string]string{"status": state, "hosts.1.state": "lost", "hosts.1.why": "it is off"})
		for _, asked := range [][2]string{{"/health", ""}, {textPath, `{"prompt": "a", "max_tokens": 1}`}} {
			got, header, text := s.do(asked[0], asked[1])
			if got != code || code != http.StatusOK && (header.Get("Retry-After") == "" || !strings.Contains(text, `"code":"`+state)) {
				t.Errorf("%s gives %d, with %v: %s", asked[0], got, header, text)
			}
		}
		if _, _, text := s.do("/health", ""); strings.Contains(text, "node") || !strings.Contains(text, `"lost":1`) {
			t.Errorf("/health gives %s", text)
		}
		_, _, metrics := s.do("/metrics", "")
		for _, line := range []string{`state{host="node2",state="lost"} 1`, `state{host="node2",state="working"} 0`, `losses_total{host="node2"} 2`} {
			if !strings.Contains(metrics, "\ngoclust_host_"+line+"\n") {
				t.Errorf("no %s in %s", line, metrics)
			}
		}
	}
	want(http.StatusServiceUnavailable, "model_loading")
	if err := s.Preload(); !errors.Is(err, engine.ErrNoRoom) {
		t.Fatalf("got %v", err)
	}
	want(http.StatusServiceUnavailable, "model_does_not_fit")
	fits.Store(true)
	check(t, s.Preload())
	want(http.StatusOK, "ok")
}

func TestAServerFailsOnlyOnceNoModelFits(t *testing.T) {
	var arrived atomic.Pointer[time.Time]
	arrived.Store(new(time.Time))
	g := &cramped{}
	s := run(t, Config{Models: []Source{g.source("a"), g.source("b")}, Arrived: func() time.Time { return *arrived.Load() }}, nil)
	for _, name := range []string{"a", "b"} {
		s.documents("/health", "")
		s.refuses(textPath, asking(name), http.StatusServiceUnavailable, "model_does_not_fit")
	}
	s.refuses("/health", "", http.StatusServiceUnavailable, "model_does_not_fit")
	if got := s.Failures(); len(got) != 2 {
		t.Errorf("got %v", got)
	}
	arrived.Store(new(time.Now()))
	if got := s.Failures(); got != nil {
		t.Errorf("once a rank has come, got %v", got)
	}
}

// A frozen model's ranks never answer.
type frozen struct{ Model }

func (frozen) Stats(ctx context.Context) engine.Stats {
	<-ctx.Done()
	return engine.Stats{}
}

func TestReadersDoNotWaitForAFrozenRank(t *testing.T) {
	s := run(t, Config{}, frozen{tiny})
	for _, path := range []string{"/health", "/cluster", "/metrics"} {
		if code, _, text := s.do(path, ""); code != http.StatusOK {
			t.Errorf("%s gives %d: %s", path, code, text)
		}
	}
}
