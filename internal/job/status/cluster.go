package status

import (
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
)

// A Cluster is what the leader of a job knows of its hosts.
type Cluster struct {
	Hosts  []Host  `json:"hosts,omitempty"`
	Events []Event `json:"events,omitempty"` // oldest first
}

// Shift puts all its times on a clock that is so far ahead.
func (c *Cluster) Shift(ahead time.Duration) {
	for i := range c.Hosts {
		h := &c.Hosts[i]
		h.Since = h.Since.Add(ahead)
		if !h.RetryAt.IsZero() {
			h.RetryAt = h.RetryAt.Add(ahead)
		}
	}
	for i := range c.Events {
		c.Events[i].At = c.Events[i].At.Add(ahead)
	}
}

// State is what a host is doing.
type State string

// The states of a host.
const (
	Working   State = "working"
	Loading   State = "loading"
	Idle      State = "idle"
	Silent    State = "silent"
	Lost      State = "lost"
	Returning State = "returning"
	Leaving   State = "leaving"
)

// States lists them all.
var States = []State{Working, Loading, Idle, Silent, Lost, Returning, Leaving}

// A Host is one that is in a job, or should be.
type Host struct {
	Name    string    `json:"host"`
	State   State     `json:"state"`
	Since   time.Time `json:"since"`
	Why     string    `json:"why"`
	Ranks   []int     `json:"ranks"`             // that are in the job now
	RetryAt time.Time `json:"retry_at,omitzero"` // the launcher's next try
	// Losses counts its ranks that were lost, and Returns those that took their places.
	Losses  int `json:"losses"`
	Returns int `json:"returns"`
}

// An Event is something that has happened to a host, or with none to the job.
type Event struct {
	At   time.Time `json:"at"`
	Host string    `json:"host"`
	Text string    `json:"text"`
}

var published atomic.Pointer[func() account]

// Publish makes this process tell of its job's hosts in every survey, so that any rank
// can answer for them. The function must not block.
func Publish(cluster func() Cluster) (withdraw func()) {
	started := time.Now()
	published.Store(new(func() account { return account{cluster(), started, time.Now()} }))
	return func() { published.Store(nil) }
}

// An account is a Cluster on its way to a host whose clock may differ.
type account struct {
	Cluster
	Started time.Time // of the job, to which the rank that answers may have come later
	Now     time.Time
}

// Account returns what this process has published, or nil, for its [stall.Snapshot].
func Account() json.RawMessage {
	tell := published.Load()
	if tell == nil {
		return nil
	}
	data, _ := json.Marshal((*tell)()) // fails only for a year beyond 9999
	return data
}

// accountIn returns the account that a survey has brought, if any, by the clock that reads now.
func accountIn(survey []stall.Rank, now time.Time) account {
	var told account
	i := slices.IndexFunc(survey, func(r stall.Rank) bool { return r.Snapshot != nil && r.Snapshot.Account != nil })
	if i < 0 || json.Unmarshal(survey[i].Snapshot.Account, &told) != nil {
		return account{}
	}
	shift := now.Sub(told.Now)
	told.Shift(shift)
	told.Started = told.Started.Add(shift)
	return told
}

// SetCluster adds the hosts to a job that has its Report. Whoever told of them goes by
// heartbeats, and so learns of a silence later than a survey does.
func (j *Job) SetCluster(c Cluster) {
	j.Cluster = c
	unheard := func(rank int) bool {
		return slices.ContainsFunc(j.Findings, func(f stall.Finding) bool { return f.State == stall.Silent && slices.Contains(f.Ranks, rank) })
	}
	for i := range c.Hosts {
		if h := &c.Hosts[i]; h.State != Silent && slices.ContainsFunc(h.Ranks, unheard) {
			h.State, h.Since, h.Why = Silent, j.Time, "it did not answer just now"
		}
	}
}
