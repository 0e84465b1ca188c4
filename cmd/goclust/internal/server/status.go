package server

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/status"
)

func condition(stats engine.Stats) string {
	switch {
	case errors.Is(stats.Err, engine.ErrNoRoom):
		return "model_does_not_fit"
	case stats.Err != nil:
		return "model_failed"
	case stats.Recovering:
		return "recovering"
	}
	return "ok"
}

// A reading is what one loaded model is doing.
type reading struct {
	*instance
	engine.Stats
}

// promptness is how long a reader waits for fresh figures. Ranks that take longer, in a long
// step or frozen, are shown with their last ones.
const promptness = 20 * time.Millisecond

func (m *instance) read(ctx context.Context) reading {
	ctx, cancel := context.WithTimeout(ctx, promptness)
	defer cancel()
	return reading{m, m.Stats(ctx)}
}

func (s *Server) readings(ctx context.Context) []reading {
	models := s.catalog.loaded()
	readings := make([]reading, len(models))
	var asking sync.WaitGroup
	for i, m := range models {
		asking.Go(func() { readings[i] = m.read(ctx) })
	}
	asking.Wait()
	return readings
}

// Failures says why each model cannot answer, or returns nil if any of them may. It asks no other rank.
func (s *Server) Failures() []engine.Stats {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return s.failures(s.readings(ended))
}

func (s *Server) failures(readings []reading) (failures []engine.Stats) {
	for _, e := range s.catalog.entries {
		stats := engine.Stats{Err: s.catalog.lackOf(e, s.config.Arrived())}
		if i := slices.IndexFunc(readings, func(m reading) bool { return m.entry == e }); i >= 0 {
			stats = readings[i].Stats
			if s.catalog.several() && errors.Is(stats.Err, engine.ErrNoRoom) {
				return nil // it may take another's place
			}
		}
		if stats.Err == nil {
			return nil
		}
		failures = append(failures, stats)
	}
	return failures
}

// health needs no key, so it names no host. A recovery is healthy: requests wait
// for it, and a restart would lose them.
func (s *Server) health(r *request) error {
	readings := s.readings(r.http.Context())
	state, message := "ok", ""
	switch failures := s.failures(readings); {
	case failures != nil:
		state, message = condition(failures[0]), "the model cannot run; the server's log says why"
	case s.catalog.checkReady() != nil:
		state, message = errStillLoading.Code, errStillLoading.Message
	case slices.ContainsFunc(readings, func(m reading) bool { return m.Recovering }):
		state = "recovering"
	}
	view := dialect.Object{"status": state, "hosts": countStates(s.config.Cluster().Hosts)}
	if message == "" {
		return s.reply(r.w, http.StatusOK, view)
	}
	maps.Copy(view, dialect.UsualRefusal(dialect.Unavailable(state, message)))
	r.w.Header().Set("Retry-After", retryAfter)
	return s.reply(r.w, http.StatusServiceUnavailable, view)
}

func countStates(hosts []status.Host) map[status.State]int {
	counts := map[status.State]int{}
	for _, state := range status.States {
		counts[state] = 0
	}
	for _, h := range hosts {
		counts[h.State]++
	}
	return counts
}

// A rank is one row of the cluster's view.
type rank struct {
	Rank           int     `json:"rank"`
	Host           string  `json:"host"`
	Link           string  `json:"link"`
	FirstLayer     int     `json:"first_layer"`
	Layers         int     `json:"layers"` // 0 if it is idle
	Heads          int     `json:"heads"`
	Experts        int     `json:"experts"`
	WeightBytes    int64   `json:"weight_bytes"`
	ResidentBytes  int64   `json:"resident_bytes"`
	ComputeSeconds float64 `json:"compute_seconds"`
	WaitSeconds    float64 `json:"wait_seconds"`
	PausedSeconds  float64 `json:"paused_seconds"`
}

func ranksOf(placement engine.Placement, stats engine.Stats) (ranks []rank) {
	for _, share := range placement.Shares {
		r := rank{
			Rank: share.Member.Rank, Host: share.Member.Host, Link: share.Link, WeightBytes: share.WeightBytes,
			FirstLayer: share.FirstLayer, Layers: share.Layers, Heads: share.Heads, Experts: share.Experts,
		}
		if i := slices.IndexFunc(stats.Ranks, func(did engine.RankStats) bool { return did.Member.Rank == r.Rank }); i >= 0 {
			did := stats.Ranks[i]
			r.ResidentBytes = did.ResidentBytes
			r.ComputeSeconds, r.WaitSeconds, r.PausedSeconds = did.Compute.Seconds(), did.Wait.Seconds(), did.Paused.Seconds()
		}
		ranks = append(ranks, r)
	}
	return ranks
}

// cluster is what the page shows, of the model that is named or else was used last.
// The page makes rates from the totals.
func (s *Server) cluster(r *request) error {
	name := r.http.URL.Query().Get("model")
	e, err := s.catalog.named(name)
	if err != nil {
		return err
	}
	loaded := s.catalog.loaded()
	if name == "" && len(loaded) > 0 && r.seesLoad() {
		e = loaded[0].entry
	}
	facts := s.catalog.facts(r.http.Context(), e)
	view := dialect.Object{"model": e.Names[0], "has_chat_template": facts.Template != "" || !facts.Known}
	i := slices.IndexFunc(loaded, func(m *instance) bool { return m.entry == e })
	stats := engine.Stats{Err: s.catalog.lackOf(e, s.config.Arrived())}
	if i >= 0 {
		stats = loaded[i].read(r.http.Context()).Stats
	}
	view["status"] = condition(stats)
	switch {
	case stats.Err != nil:
		view["error"] = stats.Err.Error()
	case i < 0 && s.catalog.several():
		view["status"] = "not_loaded"
	case i < 0:
		view["status"] = errStillLoading.Code
	}
	if !r.seesLoad() {
		return s.reply(r.w, http.StatusOK, view)
	}
	cluster := s.config.Cluster()
	view["hosts"], view["events"], view["slowest"] = append([]status.Host{}, cluster.Hosts...), append([]status.Event{}, cluster.Events...), nil
	if i >= 0 {
		maps.Copy(view, s.load(loaded[i].Placement(), stats))
		if member, found := loaded[i].recent().slowest(); found {
			view["slowest"] = member.Rank
		}
	}
	return s.reply(r.w, http.StatusOK, view)
}

func (s *Server) load(placement engine.Placement, stats engine.Stats) dialect.Object {
	running, waiting := s.queue.load()
	return dialect.Object{
		"split": placement.Split, "ranks": ranksOf(placement, stats),
		"answers_running": running, "answers_waiting": waiting, "kv_cache_tokens": dialect.Object{"open": stats.OpenTokens, "kept": stats.KeptTokens},
		"generated_tokens": s.counts.totals().generated, "uptime_seconds": time.Since(s.catalog.since).Seconds(),
	}
}
