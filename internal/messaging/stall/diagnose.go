package stall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Report is the state of a job, for people and for scripts.
type Report struct {
	// Verdict is the most telling fact, in one line.
	Verdict string `json:"verdict"`
	// Deadlock lists ranks that each wait for the next, and the last for the first.
	Deadlock []int `json:"deadlock,omitempty"`
	// Findings cover every rank. Ranks that do the same share one.
	Findings []Finding `json:"findings"`
}

// State is what a rank is doing.
type State string

// The states, in the order of a Report.
const (
	Waiting State = "waiting"
	Silent  State = "silent"  // it did not answer
	Unknown State = "unknown" // it could not be asked
	Running State = "running" // it is in no call, or in one that is moving
	Idle    State = "idle"    // it waits, as it expects to
	Gone    State = "gone"
)

var states = []State{Waiting, Silent, Unknown, Running, Idle, Gone}

// Finding is something that one or more ranks are doing.
type Finding struct {
	Ranks   []int   `json:"ranks"`
	State   State   `json:"state"`
	Call    string  `json:"call,omitempty"`
	Site    string  `json:"site,omitempty"`
	Seconds float64 `json:"seconds,omitempty"` // the longest of their waits
	For     []int   `json:"for,omitempty"`     // the ranks that they wait for
	Absent  bool    `json:"absent,omitempty"`  // those have not entered the collective
	// Recent holds the last calls of ranks that are running or awaited, oldest first.
	Recent []string `json:"recent,omitempty"`
	Text   string   `json:"text"`

	anyOf    bool   // one of For would do
	cause    string // why the rank is gone
	otherTag string // see Wait
}

// job is the snapshots of all ranks.
type job []Rank

// Diagnose explains a job, given each of its ranks in order.
func Diagnose(ranks []Rank) Report {
	j := job(ranks)
	needs := j.needs()
	report := Report{Deadlock: cycle(needs), Findings: j.findings(needs)}
	report.Verdict = j.verdict(report)
	return report
}

// need is a Wait, and the ranks that could end it.
type need struct {
	Wait
	ranks  []int
	anyOf  bool // one of them would do
	absent bool // they have not entered the collective
}

// blocked reports whether only another call by those ranks can end the wait.
func (n need) blocked() bool { return n.absent || n.Seq == 0 && !n.Matched }

func (j job) needs() [][]need {
	type collective struct{ group, seq uint64 }
	absentees := make(map[collective][]int) // shared, since all members may wait in one
	needs := make([][]need, len(j))
	for rank, r := range j {
		if r.Snapshot == nil {
			continue
		}
		for _, w := range r.Snapshot.Waits {
			n := need{Wait: w}
			if w.Seq > 0 {
				key := collective{w.Group, w.Seq}
				if _, known := absentees[key]; !known {
					absentees[key] = j.members(w.Group, func(_ int, entered uint64) bool { return entered < w.Seq })
				}
				n.ranks = absentees[key]
			}
			switch holders := j.holders(w.Lock); {
			case len(n.ranks) > 0:
				n.absent = true
			case len(holders) > 0:
				n.ranks = holders
			case w.Peer >= 0 && w.Peer < len(j):
				n.ranks = []int{w.Peer}
			case w.Seq == 0:
				n.anyOf = true
				n.ranks = j.possibleSenders(rank, w.Group)
			}
			needs[rank] = append(needs[rank], n)
		}
	}
	return needs
}

