package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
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

// readings asks all models at once, since each may keep us for a quarter of a second.
func (s *Server) readings(ctx context.Context) []reading {
	models := s.catalog.loaded()
	readings := make([]reading, len(models))
	var asking sync.WaitGroup
	for i, m := range models {
		asking.Go(func() { readings[i] = reading{m, m.Stats(ctx)} })
	}
	asking.Wait()
	return readings
}

// health needs no key, so it names no host. A recovery is healthy: requests wait
// for it, and a restart would lose them.
func (s *Server) health(r *request) error {
	if err := s.catalog.checkReady(); err != nil {
		return err
	}
	var worst engine.Stats
	for _, m := range s.readings(r.http.Context()) {
		worst.Recovering = worst.Recovering || m.Recovering
		if !s.catalog.several() || !errors.Is(m.Err, engine.ErrNoRoom) { // one of several may take another's place
			worst.Err = cmp.Or(worst.Err, m.Err)
		}
	}
	if worst.Err != nil {
		return dialect.Unavailable(condition(worst), "the model can no longer run; the server's log says why")
	}
	return s.reply(r.w, http.StatusOK, dialect.Object{"status": condition(worst)})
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
}

func ranksOf(placement engine.Placement, stats engine.Stats) (ranks []rank) {
	for i, share := range placement.Shares {
		r := rank{
			Rank: share.Member.Rank, Host: share.Member.Host, Link: share.Link, WeightBytes: share.WeightBytes,
			FirstLayer: share.FirstLayer, Layers: share.Layers, Heads: share.Heads, Experts: share.Experts,
		}
		if len(stats.Ranks) == len(placement.Shares) { // or they are of the ranks before a loss
			did := stats.Ranks[i]
			r.ResidentBytes, r.ComputeSeconds, r.WaitSeconds = did.ResidentBytes, did.Compute.Seconds(), did.Wait.Seconds()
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
	if err = cmp.Or(s.catalog.checkReady(), err); err != nil {
		return err
	}
	loaded := s.catalog.loaded()
	if name == "" && len(loaded) > 0 && r.seesLoad() {
		e = loaded[0].entry
	}
	facts := s.catalog.facts(r.http.Context(), e)
	view := dialect.Object{"model": e.Names[0], "has_chat_template": facts.Template != "" || !facts.Known, "status": "not_loaded"}
	if i := slices.IndexFunc(loaded, func(m *instance) bool { return m.entry == e }); i >= 0 {
		stats := loaded[i].Stats(r.http.Context())
		view["status"] = condition(stats)
		if stats.Err != nil {
			view["error"] = stats.Err.Error()
		}
		if r.seesLoad() {
			maps.Copy(view, s.load(loaded[i].Placement(), stats))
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
