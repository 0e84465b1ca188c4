//go:build soak

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// A mishap befalls a host, and returns what ends it.
type mishap struct {
	name   string
	befall func(s *keptServer, h *testbed.Host) (mend func())
}

func signalled(sig syscall.Signal) func(*keptServer, *testbed.Host) func() {
	return func(_ *keptServer, h *testbed.Host) func() {
		signalRanks(h, sig)
		return func() { signalRanks(h, syscall.SIGCONT) }
	}
}

var mishaps = []mishap{
	{"kill", signalled(syscall.SIGKILL)},
	{"terminate", signalled(syscall.SIGTERM)},
	{"freeze the rank", signalled(syscall.SIGSTOP)},
	{"freeze the host", func(_ *keptServer, h *testbed.Host) func() {
		h.Freeze()
		return h.Thaw
	}},
	{"cut off", func(_ *keptServer, h *testbed.Host) func() {
		h.Cut()
		return h.Mend
	}},
	{"reboot", func(_ *keptServer, h *testbed.Host) func() {
		h.PowerOff()
		return h.PowerOn
	}},
	{"remove and add", func(s *keptServer, h *testbed.Host) func() {
		s.list(slices.DeleteFunc(slices.Clone(s.listed), func(other *testbed.Host) bool { return other == h }))
		s.signal(syscall.SIGHUP)
		return func() { s.list(append(s.listed, h)) }
	}},
}

// playRound disturbs one host or several, but not rank 0's, and says how.
func (s *keptServer) playRound(random *rand.Rand) string {
	others := s.bed.Hosts[1:]
	count := []int{1, 1, 1, 1, 1, 2, 2, len(others)}[random.IntN(8)]
	before := s.census()
	var mends []func()
	var hit []*testbed.Host
	var deeds []string
	for _, i := range random.Perm(len(others))[:count] {
		m := mishaps[random.IntN(len(mishaps))]
		mends, hit = append(mends, m.befall(s, others[i])), append(hit, others[i])
		deeds = append(deeds, m.name+" "+others[i].Name)
	}
	// Most last until the cluster has acted, and the others end at any moment.
	lasting := random.IntN(4) > 0
	for _, h := range hit {
		if lasting && before.Status == "ok" && before.state(h) == "working" && before.rankOn(h) >= 0 {
			s.awaitLoss(h, before)
		}
	}
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	for _, mend := range mends {
		mend()
	}
	// Half of the rounds strike while the cluster still heals from the last.
	pause := time.Duration(random.IntN(600)) * time.Millisecond
	if random.IntN(2) == 0 {
		time.Sleep(pause)
	} else {
		s.awaitWork(s.bed.Hosts...)
	}
	return strings.Join(deeds, ", ")
}

// A footprint is what a process holds.
type footprint struct{ residentKiB, descriptors int }

func footprintOf(t *testing.T, pid int) footprint {
	t.Helper()
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		t.Fatalf("a process that should have lasted is gone: %v", err)
	}
	pages, _ := strconv.Atoi(strings.Fields(string(statm))[1])
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return footprint{pages * os.Getpagesize() >> 10, len(descriptors)}
}

// wantFlat compares the medians of the second and the last quarter of the samples.
func wantFlat(t *testing.T, what string, samples []int, slack int) {
	t.Helper()
	median := func(quarter int) int {
		part := slices.Sorted(slices.Values(samples[quarter*len(samples)/4 : (quarter+1)*len(samples)/4]))
		return part[len(part)/2]
	}
	t.Logf("%s: %d, %d, %d and %d, by quarter", what, median(0), median(1), median(2), median(3))
	if median(3) > median(1)*11/10+slack {
		t.Errorf("%s went %v", what, samples)
	}
}

func TestHealingSoak(t *testing.T) {
	rounds, seed := soakSettings(t)
	rounds = max(rounds, 4) // a sample for each quarter
	bed := testbed.New(t, 4)
	s := keepServing(t, bed, bed.Hosts, "--split", "tensor", "--lost-after", "1s", "--retry-after", "20ms")
	s.awaitWork(bed.Hosts...)
	first := bed.Hosts[0].Processes()
	watched := map[string]int{
		"the launcher": s.cmd.Process.Pid,
		"rank 0":       first[slices.IndexFunc(first, func(p testbed.Process) bool { return slices.Contains(p.Args, "serve") })].PID,
	}
	streams := s.listen()
	resident, descriptors := map[string][]int{}, map[string][]int{}
	var goroutines []int
	for round := seed; round < seed+uint64(rounds); round++ {
		start := time.Now()
		deeds := s.playRound(rand.New(rand.NewPCG(round, 17)))
		t.Logf("round %d, %.1f s: %s", round, time.Since(start).Seconds(), deeds)
		for name, pid := range watched {
			f := footprintOf(t, pid)
			resident[name], descriptors[name] = append(resident[name], f.residentKiB), append(descriptors[name], f.descriptors)
		}
		goroutines = append(goroutines, s.metric("goroutines"))
		if t.Failed() {
			t.FailNow()
		}
	}
	s.awaitWork(bed.Hosts...)
	streams.longestPause(t)
	streams.stop()
	t.Logf("%d answers were exact", streams.answers)
	// A short run ends while the heap still fills, and its few samples may fall in a healing.
	slack := 1
	if rounds < 200 {
		slack = 8
	}
	for name := range watched {
		wantFlat(t, "KiB in "+name, resident[name], slack<<10)
		wantFlat(t, "descriptors of "+name, descriptors[name], 2*slack)
	}
	wantFlat(t, "goroutines of rank 0", goroutines, 4*slack)
	s.finish()
}