func (j job) members(group uint64, keep func(rank int, entered uint64) bool) (ranks []int) {
	for rank, r := range j {
		if r.Snapshot == nil {
			continue
		}
		if entered, member := r.Snapshot.Entered[group]; member && keep(rank, entered) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// possibleSenders includes silent ranks, since they may be members.
func (j job) possibleSenders(receiver int, group uint64) []int {
	ranks := j.members(group, func(rank int, _ uint64) bool { return rank != receiver })
	for rank, r := range j {
		if r.Snapshot == nil && r.Gone == "" && !r.LongGone {
			ranks = append(ranks, rank)
		}
	}
	if len(ranks) == 0 {
		return []int{receiver}
	}
	slices.Sort(ranks)
	return ranks
}

// cycle returns ranks that can never wake each other, or nil. A rank with
// several waiting goroutines is stuck only if they all are, and idle waits
// count for nothing.
func cycle(needs [][]need) []int {
	stuck := make([]bool, len(needs))
	for rank := range needs {
		stuck[rank] = slices.ContainsFunc(needs[rank], func(n need) bool { return !n.Idle })
	}
	isStuck := func(rank int) bool { return stuck[rank] }
	mayEnd := func(n need) bool {
		if n.anyOf {
			return !n.Idle && slices.ContainsFunc(n.ranks, func(rank int) bool { return !stuck[rank] })
		}
		return !n.Idle && (!n.blocked() || !slices.ContainsFunc(n.ranks, isStuck))
	}
	for changed := true; changed; {
		changed = false
		for rank := range needs {
			if stuck[rank] && slices.ContainsFunc(needs[rank], mayEnd) {
				stuck[rank], changed = false, true
			}
		}
	}
	// Each rank that is still stuck waits for another, so a walk must come round.
	var path []int
	for rank := slices.Index(stuck, true); rank >= 0; {
		if seen := slices.Index(path, rank); seen >= 0 {
			return path[seen:]
		}
		path = append(path, rank)
		n := needs[rank][slices.IndexFunc(needs[rank], func(n need) bool { return !n.Idle })]
		rank = n.ranks[slices.IndexFunc(n.ranks, isStuck)]
	}
	return nil
}

// findings describes each rank, and merges those that are alike.
func (j job) findings(needs [][]need) []Finding {
	awaited := make(map[int]bool)
	for _, n := range slices.Concat(needs...) {
		if n.absent && !n.Idle {
			for _, rank := range n.ranks {
				awaited[rank] = true
			}
		}
	}
	merged := make(map[string]*Finding)
	for rank := range j {
		for _, f := range j.describe(rank, needs[rank], awaited[rank]) {
			key := fmt.Sprint(f.State, f.Call, f.Site, f.For, f.anyOf, f.Recent, f.cause, f.otherTag)
			if merged[key] == nil {
				merged[key] = &f
			}
			same := merged[key]
			if n := len(same.Ranks); n == 0 || same.Ranks[n-1] != rank {
				same.Ranks = append(same.Ranks, rank)
			}
			same.Seconds = max(same.Seconds, f.Seconds)
		}
	}
	var findings []Finding
	for f := range maps.Values(merged) {
		f.Text = j.sentence(f)
		findings = append(findings, *f)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(states, a.State)-slices.Index(states, b.State), a.Ranks[0]-b.Ranks[0], strings.Compare(a.Text, b.Text))
	})
	return findings
}

func (j job) describe(rank int, needs []need, awaited bool) (findings []Finding) {
	r := j[rank]
	switch {
	case r.LongGone:
		return nil
	case r.Gone != "":
		return []Finding{{State: Gone, cause: r.Gone}}
	case r.Unasked:
		return []Finding{{State: Unknown}}
	case r.Snapshot == nil:
		return []Finding{{State: Silent}}
	case len(needs) == 0:
		return []Finding{{State: Running, Recent: r.Snapshot.Recent}}
	}
	for _, n := range needs {
		f := Finding{
			State: Waiting, Call: n.Call, Site: n.Site, Seconds: n.Age.Round(time.Millisecond).Seconds(),
			For: n.ranks, Absent: n.absent, anyOf: n.anyOf, otherTag: n.OtherTag,
		}
		if n.Idle {
			f.State = Idle
		}
		if n.anyOf {
			f.For = nil // or no two ranks would be alike
		}
		if awaited && findings == nil {
			f.Recent = r.Snapshot.Recent
		}
		findings = append(findings, f)
	}
	return findings
}
