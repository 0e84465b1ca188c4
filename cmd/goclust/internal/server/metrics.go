package server

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/status"
)

// firstTokenBounds are the histogram's, in seconds.
var firstTokenBounds = [...]float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, math.Inf(1)}

type totals struct {
	requests                  map[int]int // by status
	prompt, reused, generated int64
	encoded                   int64
	firstTokens               [len(firstTokenBounds)]int64
	firstTokenSeconds         float64
}

// counts are the totals so far.
type counts struct {
	mu  sync.Mutex
	sum totals
}

func (c *counts) countRequest(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sum.requests == nil {
		c.sum.requests = map[int]int{}
	}
	c.sum.requests[status]++
}

func (c *counts) countStart(promptTokens int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sum.prompt += int64(promptTokens)
	c.sum.firstTokenSeconds += took.Seconds()
	for i, bound := range firstTokenBounds {
		if took.Seconds() <= bound {
			c.sum.firstTokens[i]++
		}
	}
}

func (c *counts) countToken(reused int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sum.generated++
	c.sum.reused += int64(reused)
}

func (c *counts) countEncoded(tokens int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sum.encoded += int64(tokens)
}

func (c *counts) totals() totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.sum
	t.requests = maps.Clone(t.requests)
	return t
}

// An exposition is metrics in Prometheus's text format.
type exposition struct {
	bytes.Buffer
	name string
}

func (e *exposition) family(name, kind, help string) *exposition {
	e.name = "goclust_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
	return e
}

// sample takes what follows the family's name: a suffix, labels, both or neither.
func (e *exposition) sample(rest string, value any) { fmt.Fprintf(e, "%s%s %v\n", e.name, rest, value) }

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(text string) string { return labelEscapes.Replace(strings.ToValidUTF8(text, "?")) }

func (s *Server) metrics(r *request) error {
	if !r.seesLoad() {
		return dialect.Refusal(http.StatusForbidden, "first_key_only", "the metrics tell of all clients' requests; use the server's first API key")
	}
	var e exposition
	t := s.counts.totals()
	e.family("requests_total", "counter", "Requests for completions, embeddings and rankings, by status; 499 is a client that left.")
	for _, status := range slices.Sorted(maps.Keys(t.requests)) {
		e.sample(fmt.Sprintf(`{status="%d"}`, status), t.requests[status])
	}
	running, waiting := s.queue.load()
	e.family("answers_running", "gauge", "Answers that are being generated.").sample("", running)
	e.family("answers_waiting", "gauge", "Other places taken in the queue.").sample("", waiting)
	e.family("prompt_tokens_total", "counter", "Tokens of prompts.").sample("", t.prompt)
	e.family("cached_prompt_tokens_total", "counter", "Tokens of prompts that were in the KV cache.").sample("", t.reused)
	e.family("generated_tokens_total", "counter", "Tokens of answers.").sample("", t.generated)
	e.family("encoded_tokens_total", "counter", "Tokens that were embedded or reranked.").sample("", t.encoded)
	e.family("first_token_seconds", "histogram", "Time to a request's first token, with its wait in the queue.")
	for i, bound := range firstTokenBounds {
		e.sample(fmt.Sprintf(`_bucket{le="%v"}`, bound), t.firstTokens[i])
	}
	e.sample("_sum", t.firstTokenSeconds)
	e.sample("_count", t.firstTokens[len(t.firstTokens)-1])
	e.family("goroutines", "gauge", "Goroutines of rank 0.").sample("", runtime.NumGoroutine())
	readings := s.readings(r.http.Context())
	if len(readings) > 0 {
		e.models(readings)
	}
	e.hosts(s.config.Cluster().Hosts, readings)
	r.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	return s.send(r.w, e.Bytes())
}

// models writes the sums over those that are loaded.
func (e *exposition) models(readings []reading) {
	var sum engine.Stats
	var ranks []rank
	for _, m := range readings {
		sum.Steps += m.Steps
		sum.Guessed += m.Guessed
		sum.Accepted += m.Accepted
		sum.Sequences += m.Sequences
		sum.OpenTokens += m.OpenTokens
		sum.KeptTokens += m.KeptTokens
		for _, r := range ranksOf(m.Placement(), m.Stats) {
			i := slices.IndexFunc(ranks, func(other rank) bool { return other.Rank == r.Rank })
			if i < 0 {
				ranks = append(ranks, r)
				continue
			}
			ranks[i].ComputeSeconds += r.ComputeSeconds
			ranks[i].WaitSeconds += r.WaitSeconds
			ranks[i].WeightBytes += r.WeightBytes
			ranks[i].ResidentBytes = max(ranks[i].ResidentBytes, r.ResidentBytes) // each has seen the whole process
		}
	}
	e.family("steps_total", "counter", "Forward passes.").sample("", sum.Steps)
	e.family("guessed_tokens_total", "counter", "Tokens that speculation has guessed.").sample("", sum.Guessed)
	e.family("accepted_tokens_total", "counter", "Guessed tokens that were right.").sample("", sum.Accepted)
	e.family("sequences", "gauge", "Sequences in the engine.").sample("", sum.Sequences)
	e.family("kv_cache_tokens", "gauge", "Tokens in the KV cache: of open answers, and kept for reuse.")
	e.sample(`{use="open"}`, sum.OpenTokens)
	e.sample(`{use="kept"}`, sum.KeptTokens)
	e.ranks(ranks)
}

func (e *exposition) ranks(ranks []rank) {
	each := func(name, kind, help string, value func(rank) any) {
		e.family(name, kind, help)
		for _, r := range ranks {
			e.sample(fmt.Sprintf(`{rank="%d",host="%s"}`, r.Rank, label(r.Host)), value(r))
		}
	}
	each("rank_compute_seconds_total", "counter", "Time that a rank has computed.", func(r rank) any { return r.ComputeSeconds })
	each("rank_wait_seconds_total", "counter", "Time that a rank has waited for others, within steps.", func(r rank) any { return r.WaitSeconds })
	each("rank_weight_bytes", "gauge", "A rank's share of the weights.", func(r rank) any { return r.WeightBytes })
	each("rank_resident_bytes", "gauge", "A rank's resident memory.", func(r rank) any { return r.ResidentBytes })
}

// hosts writes series that outlast ranks, whose numbers are new each time that they return.
func (e *exposition) hosts(hosts []status.Host, readings []reading) {
	e.family("host_state", "gauge", "1 for the state that a host is in, and 0 for the others.")
	for _, h := range hosts {
		for _, state := range status.States {
			e.sample(fmt.Sprintf(`{host="%s",state="%s"}`, label(h.Name), state), oneIf(h.State == state))
		}
	}
	slow := map[string]bool{}
	for _, m := range readings {
		if member, found := m.recent().slowest(); found {
			slow[member.Host] = true
		}
	}
	each := func(name, kind, help string, value func(status.Host) int) {
		e.family(name, kind, help)
		for _, h := range hosts {
			e.sample(fmt.Sprintf(`{host="%s"}`, label(h.Name)), value(h))
		}
	}
	each("host_slowest", "gauge", "1 if the other ranks of a model wait for one on this host.", func(h status.Host) int { return oneIf(slow[h.Name]) })
	each("host_losses_total", "counter", "Ranks that a host has lost.", func(h status.Host) int { return h.Losses })
	each("host_returns_total", "counter", "Ranks that have come back to it.", func(h status.Host) int { return h.Returns })
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
