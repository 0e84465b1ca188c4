package trace

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
)

// reports gathers a Recorder's.
type reports struct {
	sites   []Site
	totals  map[string]Total // by name, or for a call by line
	events  []Event
	open    []Event
	dropped int64
}

func (all *reports) take(t *testing.T, r *Recorder) {
	report := r.report(0, 0)
	all.sites, all.open = append(all.sites, report.Sites...), report.Open
	all.dropped += report.Dropped
	if all.totals == nil {
		all.totals = make(map[string]Total)
	}
	for id, total := range report.Totals {
		key := all.sites[id].Line
		if all.sites[id].Span {
			key = all.sites[id].Name
		}
		sum := all.totals[key]
		sum.Add(total)
		all.totals[key] = sum
	}
	if !report.Events.Each(func(e *Event) bool {
		all.events = append(all.events, *e)
		return true
	}) {
		t.Error("its events are damaged")
	}
}

func (all *reports) sum() (sum Total) {
	for _, total := range all.totals {
		sum.Add(total)
	}
	return sum
}

// send stands for a call of the library. Since this file is not, it is also the site.
func send(s *Scope, bytes int, during func()) {
	defer s.Send(1, 7, bytes).End()
	during()
}

func TestTotalsAreExactThoughEventsAreDropped(t *testing.T) {
	const goroutines, calls = 8, 20_000
	r := NewRecorder(1000)
	s := r.Scope(0, []int{0, 1})
	var all reports
	var callers sync.WaitGroup
	for range goroutines {
		callers.Go(func() {
			for i := range calls {
				send(s, i, func() {})
			}
		})
	}
	for range 5 {
		runtime.Gosched()
		all.take(t, r)
	}
	callers.Wait()
	all.take(t, r)
	if sum := all.sum(); sum.Calls != goroutines*calls || sum.Bytes != goroutines*calls*(calls-1)/2 {
		t.Errorf("the total is %+v", sum)
	}
	if all.dropped == 0 || all.dropped+int64(len(all.events)) != goroutines*calls {
		t.Errorf("%d events are kept and %d dropped", len(all.events), all.dropped)
	}
}

func TestTimesAreThoseOfTheClock(t *testing.T) {
	r := NewRecorder(1)
	s := r.Scope(0, []int{0, 1})
	r.credit = 0 // a long call is kept all the same
	var all reports
	var inside, insideEnd int64
	before := Now()
	send(s, 0, func() {
		inside = Now()
		for range 3 {
			time.Sleep(time.Millisecond)
			all.take(t, r)
		}
		insideEnd = Now()
	})
	after := Now()
	if len(all.open) != 1 || all.sum().Calls != 0 {
		t.Fatalf("while it was under way, %+v were open and the total was %+v", all.open, all.sum())
	}
	all.take(t, r)
	const slack = int64(5 * time.Microsecond)
	e := all.events[0]
	if e.Start < before-slack || e.Start > inside+slack || e.End < insideEnd-slack || e.End > after+slack {
		t.Errorf("it is from %d to %d, want it from within %d-%d to within %d-%d", e.Start, e.End, before, inside, insideEnd, after)
	}
	if got := all.sum().Time; got != e.End-e.Start {
		t.Errorf("the total is %d ns, and the event %d", got, e.End-e.Start)
	}
}

func TestACallInsideAnotherCountsOnce(t *testing.T) {
	r := NewRecorder(1)
	s := r.Scope(0, []int{0, 1})
	send(s, 1, func() {
		send(s, 10, func() {})
		var other sync.WaitGroup
		other.Go(func() { send(s, 100, func() {}) })
		other.Wait()
	})
	var all reports
	all.take(t, r)
	if sum := all.sum(); sum.Calls != 2 || sum.Bytes != 101 || len(all.events) != 3 || !all.events[0].Nested {
		t.Errorf("the total is %+v, of the events %+v", sum, all.events)
	}
}

func TestSpansAreBounded(t *testing.T) {
	r := NewRecorder(1)
	s := r.Scope(0, nil)
	first := s.Span("first")
	first.End()
	second := s.Span("second") // in the same memory
	first.End()
	first.Set("stale", 1)
	for i := range 2 * MaxArgs {
		second.Set(fmt.Sprint("key", i), int64(i))
	}
	second.End()
	var all reports
	all.take(t, r)
	if len(all.events) != 2 || all.events[1].Args.Values != [MaxArgs]int64{0, 1, 2, 3} {
		t.Errorf("the events are %+v", all.events)
	}

	for i := range maxSpans + 10 {
		s.Span(fmt.Sprint("never ended ", i))
	}
	all.take(t, r)
	if len(r.loose) != maxSpans || len(all.sites) > maxSites+2 || len(all.open) != maxOpen {
		t.Errorf("it holds %d spans and %d sites, and tells of %d", len(r.loose), len(all.sites), len(all.open))
	}
}

func TestACallAllocatesNothing(t *testing.T) {
	s := NewRecorder(1).Scope(0, []int{0, 1})
	if n := testing.AllocsPerRun(100, func() {
		span := s.Span("step")
		span.Set("tokens", 1)
		send(s, 8, func() {})
		span.End()
	}); n != 0 && hasFramePointers() {
		t.Errorf("it takes %v allocations", n)
	}
}

func hasFramePointers() bool { return runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" }

// This is all that tracing adds to a call, once its events are being dropped.
func BenchmarkCall(b *testing.B) {
	r := NewRecorder(1)
	r.credit = 0
	s := r.Scope(0, []int{0})
	call := func() { defer s.Collective(8).End() }
	for b.Loop() {
		call()
	}
}

func BenchmarkCycles(b *testing.B) {
	chooseCounter()
	for b.Loop() {
		cycles()
	}
}
