// Package doctor examines the hosts of a job and the links between them, and
// says what to do about each thing that would stop the job or slow it down.
package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/ranks"
)

// Report is all that was found. Its JSON is what "goclust doctor --json" prints.
type Report struct {
	Hosts    []Host    `json:"hosts"`
	Pairs    []Pair    `json:"pairs"`
	Findings []Finding `json:"findings"`

	GPURanks []GPURank `json:"gpu_ranks,omitempty"`
}

// Host describes one machine, as a rank there finds it. A number is 0 if it is
// not known, and a limit also if there is none.
type Host struct {
	Name    string `json:"name"`
	Ranks   int    `json:"ranks"`             // that a job puts on it
	Failure string `json:"failure,omitempty"` // why no more is known, with the cure
	err     error  // that Failure is the message of

	Version  string `json:"version,omitempty"`
	Platform string `json:"platform,omitempty"`
	System   string `json:"system,omitempty"`
	Kernels  string `json:"kernels,omitempty"`

	Cores           int      `json:"cores"`
	Load            float64  `json:"load"`
	MemoryBytes     uint64   `json:"memory_bytes"`
	AvailableBytes  uint64   `json:"available_bytes"`
	MaxFiles        uint64   `json:"max_files"`
	MaxProcesses    uint64   `json:"max_processes"`
	MaxAddressBytes uint64   `json:"max_address_bytes"`
	Addrs           []string `json:"addrs,omitempty"`

	RDMA *rdmalink.Survey `json:"rdma,omitempty"`
	CUDA CUDA             `json:"cuda,omitzero"`
}

// FailedHost returns a Host that could not be examined.
func FailedHost(err error) Host { return Host{Failure: err.Error(), err: err} }

// Pair is the link between ranks on two hosts, or two ranks on one.
type Pair struct {
	From           string  `json:"from"`
	To             string  `json:"to"`
	Link           string  `json:"link"`
	LatencyMicros  float64 `json:"latency_us"`         // half of the median round trip
	BytesPerSecond float64 `json:"bytes_per_second"`   // in the slower direction
	Fallback       string  `json:"fallback,omitempty"` // why it is not rdma
}

const (
	tagProbe ranks.Tag = iota
	tagDone
	tagReport

	longestReport = 64 << 20
)

// Examine is called by every rank, with its own host from [Survey]. On rank 0 it
// returns the hosts and the pairs.
func Examine(ctx context.Context, c *ranks.Comm, own Host) (Report, error) {
	examiners, counts := chooseExaminers(c)
	own.Name = c.Member(c.Rank()).Host
	own.Ranks = counts[own.Name]
	seat := slices.Index(examiners, c.Rank())
	if seat < 0 {
		return Report{}, nil
	}
	var report Report
	if seat < len(counts) {
		report.Hosts = []Host{own}
	}
	var err error
	if report.Pairs, err = measurePairs(ctx, c, examiners, seat); err != nil {
		return Report{}, err
	}
	if seat == 0 {
		err = gather(ctx, c, examiners[1:], &report)
		return report, err
	}
	data, err := json.Marshal(report)
	if err != nil {
		return Report{}, err
	}
	return Report{}, ranks.Send(ctx, c, 0, tagReport, data)
}

// chooseExaminers returns the first rank of each host, and on a lone host the
// second too. It also counts the ranks on each.
func chooseExaminers(c *ranks.Comm) (examiners []int, counts map[string]int) {
	counts = make(map[string]int)
	for rank := range c.Size() {
		host := c.Member(rank).Host
		counts[host]++
		if counts[host] == 1 {
			examiners = append(examiners, rank)
		}
	}
	if len(examiners) == 1 && c.Size() > 1 {
		examiners = append(examiners, 1)
	}
	return examiners, counts
}

func gather(ctx context.Context, c *ranks.Comm, from []int, into *Report) error {
	for _, rank := range from {
		data, _, err := ranks.RecvNew[uint8](ctx, c, rank, tagReport, longestReport)
		if err != nil {
			return err
		}
		var part Report
		if err := json.Unmarshal(data, &part); err != nil {
			return fmt.Errorf("the report of %v: %w; run one build on every host", c.Member(rank), err)
		}
		into.Hosts, into.Pairs = append(into.Hosts, part.Hosts...), append(into.Pairs, part.Pairs...)
	}
	return nil
}
