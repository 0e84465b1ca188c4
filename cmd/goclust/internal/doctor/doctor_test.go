package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestEveryPairMeetsOnce(t *testing.T) {
	for n := 1; n < 10; n++ {
		for seat := range n {
			met := make(map[int]bool)
			for round := range n {
				other := partner(seat, round, n)
				if met[other] || partner(other, round, n) != seat {
					t.Fatalf("of %d, seat %d gets %d in round %d", n, seat, other, round)
				}
				met[other] = true
			}
		}
	}
}

// named gives the ranks of a test their hosts.
type named struct {
	*testing.T
	hosts string
}

func (n named) Context() context.Context {
	return override.With(n.T.Context(), override.Settings{Host: func(rank int) string { return n.hosts[rank : rank+1] }})
}

func TestExamineTakesOneRankAHost(t *testing.T) {
	rankstest.Run(named{t, "abac"}, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		report, err := Examine(ctx, c, Survey("v", "k"))
		var got []string
		for _, h := range report.Hosts {
			got = append(got, fmt.Sprint(h.Name, h.Ranks, h.Cores > 0 && h.MemoryBytes > 0))
		}
		for _, p := range report.Pairs {
			got = append(got, fmt.Sprint(p.From, p.To, p.LatencyMicros > 0 && p.BytesPerSecond > 0))
		}
		want := ""
		if c.Rank() == 0 {
			want = "a2 true,b1 true,c1 true,abtrue,actrue,bctrue"
		}
		if strings.Join(got, ",") != want {
			t.Errorf("rank %d got %q", c.Rank(), got)
		}
		return err
	})
}

func healthy() *Report {
	r := new(Report)
	for _, name := range []string{"a", "b", "c"} {
		for _, h := range r.Hosts {
			r.Pairs = append(r.Pairs, Pair{From: h.Name, To: name, Link: "tcp", LatencyMicros: 50, BytesPerSecond: 1e9})
		}
		r.Hosts = append(r.Hosts, Host{Name: name, Ranks: 4, Platform: "linux/amd64", Kernels: "AVX2", Cores: 4, Load: 1,
			MemoryBytes: 16 << 30, AvailableBytes: 8 << 30, MaxFiles: 1024})
	}
	return r
}

func TestFindings(t *testing.T) {
	for want, spoil := range map[string]func(h *Host, p *Pair){
		"Nothing is wrong":                     func(*Host, *Pair) {},
		"problem: b: no; route\n   cure: plug": func(h *Host, _ *Pair) { h.err = cure.Add(errors.New("no; route"), "plug it in; wait") },
		"warning: b: runs goclust v2":          func(h *Host, _ *Pair) { h.Version = "v2" },
		"warning: b: has no SIMD":              func(h *Host, _ *Pair) { h.Kernels = "Go" },
		"warning: b: computes with NEON":       func(h *Host, _ *Pair) { h.Kernels = "NEON" },
		"cure: give it slots=2":                func(h *Host, _ *Pair) { h.Cores = 2 },
		"warning: b: is busy":                  func(h *Host, _ *Pair) { h.Load = 9 },
		"warning: b: has under 256 MiB":        func(h *Host, _ *Pair) { h.AvailableBytes = 900 << 20 },
		"problem: b: allows 64 open files":     func(h *Host, _ *Pair) { h.MaxFiles = 64 },
		"problem: b: allows 30 processes":      func(h *Host, _ *Pair) { h.MaxProcesses = 30 },
		"warning: b: limits a process to 4.0":  func(h *Host, _ *Pair) { h.MaxAddressBytes = 4 << 30 },
		"warning: a to b: cannot connect":      func(_ *Host, p *Pair) { p.Link = "mux" },
		"warning: a to a: cannot share":        func(_ *Host, p *Pair) { p.To = "a" },
		"warning: a to b: moves under 50":      func(_ *Host, p *Pair) { p.BytesPerSecond = 12e6 },
		"warning: a to b: takes over 1 ms":     func(_ *Host, p *Pair) { p.LatencyMicros = 3000 },
		"warning: a to b: moves under a third": func(_ *Host, p *Pair) { p.BytesPerSecond = 120e6 },
	} {
		r := healthy()
		spoil(&r.Hosts[1], &r.Pairs[0])
		r.Diagnose(jobenv.Settings{})
		var out strings.Builder
		if err := r.Print(&out); err != nil || !strings.Contains(out.String(), want) || len(r.Findings) > 1 {
			t.Errorf("want only %q in:\n%s", want, &out)
		}
	}
}

func TestALargeClusterGetsAShortReport(t *testing.T) {
	r := healthy()
	for i := range 1000 {
		r.Pairs = append(r.Pairs, Pair{From: "a", To: fmt.Sprint("n", i), Link: "tcp", LatencyMicros: 50, BytesPerSecond: 1e6})
	}
	r.Diagnose(jobenv.Settings{})
	var out strings.Builder
	if err := r.Print(&out); err != nil || strings.Count(out.String(), "\n") > 40 || !strings.Contains(out.String(), "and 992 more") {
		t.Errorf("got %v and:\n%s", err, &out)
	}
}
