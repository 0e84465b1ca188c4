package server

import (
	"errors"
	"maps"
	"net/http"
	"time"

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

// health needs no key, so it names no host. A recovery is healthy: requests wait
// for it, and a restart would lose them.
func (s *Server) health(w http.ResponseWriter, r *http.Request) error {
	m, err := s.model()
	if err != nil {
		return err
	}
	stats := m.Stats(r.Context())
	if stats.Err != nil {
		return unavailable(condition(stats), "the model can no longer run; the server's log says why")
	}
	return s.reply(w, http.StatusOK, object{"status": condition(stats)})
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

// cluster is what the page shows. The page makes rates from the totals.
func (s *Server) cluster(w http.ResponseWriter, r *http.Request) error {
	m, err := s.model()
	if err != nil {
		return err
	}
	stats := m.Stats(r.Context())
	view := object{"model": s.config.Name, "has_chat_template": m.template != nil, "status": condition(stats)}
	if stats.Err != nil {
		view["error"] = stats.Err.Error()
	}
	if s.seesLoad(r) {
		placement := m.Placement()
		running, waiting := s.queue.load()
		maps.Copy(view, object{
			"split": placement.Split, "ranks": ranksOf(placement, stats),
			"answers_running": running, "answers_waiting": waiting, "kv_cache_tokens": object{"open": stats.OpenTokens, "kept": stats.KeptTokens},
			"generated_tokens": s.counts.totals().generated, "uptime_seconds": time.Since(s.started).Seconds(),
		})
	}
	return s.reply(w, http.StatusOK, view)
}
