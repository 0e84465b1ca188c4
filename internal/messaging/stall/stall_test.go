package stall

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const long = 30 * time.Second

func recv(from int) Wait {
	return Wait{Call: "Recv (tag 1)", Site: "app/main.go:10", Peer: from, Age: long}
}

func barrier(seq uint64, peer int) Wait {
	return Wait{Call: fmt.Sprint("Barrier #", seq), Site: "app/main.go:20", Seq: seq, Peer: peer, Age: long}
}

func with(w Wait, change func(*Wait)) Wait {
	change(&w)
	return w
}

func idle(w Wait) Wait    { return with(w, func(w *Wait) { w.Idle = true }) }
func matched(w Wait) Wait { return with(w, func(w *Wait) { w.Matched = true }) }

// in returns a rank that has entered the collectives of its waits, and no more.
func in(waits ...Wait) Rank {
	s := &Snapshot{Waits: waits, Entered: map[uint64]uint64{0: 0}, Recent: []string{"Send (tag 9) to rank 0"}}
	for _, w := range waits {
		s.Entered[w.Group] = w.Seq
	}
	return Rank{Snapshot: s}
}

func onHosts(ranks ...Rank) []Rank {
	for i := range ranks {
		ranks[i].Host = fmt.Sprint("n", i/2)
	}
	return ranks
}

func TestDiagnose(t *testing.T) {
	inGroup := func(group uint64, w Wait) Rank {
		r := in(with(w, func(w *Wait) { w.Group = group }))
		r.Snapshot.Entered[3-group] = 0
		return r
	}
	for name, tc := range map[string]struct {
		ranks    []Rank
		deadlock []int
		verdict  string
		says     []string
	}{
		"all run": {onHosts(in(), in()), nil, "no rank is held up", []string{"ranks 0-1 (n0) are running", "Send (tag 9) to rank 0"}},
		"both receive": {
			onHosts(in(recv(1)), in(recv(0))), []int{0, 1}, "rank 0 (n0) waits for rank 1 (n0), which waits for rank 0 (n0)",
			[]string{"rank 1 (n0) has waited 30s in Recv (tag 1) at app/main.go:10 for rank 0 (n0)"},
		},
		"a ring with a tail": {onHosts(in(recv(1)), in(recv(2)), in(recv(3)), in(recv(1))), []int{1, 2, 3}, "", nil},
		"a chain is no cycle": {
			onHosts(in(recv(1)), in(recv(2)), in()), nil, "rank 1 (n0) waits for rank 2 (n1)", []string{"rank 2 (n1) is running"},
		},
		"oneself": {onHosts(in(recv(0))), []int{0}, "waits for itself", nil},
		"one still computes": {
			onHosts(in(barrier(1, 1)), in(barrier(1, 0)), in(), in(barrier(1, 0))), nil, "rank 2 (n1) never entered Barrier #1",
			[]string{"ranks 0-1, 3 (n0, n1) have waited 30s in Barrier #1 at app/main.go:20 for rank 2 (n1)"},
		},
		"one went another way": {
			onHosts(in(barrier(1, 1)), in(barrier(1, 0)), in(recv(1))), []int{2, 1}, "rank 2 (n1) never entered Barrier #1", []string{"last calls: Send"},
		},
		"one that is absent suffices":   {onHosts(in(barrier(1, 1)), in(), in(recv(0))), []int{0, 2}, "ranks 1-2 (n0, n1) never entered", nil},
		"two Comms in opposite orders":  {onHosts(inGroup(1, barrier(1, 1)), inGroup(2, barrier(1, 0))), []int{0, 1}, "", nil},
		"a stranger to the Comm":        {onHosts(inGroup(1, barrier(1, 1)), inGroup(2, recv(2)), in()), nil, "rank 1 (n0) never entered", nil},
		"all entered, so it is the net": {onHosts(in(barrier(1, 1)), in(barrier(1, 0))), nil, "waits for", nil},
		"a slow transfer":               {onHosts(in(matched(recv(1))), in(matched(recv(0)))), nil, "waits for", nil},
		"any source may yet send":       {onHosts(in(recv(AnyPeer)), in(recv(0)), in()), nil, "waits for any rank", nil},
		"no source can send":            {onHosts(in(recv(AnyPeer)), in(recv(0)), in(recv(0))), []int{0, 1}, "", nil},
		"another goroutine may send":    {onHosts(in(recv(1), recv(2)), in(recv(0)), in()), nil, "waits for", nil},
		"an idle server":                {onHosts(in(), in(idle(recv(0)))), nil, "no rank is held up", []string{"rank 1 (n0) has been idle 30s"}},
		"an idle helper hides nothing":  {onHosts(in(idle(recv(AnyPeer)), recv(1)), in(recv(0)), in()), []int{0, 1}, "", nil},
		"a silent rank":                 {onHosts(in(recv(AnyPeer)), in(recv(0)), Rank{}), nil, "rank 2 (n1) did not answer", nil},
		"shrink": {
			onHosts(in(Wait{Call: "Shrink", Seq: ShrinkSeq, Peer: AnyPeer}), in(), Rank{Gone: "rank 2 (n1) was killed"}), nil,
			"rank 1 (n0) never entered Shrink", []string{"was killed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := Diagnose(tc.ranks)
			text := report.String()
			if !slices.Equal(report.Deadlock, tc.deadlock) || strings.Contains(text, "deadlock") != (tc.deadlock != nil) {
				t.Errorf("got the cycle %v, want %v:\n%s", report.Deadlock, tc.deadlock, text)
			}
			if !strings.Contains(report.Verdict, tc.verdict) || slices.ContainsFunc(tc.says, func(s string) bool { return !strings.Contains(text, s) }) {
				t.Errorf("want %q and %q:\n%s", tc.verdict, tc.says, text)
			}
		})
	}
}

func TestLargeJobsGetShortReports(t *testing.T) {
	const size = 1000
	late, ring := make([]Rank, size), make([]Rank, size)
	for rank := range size {
		late[rank], ring[rank] = in(barrier(1, (rank+1)%size)), in(recv((rank+1)%size))
	}
	late[700] = in()
	for want, ranks := range map[string][]Rank{"ranks 0-699, 701-999": late, "984 more": ring} {
		if text := Diagnose(onHosts(ranks...)).String(); len(text) > 3000 || !strings.Contains(text, want) {
			t.Errorf("want %q in few words:\n%s", want, text)
		}
	}
}

// Where each rank receives from one other or runs, a job is deadlocked exactly
// if a walk from some rank never ends.
func TestCyclesAgainstWalking(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		next := make([]int, 1+r.IntN(8))
		ranks := make([]Rank, len(next))
		for rank := range next {
			next[rank], ranks[rank] = r.IntN(len(next)+3)-3, in()
			if next[rank] >= 0 {
				ranks[rank] = in(recv(next[rank]))
			}
		}
		endless := slices.ContainsFunc(next, func(at int) bool {
			for i := 0; i < len(next) && at >= 0; i++ {
				at = next[at]
			}
			return at >= 0
		})
		cycle := Diagnose(ranks).Deadlock
		for i, rank := range cycle {
			if next[rank] != cycle[(i+1)%len(cycle)] {
				t.Fatalf("%v is no cycle of %v", cycle, next)
			}
		}
		if endless != (cycle != nil) {
			t.Fatalf("got %v for %v", cycle, next)
		}
	}
}

func TestEachStallIsNewsOnce(t *testing.T) {
	young := func(w Wait) Wait { return with(w, func(w *Wait) { w.Age = time.Second }) }
	another := with(recv(0), func(w *Wait) { w.ID = 2 })
	var told Told
	for i, step := range []struct {
		ranks []Rank
		news  bool
	}{
		{[]Rank{in(young(barrier(1, 1))), in(idle(recv(0))), {}}, false},
		{[]Rank{in(barrier(1, 1)), in(young(recv(0))), in()}, true},
		{[]Rank{in(barrier(1, 1)), in(recv(0)), in()}, false},              // it was in that report
		{[]Rank{in(barrier(1, 1)), in(recv(0)), in(barrier(1, 0))}, false}, // a latecomer to the same stall
		{[]Rank{in(barrier(1, 1)), in(another), in(barrier(1, 0))}, true},
		{[]Rank{in(barrier(2, 1)), in(), in()}, true},
	} {
		if got := told.News(step.ranks, long); got != step.news {
			t.Errorf("step %d: got %v", i, got)
		}
	}
}
